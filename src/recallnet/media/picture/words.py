"""A picture's words in the inverted index. There is a lexicon for each way in which a cue may find it.

- `KEYPOINTS`: a word for each descriptor, with the keypoint's position and frame as its value. So the postings alone
  show where a cue lies, and no descriptor is stored.
- `GISTS`: a few words for the picture as a whole.
- `PLAIN`: one word for a featureless picture, which starts with its mean grey level.
"""

from functools import cache
from pathlib import Path

import numpy as np

from recallnet._types import Array
from recallnet.matching.words import BITS, Projection, Words, words_of
from recallnet.media.picture import parameters as params
from recallnet.media.picture.features import Keypoints, PictureFeatures
from recallnet.media.picture.miniature import Miniature
from recallnet.media.picture.thumbnails import gist, trimmed

KEYPOINTS = "keypoints"
GISTS = "gists"
PLAIN = "plain"

# A keypoint's 32 bits hold x, y, its fineness and its angle. Fineness is minus the logarithm of its scale, and its 64
# steps span the ten octaves from the whole picture to under a pixel.
_FIELDS = 1024, 1024, 64, 64
_STEPS_AN_OCTAVE = 6
_TABLE_BITS = 2  # A gist has a word in each of four hash tables, and each starts with its table's number.
GIST_TABLES = 2**_TABLE_BITS
_CERTAIN = 1e9  # A projection whose sign no probe will flip.


def words_of_picture(features: PictureFeatures) -> dict[str, Words]:
    """All that a stored picture adds to the index."""
    miniature, keypoints = features.miniature, features.keypoints
    words = {KEYPOINTS: Words(words_of(project_descriptors(keypoints.descriptors)), _pack(keypoints))}
    if miniature.thumbnail.std() >= params.LEAST_DEVIATION:
        gists = np.array([gist(trimmed(miniature.thumbnail, trim)) for trim in params.TRIMS])
        words[GISTS] = Words(words_of(project_gists(gists)), np.arange(len(gists)).repeat(GIST_TABLES))
    if miniature.is_featureless:
        words[PLAIN] = Words(np.array([shade_word(shade_of(miniature))], np.uint64), np.zeros(1, np.uint32))
    return words


def project_descriptors(descriptors: Array) -> Array:
    """A row of 64 numbers for each, whose signs are its word."""
    return _descriptor_projection()(descriptors)


def project_gists(gists: Array) -> Array:
    """The same, with a row for each table for each gist."""
    tables = np.arange(GIST_TABLES)[:, None] >> np.arange(_TABLE_BITS) & 1
    projections: Array = (gists.astype(np.float32) @ _gist_directions()).reshape(len(gists), GIST_TABLES, BITS)
    projections[:, :, :_TABLE_BITS] = _CERTAIN * (2 * tables - 1)
    return projections.reshape(-1, BITS)


def shade_of(miniature: Miniature) -> int:
    """The mean grey level."""
    return int(miniature.thumbnail.mean())


def shade_word(shade: int) -> int:
    """The word of a featureless picture of this shade, or of the nearest that there is."""
    return min(max(shade, 0), 255) << BITS - 8


def unpack_keypoints(values: Array) -> tuple[Array, Array]:
    """The positions and the frames that these postings hold."""
    x, y, fineness, angle = np.unravel_index(values, _FIELDS)
    positions = (x + 0.5 + 1j * (y + 0.5)) / _FIELDS[0]
    return positions, np.exp(2j * np.pi * angle / _FIELDS[3] - np.log(2) * fineness / _STEPS_AN_OCTAVE)


def _pack(keypoints: Keypoints) -> Array:
    positions = keypoints.positions * _FIELDS[0]
    fineness = np.rint(-_STEPS_AN_OCTAVE * np.log2(abs(keypoints.frames)))
    angles = np.rint(np.angle(keypoints.frames) * _FIELDS[3] / (2 * np.pi))
    fields = np.array([positions.real, positions.imag, fineness, angles], np.int64)
    return np.asarray(np.ravel_multi_index(fields, _FIELDS, mode=("clip", "clip", "clip", "wrap")), np.uint32)


@cache
def _descriptor_projection() -> Projection:
    return Projection.load(Path(__file__).with_name("projection.npy"))


@cache
def _gist_directions() -> Array:
    """Random mixtures of a gist's lowest cosine waves. Finer waves are lifted, since pictures have less of them."""
    side = params.GIST_SIDE
    waves = np.cos(np.pi * np.arange(side)[:, None] * (np.arange(side) + 0.5) / side)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    frequencies = np.hypot(*np.indices((side, side))).reshape(-1)
    lowest = np.argsort(frequencies, kind="stable")[1 : 1 + BITS]
    basis = np.kron(waves, waves)[lowest].T * frequencies[lowest] ** params.GIST_LIFT
    rng = np.random.RandomState(0)  # NumPy never changes this older generator's stream, on which stored words rest.
    rotations = [np.linalg.qr(rng.standard_normal((BITS, BITS)))[0] for _ in range(GIST_TABLES)]
    return np.asarray(basis @ np.hstack(rotations), np.float32)

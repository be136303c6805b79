"""A sound's words in the inverted index.

- `PATCHES`: a word for a short patch of the spectrogram, every few frames, with its first frame as its value.
- `RATES`: one word, which is the file's own rate.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recallnet import threads
from recallnet._types import Array, Ints
from recallnet.matching.words import Projection, Words, words_of
from recallnet.media.sound import parameters as params
from recallnet.media.sound.features import Spectrogram

PATCHES = "patches"
RATES = "rates"

_PATCHES_AT_ONCE = 4096


def words_of_sound(spectrogram: Spectrogram) -> dict[str, Words]:
    """All that a stored sound adds to the index. Silence adds nothing."""
    levels = spectrogram.levels
    if (lacking := params.PATCH_FRAMES - len(levels)) > 0:
        levels = np.pad(levels, [(0, lacking), (0, 0)])
    loudest = sliding_window_view(levels.max(axis=1), params.PATCH_FRAMES).max(axis=1)
    frames = np.flatnonzero(loudest[:: params.PATCH_STEP] >= params.LEAST_PATCH_LEVEL) * params.PATCH_STEP
    words = [words_of(project(levels, frames[part])) for part in threads.spans(len(frames), _PATCHES_AT_ONCE)]
    return {
        PATCHES: Words(np.concatenate(words), frames.astype(np.uint32)),
        RATES: Words(np.array([spectrogram.own_rate], np.uint64), np.zeros(1, np.uint32)),
    }


def patches(levels: Array, frames: Ints) -> Array:
    """A row for the patch that starts at each of these frames, with its loudness taken out."""
    rows = levels[frames[:, None] + np.arange(params.PATCH_FRAMES)].astype(np.float32)
    rows = rows.reshape(len(frames), params.PATCH_FRAMES * params.BANDS)
    rows -= rows.mean(axis=1, keepdims=True)
    unit: Array = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
    return unit


def project(levels: Array, frames: Ints) -> Array:
    """For each of those patches, the 64 numbers whose signs are its word."""
    return _projection()(patches(levels, frames))


@cache
def _projection() -> Projection:
    return Projection.load(Path(__file__).with_name("projection.npy"))

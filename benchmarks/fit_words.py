"""Fit the projections that turn descriptors into words, for pictures and for sound.

This is LDAHash (Strecha and others, 2012, "LDAHash: improved matching with smaller descriptors"). From pairs of
descriptors that are one thing before and after damage, it finds the directions along which things differ the most for
what damage does. The best of them make a word's first bits, by which it is looked up.

Stored words depend on these projections. After a run, raise the medium's `version`.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.linalg
import spoil_media
from common import DATA
from inputs import samples_of
from PIL import Image, ImageFilter
from sound_families import tune

import recallnet as rn
from recallnet.matching.words import BITS
from recallnet.media.picture import PictureMedium, features
from recallnet.media.sound import parameters as sound
from recallnet.media.sound.cue import Heard
from recallnet.media.sound.features import band_power
from recallnet.media.sound.words import patches

RIDGE = 0.05  # Of the mean variance of damage. It keeps a direction that this damage happens to spare from winning.


def fit(before, after):
    """The table that `Projection.load` reads. Damage moves each number alike, so a larger has a firmer sign."""
    noise = np.cov((before - after).T)
    noise += RIDGE * np.trace(noise) / len(noise) * np.eye(len(noise))
    chosen = scipy.linalg.eigh(np.cov(before.T), noise)[1][:, ::-1][:, :BITS]
    return np.vstack([chosen, -np.median(before @ chosen, axis=0)]).astype(np.float32)


def keypoints_of(picture):
    """In pixels."""
    found = features.extract(PictureMedium().convert(picture)).keypoints
    return features.Keypoints(found.positions * max(picture.size), found.frames * max(picture.size), found.descriptors)


def damaged_picture(picture, rng):
    """A turned, scaled and spoiled part, and the zoom and the shift that take its pixels to the picture's."""
    turn = np.exp(2j * np.pi * rng.random()) if rng.random() < 0.3 else 1
    side = int(rng.uniform(0.3, 0.7) * min(picture.size))
    centre = complex(*(rng.uniform(0.35, 0.65, 2) * picture.size))
    shift = centre - turn * side * (0.5 + 0.5j)
    matrix = turn.real, -turn.imag, shift.real, turn.imag, turn.real, shift.imag
    part = picture.transform((side, side), Image.AFFINE, matrix, Image.BICUBIC)
    part = spoil_media.scaled(part, rng.uniform(0.5, 1.2)).filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8)))
    return spoil_media.jpeg(part, int(rng.integers(30, 96))), turn * side / part.width, shift


def picture_pairs(first=0, stop=100):
    """Descriptors of BSDS500's training photographs, and those at the same places of damaged parts of them."""
    rng = np.random.default_rng(0)
    before, after = [], []
    for path in sorted((DATA / "bsds500" / "train").glob("*.jpg"))[first:stop]:
        picture = Image.open(path)
        stored = keypoints_of(picture)
        for _ in range(8):
            part, zoom, shift = damaged_picture(picture, rng)
            seen = keypoints_of(part)
            is_near = abs(zoom * seen.positions[:, None] + shift - stored.positions) < abs(stored.frames) / 2
            rows, columns = np.nonzero(is_near & (abs(zoom * seen.frames[:, None] / stored.frames - 1) < 0.3))
            before.append(stored.descriptors[columns])
            after.append(seen.descriptors[rows])
    return np.concatenate(before).astype(float), np.concatenate(after).astype(float)


def damaged_sound(samples, rng):
    """The same moments under noise, a codec or a change of speed. The samples are at 8 kHz."""
    kind = rng.integers(4)
    if kind == 0:
        return np.pad(spoil_media.resampled(samples, rng.uniform(0.98, 1.02)), (0, len(samples) // 40))[: len(samples)]
    if kind == 1:
        return spoil_media.reverberant(samples, 8000, rng)[: len(samples)]
    return spoil_media.noisy(samples, rng.uniform(0, 20), rng)


def sound_pairs():
    """Patches of the speakers george and lucas and of generated tunes, and the same as a cue would have them."""
    rng = np.random.default_rng(0)
    clips = [samples_of(path) for name in ("george", "lucas") for path in sorted((DATA / "fsdd").glob(f"*{name}*"))]
    before, after = [], []
    for samples in 4 * [*clips, *(tune(rng) for _ in range(100))]:
        stored = band_power(samples.astype(np.float32)) ** sound.COMPRESSION
        late = int(rng.integers(-sound.HOP // 2, sound.HOP // 2))  # A cue's frames seldom start where stored ones do.
        heard = Heard.of(np.roll(damaged_sound(samples, rng), late).astype(np.float32))
        window = heard.windows()[0]
        frames = np.arange(window.start, window.stop - sound.PATCH_FRAMES + 1)
        before.append(patches(stored, frames))
        after.append(patches(heard.levels, frames))
    return np.concatenate(before).astype(float), np.concatenate(after).astype(float)


MEDIA = {"picture": picture_pairs, "sound": sound_pairs}

if __name__ == "__main__":
    for medium in sys.argv[1:] or MEDIA:
        path = Path(rn.__file__).parent / "media" / medium / "projection.npy"
        np.save(path, fit(*MEDIA[medium]()))
        print(f"Written to {path}.")

"""The steps of each medium's matcher, on inputs whose answer is known, and against plain NumPy."""

from pathlib import Path

import made
import numpy as np
import pytest
import spoil_media
from PIL import Image
from scipy import signal

from recallnet.media.array.layout import layout_of
from recallnet.media.array.parameters import INTACT, KNOWN
from recallnet.media.array.readings import Readings
from recallnet.media.array.survey import Survey
from recallnet.media.picture import PictureMedium
from recallnet.media.picture.ransac import Pairs, fit_similarity, support
from recallnet.media.picture.thumbnails import ORIENTATIONS, gist
from recallnet.media.sound import features, waveforms
from recallnet.media.sound.decode import Piece
from recallnet.media.sound.parameters import SLACK
from recallnet.search.patterns import Patterns


def test_ransac_fits_the_inliers_by_least_squares(rng):
    sources, strays = rng.random((2, 100)) + 1j * rng.random((2, 100))
    zoom, is_inlier = 0.6 * np.exp(0.5j), rng.random(100) < 0.3
    targets = np.where(is_inlier, zoom * sources + 0.2 + rng.normal(0, 0.001, 100), strays)
    zooms = np.where(is_inlier, zoom * rng.uniform(0.95, 1.05, 100), np.exp(6j * rng.random(100)))
    pairs, astray = (Pairs(sources, own, zooms, np.ones(100)) for own in (targets, strays))
    votes = support(pairs, np.zeros(100, np.int64))
    assert is_inlier[votes.argmax()] and votes.max() == pytest.approx(is_inlier.sum(), abs=1)
    transform = fit_similarity(pairs, votes.argmax())
    expected = np.linalg.lstsq(np.vander(sources[is_inlier], 2), targets[is_inlier])[0]
    assert (transform.zoom, transform.shift, transform.inliers) == pytest.approx((*expected, is_inlier.sum()))
    assert fit_similarity(astray, support(astray, np.zeros(100, np.int64)).argmax()) is None


def test_the_distance_between_gists_follows_their_correlation():
    first, second = (PictureMedium().cue_from_value(made.photo(seed)).miniature.thumbnail for seed in (0, 1))
    small = [thumbnail.reshape(16, 4, 16, 4).mean(axis=(1, 3)).ravel() for thumbnail in (first, second)]
    squared = np.mean((gist(first).astype(float) - gist(second)) ** 2)
    assert 1 - squared / (2 * 32**2) == pytest.approx(np.corrcoef(small)[0, 1], abs=0.01)


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_a_tiny_turned_copy_is_placed_corner_on_corner(memory, orientation):
    picture = made.photo(0, (200, 200))
    picture.save("stored.png")
    memory.learn({"photo": Path("stored.png")})
    found = memory.recall(orientation.apply(np.asarray(picture.resize((24, 24), Image.BOX))))
    places = orientation.apply(np.array([[(0, 0), (200, 0)], [(0, 200), (200, 200)]]))
    assert (found.trigger, found.fit.mirrored) == (0, orientation.mirrored)
    assert np.array(found.fit.corners) == pytest.approx(places[[0, 0, 1, 1], [0, 1, 1, 0]], abs=8)


def test_sound_features_do_not_depend_on_the_pieces():
    samples = made.tune(0, 1).astype(np.float32)
    whole = features.extract([Piece(samples, 44100)])
    assert features.extract(Piece(part, 44100) for part in np.split(samples, [0, 10, 700, 701, 5000])) == whole
    assert features.unpack_waveform(whole[1])[:8000] == pytest.approx(samples, abs=0.7 / 250)

    spectrum = signal.stft(samples, nperseg=256, boundary=None, padded=False)[2].T
    edges = 2 + np.cumsum([0, *np.rint(1.36 * 1.057 ** np.arange(32))]).astype(int)
    levels = np.transpose([(abs(band) ** 2).mean(axis=1) ** 0.3 for band in np.split(spectrum, edges, axis=1)[1:-1]])
    own_rate, stored = features.unpack_spectrogram(whole[0])
    assert (own_rate, stored) == (44100, pytest.approx(255 * levels / levels.max(), abs=0.8))


@pytest.mark.parametrize("speed", [1, 1.02])
def test_a_segment_is_aligned_at_its_lag_and_speed(rng, speed):
    tune = made.tune(0, 2).astype(np.float32)
    cue = spoil_media.noisy(spoil_media.resampled(tune[3000:9000], 1 / speed)[:5000], 10, rng).astype(np.float32)
    segment, window = waveforms.Segment(cue), slice(2900 - SLACK, 7900 + SLACK)
    align = segment.align if speed == 1 else segment.align_at_any_speed
    right, wrong = align(tune[window]), align(made.tune(1, 2)[window].astype(np.float32))
    assert (right.offset, right.speed) == (pytest.approx(100, abs=2), pytest.approx(speed, abs=3e-4))
    assert right.residual < 0.05 and wrong.residual > 0.7


def test_a_layout_shifts_as_numpy_rolls(rng):
    layout, image = layout_of((9, 12, 3), (0, 1)), rng.random((9, 12, 3))
    for number, shift in enumerate(layout.shifts):
        shown = np.append(np.roll(image, shift, axis=(0, 1)), np.nan)[layout.sources[number]]
        known = ~np.isnan(shown)
        assert np.array_equal(shown[known], image.ravel()[known])
        assert known.sum() == layout.visible[number].sum() == 3 * np.prod((9, 12) - abs(shift))


def test_a_hole_is_read_as_fill_and_a_nan_as_unknown(rng):
    stored = rng.random((20, 256))
    patterns = Patterns(stored.dtype, 256)
    patterns.add(np.arange(20), stored)
    cue = stored[0].reshape(16, 16).copy()
    cue[:8, :8], cue[15] = 0.5, np.nan
    readings = Readings.of(cue.ravel(), Survey.of(patterns, (16, 16)))
    known = ~np.isnan(cue.ravel())
    assert np.array_equal(readings.weights[KNOWN], known)
    assert np.array_equal(readings.weights[INTACT], known & (cue.ravel() != 0.5))
    assert (readings.values[KNOWN] * readings.spread + readings.centre)[known] == pytest.approx(
        cue[:15].ravel(), abs=1e-6
    )

import numpy as np
import pytest

from recallnet import damage


@pytest.mark.parametrize("kind", damage.KINDS)
@pytest.mark.parametrize("form", [lambda x: x, lambda x: np.stack([x] * 3, -1) / np.float32(255)])
def test_every_kind_is_seeded_and_keeps_the_form(sample, kind, form):
    patterns = form(sample.images[:4])
    before, spoiled = patterns.copy(), damage.spoil(patterns, kind, seed=1)
    assert (spoiled.shape, spoiled.dtype) == (patterns.shape, patterns.dtype)
    assert np.array_equal(spoiled, damage.spoil(patterns, kind, seed=1))
    assert np.array_equal(patterns, before)
    assert np.array_equal(spoiled, patterns) == (kind == "none")


def test_strengths_are_as_stated():
    grey = np.full((300, 300), 128, np.uint8)
    assert np.mean(damage.drop(grey, 0.8, seed=0) == 0) == pytest.approx(0.8, abs=0.01)
    assert np.mean(damage.specks(grey, 0.5, seed=0) == 255) == pytest.approx(0.25, abs=0.01)
    assert damage.noise(grey, 25 / 255, seed=0).std() == pytest.approx(25, abs=0.3)
    assert np.sum(damage.patch(grey, 14, seed=0) == 0) == 196
    assert damage.contrast(grey, 0.1)[0, 0] == 13

"""What a sound cue says of itself: its spectrogram without the noise, and the windows worth searching for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recallnet._types import Array
from recallnet.media.sound import parameters as params
from recallnet.media.sound.features import audible_span, band_power

_BLOCK = 4096 * params.HOP  # Samples that are transformed at once, about a minute, to bound the scratch memory.


@dataclass(frozen=True, eq=False)
class Heard:
    """A cue at RATE."""

    samples: Array  # With a peak of 1.
    power: Array  # Shaped (frames, BANDS).
    levels: Array  # That power less the noise, compressed as a stored spectrogram is.

    @classmethod
    def of(cls, samples: Array) -> Heard | None:
        """None if the cue is silent, or too short to hear."""
        if len(samples) < params.LEAST_SECONDS * params.RATE or not samples.any():
            return None
        samples = normalised(samples)
        overlap = params.FRAME - params.HOP
        blocks = (samples[start : start + _BLOCK + overlap] for start in range(0, len(samples), _BLOCK))
        power = np.concatenate([band_power(block) for block in blocks])
        return cls(samples, power, _without_noise(power) ** params.COMPRESSION)

    @cached_property
    def energy(self) -> Array:
        """That of each frame's levels."""
        energy: Array = np.square(self.levels).sum(axis=1)
        return energy

    @cached_property
    def audible(self) -> tuple[int, int]:
        """Its samples, less its silent ends."""
        return audible_span(self.levels)

    def windows(self) -> list[slice]:
        """The frames of the loudest window in each part of the cue, loudest first."""
        count = np.clip(len(self.energy) // params.WINDOW_FRAMES, 1, params.MOST_WINDOWS)
        windows = map(self.window_in, np.array_split(np.arange(len(self.energy)), count))
        return sorted(windows, key=lambda window: -self.energy[window].sum())

    def window_in(self, frames: Array) -> slice:
        """The loudest window within this run of frames, less its quiet ends."""
        size = min(params.WINDOW_FRAMES, len(frames))
        start = frames[np.convolve(self.energy[frames], np.ones(size), "valid").argmax()]
        within = self.energy[start : start + size]
        audible = start + np.flatnonzero(within >= params.QUIET_END * within.max())
        return slice(int(audible[0]), int(audible[-1]) + 1)

    def segment_around(self, window: slice) -> slice:
        """The samples whose waveform is compared, when this window has been found."""
        middle = (window.start + window.stop) * params.HOP // 2
        latest = max(0, len(self.samples) - params.SEGMENT)
        start = min(max(middle - params.SEGMENT // 2, 0), latest)
        return slice(start, start + params.SEGMENT)


def normalised(samples: Array) -> Array:
    """Samples scaled to a peak of 1, unless they are silent."""
    scaled: Array = samples / (abs(samples).max(initial=0) or 1)
    return scaled


def _without_noise(power: Array) -> Array:
    """Spectral subtraction, as in Berouti, Schwartz and Makhoul (1979, "Enhancement of speech corrupted by
    acoustic noise"). Broad noise shows as a floor that the quieter bands share.
    """
    floors = np.minimum(np.quantile(power, params.NOISE_QUANTILE, axis=0), np.quantile(power, 1 / 2))
    noise = np.median(floors)
    least = params.SPECTRAL_FLOOR * np.minimum(power, noise)
    cleaned: Array = np.maximum(power - params.OVERSUBTRACTION * noise, least)
    return cleaned

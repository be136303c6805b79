"""A few hours of sound, with every spectrogram in RAM. A cue is slid along them all."""

from collections.abc import Collection, Iterable
from functools import partial

from recallnet._types import Array
from recallnet.matching.candidates import Candidate
from recallnet.matching.filters import Filter
from recallnet.matching.pipeline import Index, Reader
from recallnet.media.sound import parameters as params
from recallnet.media.sound.features import Header, Stored, unpack_spectrogram
from recallnet.media.sound.samples import Sound
from recallnet.media.sound.search import SoundSearcher
from recallnet.media.sound.tape import Tape


class SoundIndex(SoundSearcher, Index[Sound, Candidate]):
    """The waveforms stay in the store."""

    def __init__(self, read: Reader) -> None:
        super().__init__(read)
        self._tape = Tape()
        self._sounds: dict[int, tuple[Header, slice]] = {}  # By trigger, each with its place on the tape.

    def add(self, trigger: int, features: bytes) -> None:
        """Put a spectrogram at the end of the tape."""
        self._sounds[trigger] = Header.unpack(features), self._tape.add(trigger, unpack_spectrogram(features).levels)

    def remove(self, triggers: list[int]) -> None:
        """Their part of the tape becomes silence."""
        for trigger in triggers:
            self._tape.levels(self._sounds.pop(trigger)[1])[:] = 0

    def rates(self) -> Collection[int]:
        return {header.own_rate for header, _ in self._sounds.values()}

    def stored(self, triggers: list[int]) -> list[Stored]:
        return [Stored(self._sounds[trigger][0], partial(self._levels, trigger)) for trigger in triggers]

    def best_frames(self, window: Array, allowed: Filter) -> Iterable[tuple[int, int]]:
        spare = params.SPARE_PLACES if allowed.triggers is None else params.SPARE_PLACES_UNDER_FILTER
        places = self._tape.best_frames(window, params.PLACES * spare)
        return ((trigger, frame) for trigger, frame in places if trigger in self._sounds and trigger in allowed)

    def _levels(self, trigger: int, first: int, stop: int) -> Array:
        return self._tape.levels(self._sounds[trigger][1])[first:stop]

"""Sound: speech, music and any other recording.

`decode` streams a file's samples, and `features` makes a coarse spectrogram and a plain waveform of them. `search`
retrieves places by sliding the cue's spectrogram along a `tape` of stored ones: all of them in a small `index`, or
those that its `words` find in the `inverted` index. `verify` compares the waveforms there. `overlap` follows a match
along both sounds, and `significance` weighs it against the other stored sounds. The numbers are in `parameters`. PyAV
and Numba are imported only when they are first needed.
"""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np

from recallnet import locks
from recallnet.matching.library import Library
from recallnet.matching.medium import Features, FileMedium
from recallnet.matching.pipeline import Index, Reader, Searcher
from recallnet.matching.source import Source
from recallnet.media.sound import containers
from recallnet.media.sound.decode import Piece, decode, pieces
from recallnet.media.sound.features import WAVEFORM, extract, unpack_spectrogram, unpack_waveform
from recallnet.media.sound.parameters import RATE, RESIDENT_BYTES
from recallnet.media.sound.samples import UNKNOWN_RATE, Sound
from recallnet.media.sound.surplus import surplus
from recallnet.media.sound.words import words_of_sound

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from recallnet.media.sound.excerpt import Excerpt

_MOST_CHANNELS = 2  # An array with a side this short is a sound. A broader one is a picture.


class SoundMedium(FileMedium):
    """Whatever FFmpeg can play. A `Sound`, samples with their rate, and bare samples are cues too."""

    name = "sound"
    version = 2
    resident_bytes = RESIDENT_BYTES
    suffixes = containers.SUFFIXES
    signature = b"|".join(containers.SIGNATURES.values())
    probes = True  # FFmpeg knows more sounds than those.
    column_names = ("audio",)
    has_sound = True

    def takes(self, value: Any) -> bool:
        """A `Sound`, `(samples, rate)` as `soundfile.read` gives them, or a long, thin array."""
        if isinstance(value, np.ndarray):
            return value.ndim == 1 or (value.ndim == 2 and min(value.shape) <= _MOST_CHANNELS)
        if isinstance(value, tuple):
            return len(value) == 2 and np.ndim(value[0]) > 0 and isinstance(value[1], Number)
        return isinstance(value, Sound)

    def decode(self, source: Source) -> Generator[Piece]:
        """The samples at RATE, a piece at a time, so that a long recording is never held whole."""
        return pieces(source, RATE)

    def convert(self, value: Any) -> Generator[Piece]:
        """As `decode`, in one piece. Bare samples are left at whatever rate they have."""
        sound = _as_sound(value)
        yield Piece(Sound(sound.samples, sound.rate or RATE).mono(RATE), sound.rate)

    def extract(self, decoded: Generator[Piece]) -> Features:
        """The spectrogram and its words, and as an extra the waveform."""
        with closing(decoded):
            spectrogram, waveform = extract(decoded)
        unpacked = unpack_spectrogram(spectrogram)
        caveat = "" if unpacked.levels.any() else "it is silent, or too short to hear"
        return Features(spectrogram, {WAVEFORM: waveform}, caveat, words_of_sound(unpacked))

    def cue_from_features(self, features: Features) -> Sound:
        """The waveform. The index makes its own spectrogram of a cue, with the noise taken out."""
        return Sound(unpack_waveform(features.extra[WAVEFORM]), RATE)

    def cue_from_value(self, value: Any) -> Sound:
        """The samples at RATE, unrounded. Bare ones wait for the index, which knows the stored sounds' rate."""
        sound = _as_sound(value)
        return sound if sound.rate == UNKNOWN_RATE else Sound(sound.mono(RATE), RATE)

    def cue_from_store(self, read: Reader, trigger: int) -> Sound:
        """Its whole waveform, since two sounds that start alike may end differently."""
        return Sound(unpack_waveform(read(trigger, WAVEFORM)), RATE)

    def new_index(self, read: Reader) -> Index[Any, Any]:
        """An index that holds the spectrograms in RAM, and reads waveforms from the store as it verifies."""
        with locks.importing:
            from recallnet.media.sound.index import SoundIndex

        return SoundIndex(read)

    def open_index(self, library: Library) -> Searcher[Any]:
        """A searcher that reads only the stretches which the cue's words propose."""
        with locks.importing:
            from recallnet.media.sound.inverted import InvertedSounds

        return InvertedSounds(library)

    def surplus(self, source: Source, kept: Source, fit: Excerpt) -> str:
        """More time or channels, or a finer coding."""
        return surplus(source, kept, fit)

    def as_wav(self, source: Source, seconds: float) -> bytes:
        """The sound itself."""
        return decode(source, seconds).wav()

    def draw(self, axes: Axes, decoded: Generator[Piece], fit: Excerpt | None) -> None:
        """Its envelope, with the cue's span and its changes marked."""
        from recallnet.media.sound.draw import draw

        with closing(decoded):
            draw(axes, decoded, fit)


def _as_sound(value: Any) -> Sound:
    if isinstance(value, np.ndarray):
        return Sound(value, UNKNOWN_RATE)
    return Sound(*value) if isinstance(value, tuple) else value

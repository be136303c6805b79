"""The features of a sound: a coarse spectrogram to search, and a plain waveform to verify with."""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from recallnet._types import Array
from recallnet.media.sound import parameters as params
from recallnet.media.sound.decode import Piece

#: The role under which the waveform is stored.
WAVEFORM = "waveform"
#: The waveform is stored in runs of 256 bytes: a scale, and this many samples of one byte each.
RUN_SAMPLES = 252
_RUN = np.dtype([("scale", "<f4"), ("samples", "i1", RUN_SAMPLES)])
_HEADER = struct.Struct("<IIQQ")
#: A stored spectrogram starts with a `Header` of this size.
HEADER_BYTES = _HEADER.size

_LOUDEST = 1e6  # Samples are clipped to this, so that their levels fit in float16.
_QUIETEST = 1e-4  # A spectrogram is not scaled up from a lower level than this, so silence stays silent.

_HANN = np.hanning(params.FRAME + 1)[:-1].astype(np.float32)
_BAND_WIDTHS = np.rint(params.FIRST_WIDTH * params.BAND_GROWTH ** np.arange(params.BANDS))
_BAND_EDGES = params.FIRST_BIN + np.cumsum(np.append(0, _BAND_WIDTHS)).astype(int)


class Spectrogram(NamedTuple):
    """A stored spectrogram."""

    own_rate: int  # Of the file.
    levels: Array  # Bytes, shaped (frames, BANDS).


class Header(NamedTuple):
    """What is known of a stored sound before its spectrogram is read."""

    own_rate: int
    frames: int
    audible: tuple[int, int]  # Its samples, less its silent ends.

    @classmethod
    def unpack(cls, data: bytes) -> Header:
        """That at the start of a packed spectrogram."""
        own_rate, frames, first, last = _HEADER.unpack_from(data)
        return cls(own_rate, frames, (first, last))


@dataclass(frozen=True, eq=False)
class Stored:
    """A stored spectrogram, wherever it lies. `levels(first, stop)` gives those frames."""

    header: Header
    levels: Callable[[int, int], Array]


def stft(samples: Array) -> Array:
    """The short-time Fourier transform: the spectrum of every whole frame, shaped (frames, bins)."""
    if len(samples) < params.FRAME:
        return np.zeros((0, params.FRAME // 2 + 1), np.complex64)
    return np.fft.rfft(sliding_window_view(samples, params.FRAME)[:: params.HOP] * _HANN)


def power_of(spectrum: Array) -> Array:
    """The squared magnitudes."""
    power: Array = spectrum.real**2 + spectrum.imag**2
    return power


def band_power(samples: Array) -> Array:
    """The mean power in each band of every whole frame, shaped (frames, BANDS)."""
    power = power_of(stft(samples))
    sums: Array = np.add.reduceat(power[:, : _BAND_EDGES[-1]], _BAND_EDGES[:-1], axis=1)
    return sums / _BAND_WIDTHS.astype(np.float32)


def audible_span(levels: Array) -> tuple[int, int]:
    """The samples from the first to the last frame of a spectrogram that can be heard beside its loudest."""
    peaks = levels.max(axis=1)
    audible = np.flatnonzero(peaks >= params.FAINTEST**params.COMPRESSION * peaks.max(initial=0))
    return (int(audible[0]) * params.HOP, int(audible[-1]) * params.HOP + params.FRAME) if len(audible) else (0, 0)


def extract(pieces: Iterable[Piece]) -> tuple[bytes, bytes]:
    """The packed spectrogram and waveform of samples at RATE."""
    levels = []
    runs = []
    own_rate = 0
    unframed = unpacked = np.zeros(0, np.float32)  # What each piece leaves over for the next.
    for piece in pieces:
        own_rate = piece.own_rate

        unframed = np.append(unframed, piece.samples.clip(-_LOUDEST, _LOUDEST))
        levels.append((band_power(unframed) ** params.COMPRESSION).astype(np.float16))
        unframed = unframed[len(levels[-1]) * params.HOP :]

        unpacked = np.append(unpacked, piece.samples)
        whole = len(unpacked) // RUN_SAMPLES * RUN_SAMPLES
        runs.append(_pack_runs(unpacked[:whole]))
        unpacked = unpacked[whole:]
    runs.append(_pack_runs(np.pad(unpacked, (0, -len(unpacked) % RUN_SAMPLES))))
    return _pack_spectrogram(own_rate, levels), b"".join(runs)


def unpack_spectrogram(data: bytes) -> Spectrogram:
    """The spectrogram that `extract` packed."""
    return Spectrogram(Header.unpack(data).own_rate, unpack_levels(memoryview(data)[HEADER_BYTES:]))


def unpack_levels(data: bytes | memoryview) -> Array:
    """Some whole frames of it."""
    return np.frombuffer(data, np.uint8).reshape(-1, params.BANDS)


def frame_offset(frame: int) -> int:
    """The byte of a packed spectrogram at which this frame starts."""
    return HEADER_BYTES + frame * params.BANDS


def unpack_waveform(data: bytes) -> Array:
    """The samples in some whole runs of a packed waveform."""
    runs = np.frombuffer(data, _RUN)
    samples: Array = (runs["samples"] * runs["scale"][:, None]).reshape(-1)
    return samples


def waveform_offset(sample: int) -> int:
    """The byte of a packed waveform at which the run that holds this sample starts."""
    return sample // RUN_SAMPLES * _RUN.itemsize


def _pack_spectrogram(own_rate: int, levels: list[Array]) -> bytes:
    loudest = max([_QUIETEST, *(float(part.max(initial=0)) for part in levels)])
    scale = np.float32(255 / loudest)
    data = b"".join(np.rint(part * scale).astype(np.uint8).tobytes() for part in levels)
    frames = unpack_levels(data)
    return _HEADER.pack(own_rate, len(frames), *audible_span(frames)) + data


def _pack_runs(samples: Array) -> bytes:
    rows = samples.reshape(-1, RUN_SAMPLES)
    runs = np.zeros(len(rows), _RUN)
    runs["scale"] = abs(rows).max(axis=1) / np.iinfo(np.int8).max + 1e-30
    runs["samples"] = np.rint(rows / runs["scale"][:, None])
    return runs.tobytes()

"""Decode and resample sound, with PyAV."""

from __future__ import annotations

import io
import wave
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_HOURS = 24

Samples = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Sound:
    """Samples shaped (time,) or (time, channels), and how many make a second. A notebook plays it."""

    samples: NDArray[Any]
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def mono(self, rate: int) -> Samples:
        """One channel at this rate. Unknown samples are silent."""
        samples = np.ma.masked_invalid(np.ma.asarray(self.samples, np.float32)).filled(0)
        if samples.ndim not in (1, 2) or not 1 <= self.rate <= 10**6:
            raise ValueError(f"samples of shape {samples.shape} at a rate of {self.rate} are not a sound")
        samples = (
            samples.mean(axis=int(np.argmin(samples.shape)))
            if samples.ndim == 2 and samples.size
            else samples.reshape(-1)
        )
        if self.rate == rate or not len(samples):
            return samples
        frame = _av().AudioFrame.from_ndarray(
            np.ascontiguousarray(samples[None]), format="flt", layout="mono"
        )
        frame.sample_rate = int(self.rate)
        return np.concatenate([np.zeros(0, np.float32), *_resampled([frame], rate)])

    def wav(self) -> bytes:
        with wave.open(buffer := io.BytesIO(), "wb") as file:
            file.setparams((1, 2, self.rate, 0, "NONE", ""))
            samples = self.mono(self.rate)
            file.writeframes((samples * (32767 / abs(samples).max(initial=1))).astype("<i2").tobytes())
        return buffer.getvalue()

    def _repr_html_(self) -> str:
        import base64

        start = Sound(self.samples[: 120 * self.rate], self.rate)
        return (
            f'<audio controls src="data:audio/wav;base64,{base64.b64encode(start.wav()).decode()}"></audio>'
        )


class NoSoundError(ValueError):
    """The container holds a film, or nothing to hear."""


def decode(data: bytes, form: str, seconds: float = MOST_HOURS * 3600) -> Sound:
    """A sound's first `seconds` at its own rate, in one channel."""
    kept, count = [np.zeros(0, np.float32)], 0
    with stream(data, form) as (rate, pieces):
        for piece in pieces:
            kept.append(piece)
            if (count := count + len(piece)) > seconds * rate:
                break
    return Sound(np.concatenate(kept), rate)


@contextmanager
def stream(
    source: Path | bytes, container: str, rate: int | None = None
) -> Iterator[tuple[int, Iterator[Samples]]]:
    """The file's own rate, and its samples piece by piece, in one channel at `rate` or else that one.

    The container's format is named, so that FFmpeg never takes a file for a playlist and opens others.
    """
    av = _av()
    try:
        with (
            source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file,
            av.open(file, "r", container, metadata_errors="replace") as opened,
        ):
            films = [
                s for s in opened.streams.video if not s.disposition & av.stream.Disposition.attached_pic
            ]
            if films or not opened.streams.audio:
                raise NoSoundError("it holds a film, or no sound")
            _check_length((opened.duration or 0) / av.time_base)
            audio = opened.streams.audio[0]
            if audio.codec_context is None or not audio.rate:
                raise ValueError("its sound is in a form that cannot be decoded")
            yield audio.rate, _resampled(opened.decode(audio), rate or audio.rate)
    except av.FFmpegError as error:
        raise ValueError(f"the sound is broken ({error.strerror})") from None


def _resampled(frames: Iterable[Any], rate: int) -> Iterator[Samples]:
    resampler, count = _av().AudioResampler("flt", "mono", rate, frame_size=1 << 16), 0
    for frame in (part for group in (frames, [None]) for part in group):
        for piece in resampler.resample(frame):
            _check_length((count := count + piece.samples) / rate)
            yield np.nan_to_num(piece.to_ndarray()[0], nan=0, posinf=0, neginf=0)


def _check_length(seconds: float) -> None:
    if seconds > MOST_HOURS * 3600:
        raise ValueError(f"it is past the limit of {MOST_HOURS} hours")


def _av() -> Any:
    try:
        import av
    except ImportError:
        raise ImportError("sound needs the media extra: install recallnet[media]") from None
    return av

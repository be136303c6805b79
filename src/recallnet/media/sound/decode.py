"""Decode a sound file, with PyAV."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import closing, nullcontext, suppress
from typing import Any, NamedTuple

import numpy as np

from recallnet import locks
from recallnet.matching.medium import HEAD_BYTES, UnsearchableError
from recallnet.matching.source import Source
from recallnet.media.sound import containers
from recallnet.media.sound.samples import MOST_HOURS, Samples, Sound, check_length, pyav, resampled

# FFmpeg probes among these. None of them opens another file, as a playlist's or a script's demuxer would.
_DEMUXERS = "wav,w64,aiff,au,caf,flac,ogg,mp3,aac,mov,matroska,asf,amr,ac3,eac3,ape,wv,tta"
_UNNAMED_PROBE_BYTES = 2**16  # Most files that neither start nor are named like a sound are none.
_LEAST_SOUND = 0.5  # The share of such a file's bytes that must decode. Stray frames turn up in any data.
_MOST_FAILURES = 1000  # Packets in a row that cannot be read, after which the sound has ended.
_LONG_SECONDS = 3600  # A longer sound is decoded while no other such is. An hour gives 36 MB.

_decoding_long = locks.new_lock()


class Piece(NamedTuple):
    """Some samples of a sound, in one channel."""

    samples: Samples
    own_rate: int  # The rate that the sound had before it was resampled.


class Coding(NamedTuple):
    """How a file holds its sound."""

    rate: int
    channels: int  # Of all its streams.
    is_lossy: bool


def coding_of(source: Source) -> Coding:
    """That of a file which has been decoded before."""
    with source.open() as file:
        suffix = containers.usual_suffix(file.read(HEAD_BYTES), source.name)
        with _open(containers.links(file, suffix)[0], is_named=bool(suffix)) as opened:
            context = _audio_of(opened).codec_context
            channels = sum(
                len(stream.codec_context.layout.channels) for stream in opened.streams.audio if stream.codec_context
            )
            return Coding(context.sample_rate, channels, not context.codec.lossless)


def decode(source: Source, seconds: float = MOST_HOURS * 3600) -> Sound:
    """About the first `seconds` of a file, at its own rate, in one channel."""
    kept = []
    count = 0
    with closing(pieces(source)) as decoded:
        for piece in decoded:
            kept.append(piece.samples)
            count += len(piece.samples)
            if count > seconds * piece.own_rate:
                break
    return Sound(np.concatenate(kept), piece.own_rate)


def pieces(source: Source, rate: int | None = None) -> Generator[Piece]:
    """A file's samples at `rate`, or else at its own. The first piece is empty. The caller closes the generator.

    What cannot be decoded is passed over, as a player does. Raises ValueError if that is everything.
    """
    av = pyav()
    with source.open() as file:
        suffix = containers.usual_suffix(file.read(HEAD_BYTES), source.name)
        first, *later = containers.links(file, suffix)
        try:
            with _open(first, is_named=bool(suffix)) as opened:
                audio = _audio_of(opened)
                seconds = (opened.duration or 0) / av.time_base
                check_length(seconds)
                own_rate = audio.codec_context.sample_rate
                yield Piece(np.zeros(0, np.float32), own_rate)

                least_bytes = 0 if suffix else _LEAST_SOUND * first.size / len(opened.streams.audio)
                frames = itertools.chain(_frames(opened, audio, least_bytes), *map(_frames_of_link, later))
                with _decoding_long if seconds > _LONG_SECONDS else nullcontext():
                    for samples in resampled(frames, rate or own_rate):
                        yield Piece(samples, own_rate)
        except av.FFmpegError as error:
            raise ValueError(f"the sound is broken, or is none that can be decoded ({error.strerror})") from None


def _open(window: containers.Window, *, is_named: bool) -> Any:
    options = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"}
    if not is_named:
        options["formatprobesize"] = str(_UNNAMED_PROBE_BYTES)
    return pyav().open(window, "r", container_options=options)


def _frames_of_link(link: containers.Window) -> Iterator[Any]:
    with suppress(pyav().FFmpegError, ValueError), _open(link, is_named=True) as opened:
        yield from _frames(opened, _audio_of(opened), 0)


def _audio_of(opened: Any) -> Any:
    cover = pyav().stream.Disposition.attached_pic
    if any(not video.disposition & cover for video in opened.streams.video):
        raise UnsearchableError("it is a film")
    if not opened.streams.audio:
        raise UnsearchableError("it holds no sound")
    audio = opened.streams.audio[0]
    if audio.codec_context is None or not audio.codec_context.sample_rate:
        raise ValueError("its sound is in a form that cannot be decoded")
    return audio


def _frames(opened: Any, audio: Any, least_bytes: float) -> Iterator[Any]:
    """The frames of every packet that decodes. Those packets must come to more than `least_bytes`."""
    av = pyav()
    decoded_bytes = failures = 0
    while failures < _MOST_FAILURES:
        try:
            for packet in opened.demux(audio):
                frames = packet.decode()
                if packet.size:
                    decoded_bytes += packet.size
                    failures = 0
                yield from frames
            break
        except av.FFmpegError:
            failures += 1
    if decoded_bytes <= least_bytes:
        raise ValueError("it holds no sound that can be decoded")

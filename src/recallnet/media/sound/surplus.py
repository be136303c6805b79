"""What a sound has that its copy lacks. The two were compared in one channel and up to 4 kHz."""

from contextlib import closing

from recallnet.matching.source import Source
from recallnet.media.sound import parameters as params
from recallnet.media.sound.decode import coding_of, pieces
from recallnet.media.sound.excerpt import Excerpt

_SAME_RATE = 1.05  # Chosen by hand, for the header of a short part. Bytes a second within this factor are as many.


def surplus(sound: Source, kept: Source, excerpt: Excerpt) -> str:
    """In words, or nothing. `excerpt` is where the sound lies in the one that is kept."""
    seconds = _seconds(sound)
    if seconds > excerpt.end - excerpt.start + params.MOST_OVERHANG / params.RATE:
        return "it is longer"
    own, other = coding_of(sound), coding_of(kept)
    if own.channels > other.channels:
        return "it has more channels"
    if not own.is_lossy:
        return "it is lossless, and may be finer"
    if own.rate > other.rate or len(sound.read()) / seconds > _SAME_RATE * len(kept.read()) / _seconds(kept):
        return "it has more samples or bytes a second, and may be finer"
    return ""


def _seconds(source: Source) -> float:
    with closing(pieces(source, params.RATE)) as decoded:
        return sum(len(piece.samples) for piece in decoded) / params.RATE

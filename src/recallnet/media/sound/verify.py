"""Score a place at which a cue may lie, by the waveform or by the spectrogram, and say how the two sounds relate."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recallnet._types import Array
from recallnet.matching.candidates import Relation
from recallnet.media.sound import parameters as params
from recallnet.media.sound.cue import Heard, normalised
from recallnet.media.sound.excerpt import Excerpt
from recallnet.media.sound.features import Stored
from recallnet.media.sound.overlap import Overlap, Span, Track, anchor_residual, compare_along
from recallnet.media.sound.spectrograms import compare_spectrograms, rivalry
from recallnet.media.sound.waveforms import Alignment, Segment

# A match by the spectrogram moves nothing, and explains none of the waveform.
_UNALIGNED = Alignment(offset=0, speed=1.0, residual=1.0, loud_bins=0)


@dataclass(frozen=True, eq=False)
class Position:
    """Where the spectrograms suggest that a cue lies in one stored sound. All counts are of samples."""

    trigger: int
    stored: Track
    spectrogram: Stored
    in_cue: int  # The start of the segment that is compared,
    in_stored: int  # and where that is thought to lie.

    @property
    def audible(self) -> Span:
        """The stored samples, less their silent ends."""
        return self.spectrogram.header.audible

    def around(self, count: int) -> Array:
        """This many stored samples from there on, and SLACK more at each end, with a peak of 1."""
        return normalised(self.stored.read(self.in_stored - params.SLACK, count + 2 * params.SLACK))


@dataclass(frozen=True, eq=False)
class Match:
    """A position with its score. The rest of the two sounds is compared only if `overlap` is asked for."""

    heard: Heard
    position: Position
    score: float
    alignment: Alignment = _UNALIGNED

    @classmethod
    def by_waveform(cls, heard: Heard, position: Position, segment: Segment, *, any_speed: bool = False) -> Match:
        """Align the two, and weigh the residual by the number of bins that it was measured on."""
        align = segment.align_at_any_speed if any_speed else segment.align
        alignment = align(position.around(len(segment.samples)))
        weight = max(alignment.loud_bins - params.FREE_BINS, 0) ** params.BINS_EXPONENT
        score = -math.log(alignment.residual + params.RESIDUAL_FLOOR) * weight
        return cls(heard, position, score - params.SPEED_COST * any_speed, alignment)

    @classmethod
    def by_spectrograms(cls, heard: Heard, positions: list[Position]) -> list[Match]:
        """Weigh each place's lead over the usual one by the number of frames that it was measured on."""
        likenesses = [
            compare_spectrograms(
                heard.power,
                position.spectrogram,
                offset=(position.in_stored - position.in_cue) // params.HOP,
                around=position.in_cue // params.HOP,
            )
            for position in positions
        ]
        usual = rivalry(likenesses)
        return [
            cls(heard, position, (likeness.correlation - usual) * math.sqrt(likeness.frames))
            for position, likeness in zip(positions, likenesses, strict=True)
        ]

    @property
    def start(self) -> int:
        """The stored sample at which the cue starts. It is negative if the cue starts earlier."""
        return round(self.position.in_stored + self.alignment.offset - self.position.in_cue * self.alignment.speed)

    @cached_property
    def overlap(self) -> Overlap:
        """Where the two differ. That cannot be told if only their spectrograms agree, as after a room."""
        speed = self.alignment.speed
        cue = Track.of(self.heard.samples).slowed(speed)
        anchor = round(self.position.in_cue * speed)
        is_lost = self.alignment is _UNALIGNED and (
            anchor_residual(cue, self.position.stored, anchor, self.start) >= params.MOST_COPY_RESIDUAL
        )
        if is_lost:
            return Overlap((), shared=1.0, residual=1.0)
        return compare_along(cue, self.position.stored, anchor, self.start)

    @cached_property
    def changes(self) -> tuple[Span, ...]:
        """Those of the overlap. If neither sound holds the other, as when one ends in the jingle with which the other
        starts, what the stored one has beyond the overlap is a change too.
        """
        first, last = (self.start + round(place * self.alignment.speed) for place in self.heard.audible)
        return tuple(sorted([*self.overlap.changes, *_overhang((first, last), self.position.audible)]))

    @property
    def relation(self) -> Relation:
        """A copy's waveform agrees all along the overlap."""
        agrees = self.alignment.residual < params.MOST_COPY_RESIDUAL or self.overlap.residual < params.MOST_IN_ANY_TONE
        return Relation.COPY if agrees and not self.changes else Relation.ALTERED

    def is_copy_of(self, other: Match) -> bool:
        """Whether the two stored sounds are copies of one another, when they are laid where the cue matched them."""
        if Relation.COPY in (self.relation, other.relation):
            return self.relation == other.relation
        own = self.position
        offset = other.start - self.start
        if anchor_residual(own.stored, other.position.stored, own.in_stored, offset) >= params.MOST_COPY_RESIDUAL:
            return False
        first, last = own.audible
        if _overhang((first + offset, last + offset), other.position.audible):
            return False
        return not compare_along(own.stored, other.position.stored, own.in_stored, offset).changes

    def is_apart_from(self, other: Match) -> bool:
        """Whether this is another place in the same stored sound, and no repeat of the other's."""
        offset = self.start - other.start
        stored = self.position.stored
        is_elsewhere = abs(offset) > params.SLACK
        return is_elsewhere and (
            anchor_residual(stored, stored, other.position.in_stored, offset) >= params.MOST_COPY_RESIDUAL
        )

    def changed_frames(self) -> Array:
        """The frames of the cue that lie in the longest change."""
        span = max(self.overlap.changes, key=lambda span: span[1] - span[0], default=(0, 0))
        first, last = (int((place - self.start) / self.alignment.speed) // params.HOP for place in span)
        return np.arange(max(first, 0), min(last, len(self.heard.levels)))

    def excerpt(self, changes: tuple[Span, ...]) -> Excerpt:
        """The match in seconds."""
        end = min(self.start + len(self.heard.samples) * self.alignment.speed, self.position.stored.length)
        spans = tuple((_seconds(first), _seconds(min(last, self.position.stored.length))) for first, last in changes)
        return Excerpt(_seconds(max(self.start, 0)), _seconds(end), round(self.alignment.speed, 4), changes=spans)


def _overhang(cue: Span, stored: Span) -> list[Span]:
    """What the stored sound has beyond one end of the cue, if the cue goes on beyond its other end."""
    if min(stored[0] - cue[0], stored[1] - cue[1]) > params.MOST_OVERHANG:
        return [(max(cue[1], stored[0]), stored[1])]
    if min(cue[0] - stored[0], cue[1] - stored[1]) > params.MOST_OVERHANG:
        return [(stored[0], min(cue[0], stored[1]))]
    return []


def _seconds(samples: float) -> float:
    return round(samples / params.RATE, 3)

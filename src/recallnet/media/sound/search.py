"""The places in one net's sounds that are worth comparing with a cue, whether they lie in RAM or in the store."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import islice

from recallnet._types import Array
from recallnet.matching.candidates import Candidate, Relation
from recallnet.matching.filters import Filter
from recallnet.matching.pipeline import Query, Reader, Retriever
from recallnet.media.sound import parameters as params
from recallnet.media.sound import significance
from recallnet.media.sound.cue import Heard
from recallnet.media.sound.features import RUN_SAMPLES, WAVEFORM, Stored, unpack_waveform, waveform_offset
from recallnet.media.sound.overlap import Track, padded
from recallnet.media.sound.samples import UNKNOWN_RATE, Sound
from recallnet.media.sound.verify import Match, Position
from recallnet.media.sound.waveforms import Segment


class SoundSearcher(Retriever[Sound, Candidate]):
    """A subclass says where the spectrograms lie, and finds those that are like a window of the cue's."""

    def __init__(self, read: Reader) -> None:
        self._read = read

    @abstractmethod
    def rates(self) -> Collection[int]:
        """Those of the stored files."""

    @abstractmethod
    def stored(self, triggers: list[int]) -> list[Stored]:
        """These sounds' spectrograms."""

    @abstractmethod
    def best_frames(self, window: Array, allowed: Filter) -> Iterable[tuple[int, int]]:
        """As `Tape.best_frames`, among the allowed sounds."""

    def retrieve(self, query: Query[Sound]) -> Iterator[Candidate]:
        """For one loud window after another, its likeliest places: by their waveforms, or else their spectrograms."""
        heard = Heard.of(self._samples_of(query.cue))
        if heard is None:
            return
        windows = heard.windows()
        is_long = len(heard.power) >= params.LONG_FRAMES
        methods = 1 + is_long
        tried: list[Position] = []
        changed: list[Match] = []  # Each window's best match that the cue agrees with only in part.
        for window in _and_where_changed(windows, changed):
            positions = self.positions(heard, window, query.filter)
            tried += positions
            matches = match_waveforms(heard, positions)
            yield from significance.WAVEFORM.candidates(matches, tries=methods * len(windows))
            changed += islice((match for match in _settled(matches) if match.relation == Relation.ALTERED), 1)
            # A window that many sounds share may have had no room for every copy.
            if query.p_value < params.GOOD_ENOUGH and not (changed and _wants_a_copy(query)):
                return
        if is_long and tried and not changed:  # A cue that shares a waveform has been through no room.
            yield from significance.SPECTROGRAM.candidates(Match.by_spectrograms(heard, tried), tries=methods)

    def verify(self, query: Query[Sound], proposal: Candidate) -> Candidate:
        """Each place is judged against the others, so `retrieve` has compared them all before it proposes one."""
        return proposal

    def positions(self, heard: Heard, window: slice, allowed: Filter) -> list[Position]:
        """The places at which the stored spectrograms are most like this window of the cue's."""
        in_cue = heard.segment_around(window).start
        places = _distinct(self.best_frames(heard.levels[window], allowed))
        positions = []
        for (trigger, frame), spectrogram in zip(places, self.stored([one for one, _ in places]), strict=True):
            stored = Track(partial(self._waveform, trigger), (spectrogram.header.frames + 1) * params.HOP)
            in_stored = (frame - window.start) * params.HOP + in_cue
            positions.append(Position(trigger, stored, spectrogram, in_cue, in_stored))
        return positions

    def _samples_of(self, cue: Sound) -> Array:
        """The cue at RATE. Bare samples are taken to have the rate of the stored sounds."""
        if cue.rate != UNKNOWN_RATE:
            return cue.samples
        rates = set(self.rates())
        if len(rates) > 1:
            raise ValueError(f"its sounds have the rates {sorted(rates)}; give the cue as Sound(samples, rate)")
        return Sound(cue.samples, rates.pop()).mono(params.RATE)

    def _waveform(self, trigger: int, start: int, count: int) -> Array:
        """These samples of a stored sound. Silence lies before its start and past its end."""
        first = max(0, start)
        stop = max(0, start + count + RUN_SAMPLES)
        runs = self._read(trigger, WAVEFORM, waveform_offset(first), waveform_offset(stop))
        return padded(unpack_waveform(runs)[first % RUN_SAMPLES :], start, count)


def match_waveforms(heard: Heard, positions: list[Position]) -> list[Match]:
    """Each of one window's places at the cue's own speed, and failing a sure copy, the likeliest at other speeds."""
    if not positions:
        return []
    segment = Segment(heard.samples[positions[0].in_cue :][: params.SEGMENT])
    matches = [Match.by_waveform(heard, position, segment) for position in positions]
    if any(match.relation == Relation.COPY for match in _settled(matches)[:1]):
        return matches
    likeliest = positions[: params.PLACES_AT_OTHER_SPEEDS]
    return matches + [Match.by_waveform(heard, position, segment, any_speed=True) for position in likeliest]


def _distinct(places: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The first of these triggers and frames, without those that lie next to an earlier one."""
    kept: list[tuple[int, int]] = []
    for trigger, frame in places:
        if not any(trigger == other and abs(frame - near) <= params.SAME_PLACE_FRAMES for other, near in kept):
            kept.append((trigger, frame))
    return kept[: params.PLACES]


def _and_where_changed(windows: list[slice], changed: list[Match]) -> Iterator[slice]:
    """These windows, and then one where the best of `changed` differs. What sets a sound apart may be brief."""
    yield from windows
    if changed:
        best = max(changed, key=lambda match: match.score)
        if len(frames := best.changed_frames()):
            yield best.heard.window_in(frames)


def _settled(matches: list[Match]) -> list[Match]:
    """Those whose segment is surely the cue's, however many other sounds have it too, best first."""
    strong = (match for match in matches if match.score > significance.WAVEFORM.floor)
    sure = [match for match in strong if significance.WAVEFORM.p_value_alone(match.score) < params.GOOD_ENOUGH]
    return sorted(sure, key=lambda match: -match.score)


def _wants_a_copy(query: Query[Sound]) -> bool:
    """Whether every copy is wanted, or no sure one has been found yet."""
    sure = (candidate for candidate in query.candidates if candidate.p_value < params.GOOD_ENOUGH)
    return query.exhaustive or all(candidate.relation != Relation.COPY for candidate in sure)

"""Hours of sound, searched where they lie. The cue's words propose stretches, and only those are read."""

import math
from collections.abc import Collection, Iterable
from functools import partial

import numpy as np

from recallnet._types import Array
from recallnet.matching.filters import Filter
from recallnet.matching.library import Library
from recallnet.matching.words import Probes
from recallnet.media.sound import parameters as params
from recallnet.media.sound import words
from recallnet.media.sound.features import HEADER_BYTES, Header, Stored, frame_offset, unpack_levels
from recallnet.media.sound.search import SoundSearcher
from recallnet.media.sound.tape import Tape

_FRAMES_A_SOUND = 2**33  # More than a posting's value can count, on either side of 0.


class InvertedSounds(SoundSearcher):
    """It keeps nothing between two cues."""

    def __init__(self, library: Library) -> None:
        super().__init__(library.read)
        self._library = library

    def rates(self) -> Collection[int]:
        return set(self._library.between(words.RATES, 0, 2**32)[0].tolist())

    def stored(self, triggers: list[int]) -> list[Stored]:
        headers = self._library.read_many([(trigger, 0, HEADER_BYTES) for trigger in triggers])
        return [
            Stored(Header.unpack(header), partial(self._levels, trigger))
            for trigger, header in zip(triggers, headers, strict=True)
        ]

    def best_frames(self, window: Array, allowed: Filter) -> Iterable[tuple[int, int]]:
        stretches = self._stretches(window, allowed)
        ranges = [(trigger, frame_offset(first), frame_offset(stop)) for trigger, first, stop in stretches]
        tape = Tape()
        for (trigger, first, _), data in zip(stretches, self._library.read_many(ranges), strict=True):
            tape.add(trigger, unpack_levels(data), first)
        return tape.best_frames(window, params.PLACES * params.SPARE_PLACES) if stretches else ()

    def _stretches(self, window: Array, allowed: Filter) -> list[tuple[int, int, int]]:
        """The trigger, the first frame and the end of each. Hits vote for the frame at which the window would start."""
        # A short window is drawn out at both ends, so that one of its patches starts where a stored one does.
        added = math.ceil(max(params.PATCH_FRAMES + params.PATCH_STEP - 1 - len(window), 0) / 2)
        levels = np.pad(window, [(added, added), (0, 0)], mode="edge")
        projections = words.project(levels, np.arange(len(levels) - params.PATCH_FRAMES + 1))
        postings = self._library.feature_bytes // (params.BANDS * params.PATCH_STEP)
        probes = Probes.around(projections, postings, max(params.PROBES_A_WINDOW // len(projections), 1))
        neighbours = params.HITS_A_WINDOW // len(projections)
        hits = self._library.nearest(words.PATCHES, probes, neighbours, params.MOST_PATCH_DISTANCE, allowed)
        places = hits.triggers * _FRAMES_A_SOUND + hits.values - hits.rows + added + params.WINDOW_FRAMES
        order = np.argsort(places, kind="stable")
        places = places[order]
        totals = np.append(0, np.exp(-hits.distances[order] / params.PATCH_DISTANCE_SCALE).cumsum())
        votes = totals[places.searchsorted(places + 1, "right")] - totals[places.searchsorted(places - 1)]

        margin = params.SAME_PLACE_FRAMES
        chosen: dict[int, None] = {}
        for place in places[np.argsort(-votes.round(9), kind="stable")].tolist():
            if len(chosen) == params.STRETCHES:
                break
            if not any(near in chosen for near in range(place - margin, place + margin + 1)):
                chosen[place] = None
        stretches = []
        for place in sorted(chosen):
            trigger, start = divmod(place, _FRAMES_A_SOUND)
            start -= params.WINDOW_FRAMES
            stretches.append((trigger, max(start - margin, 0), max(start + len(window) + margin, 0)))
        return stretches

    def _levels(self, trigger: int, first: int, stop: int) -> Array:
        return unpack_levels(self._library.read(trigger, start=frame_offset(first), stop=frame_offset(stop)))

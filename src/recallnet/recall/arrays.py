"""Recall in one net of arrays: exact matches first, then a shortlist, a verdict and a second look."""

from collections.abc import Sequence

import numpy as np

from recallnet import threads
from recallnet._kernels import correlate as kernels
from recallnet.recall.cue import Cue
from recallnet.recall.layout import Layout
from recallnet.recall.match import NOTHING, Fit, Match
from recallnet.recall.shortlist import Shortlist
from recallnet.recall.verdict import Jury, Verdict
from recallnet.search.nearest import nearest
from recallnet.search.patterns import Array, Derived, Patterns

_TASK_CUES = 8
_WIDTHS = (1, 8, 64)  # Longer and longer shortlists, for as long as near-copies fill them.
_DECISIVE = 1e-3  # A chance below this ends the search.
_LEAST_SURVEYED = 100
_LARGEST = 1e100


class ArrayRecall:
    def __init__(self, patterns: Patterns, shape: tuple[int, ...]) -> None:
        self._patterns, self._shape = patterns, shape
        self._surveyed = 0
        self._probe = np.random.default_rng(0).uniform(1, 2, patterns.dim) / (2 * patterns.dim)
        self._prints = Derived(
            lambda rows, out: kernels.fingerprint(rows, self._probe, out), (np.float64, ())
        )
        patterns.derived["prints"] = self._prints

    def match(self, values: Array, known: Array, among: Sequence[Array] | None = None) -> list[Match]:
        """Match flat cues, of which `known` marks the known values, each among its own triggers if given."""
        if not len(self._patterns):
            return [NOTHING] * len(values)
        self._survey()
        self._prints.follow(self._patterns.rows)
        if len(values) > 1:  # One cue may be exact, and then needs no codes.
            self._shortlist.refresh()
        parts = threads.spans(len(values), min(_TASK_CUES, max(4, -(-len(values) // threads.count()))))
        results = threads.run(
            lambda part: self._match(values[part], known[part], among and among[part]), parts
        )
        return [match for result in results for match in result]

    def _match(self, values: Array, known: Array, among: Sequence[Array] | None) -> list[Match]:
        allowed = np.array([np.isin(self._patterns.triggers, t) for t in among]) if among else None
        raw = np.where(known, values.astype(np.float64).clip(-_LARGEST, _LARGEST), np.nan)
        matches, damaged = [], []
        for i in range(len(values)):
            factor = self._factor(raw[i][known[i]], values.dtype)
            raw[i] *= factor
            versions = [values[i]] if factor == 1 else [values[i], raw[i]]
            matches.append(self._exact(versions, known[i], None if allowed is None else allowed[i]))
            if matches[i] is NOTHING and (allowed is None or allowed[i].any()):
                damaged.append(i)
        if damaged:
            self._shortlist.refresh()
            inferred = self._infer(raw[damaged], None if allowed is None else allowed[damaged])
            for i, match in zip(damaged, inferred, strict=True):
                matches[i] = match
        return matches

    def _survey(self) -> None:
        """Look at a sample of the patterns, again whenever their number has doubled."""
        patterns = self._patterns
        if len(patterns) < 2 * self._surveyed:
            return
        sample = patterns.sample(64)
        axes = Layout.axes_of(self._shape, sample)
        if not self._surveyed or axes != self._layout.axes:
            self._layout: Layout = Layout(self._shape, axes)
            self._shortlist, self._jury = Shortlist(patterns, self._layout), Jury(patterns, self._layout)
        if not axes and len(patterns) >= _LEAST_SURVEYED:
            self._jury.usual_lead = _usual_lead(patterns)
        self._range, self._surveyed = (float(sample.min()), float(sample.max())), len(patterns)

    def _factor(self, known: Array, dtype: np.dtype[np.generic]) -> float:
        """255 for a cue in 0..1 among patterns in 0..255, and the reverse. Any other scale is a gain."""
        (low, high), peak = self._range, float(known.max(initial=0))
        if low >= 0 and 8 < high <= 255 and 0 < peak <= 2 and dtype.kind == "f":
            return 255.0
        return 1 / 255 if low >= 0 and high <= 1 and 8 < peak <= 255 else 1.0

    def _exact(self, versions: list[Array], known: Array, allowed: Array | None) -> Match:
        """Patterns equal to a whole cue. Of a part that is all one level, only patterns of that level."""
        patterns = self._patterns
        for version, values in enumerate(versions):
            if not known.all():
                if known.sum() < 2 or values[known].min() != values[known].max():
                    return NOTHING
                values = np.full_like(values, values[known][0])
            if patterns.rows.dtype.kind != "f" and version and abs(values - np.rint(values)).max() < 1e-3:
                values = np.rint(values)
            with np.errstate(invalid="ignore", over="ignore"):
                row = values.astype(patterns.rows.dtype)
            if row.dtype.kind != "f" and not np.array_equal(row, values):
                continue
            kernels.fingerprint(row[None], self._probe, wanted := np.zeros(1))
            rows = np.flatnonzero(self._prints.columns[0][: len(patterns)] == wanted)
            rows = rows[
                (patterns.rows[rows] == row).all(axis=1) & (True if allowed is None else allowed[rows])
            ]
            if len(rows):
                fit = Fit(known.reshape(self._shape).copy(), 1.0, 0.0, (0,) * len(self._shape))
                return Match.exact(patterns.triggers[rows], fit)
        return NOTHING

    def _infer(self, raw: Array, allowed: Array | None) -> list[Match]:
        layout, jury, shortlist = self._layout, self._jury, self._shortlist
        sample = layout.read(self._patterns.sample(64))
        cues = {i: cue for i, row in enumerate(layout.read(raw)) if (cue := Cue.of(row, layout, sample))}
        sizes = [len(self._patterns)] * len(raw) if allowed is None else allowed.sum(axis=1).tolist()
        scored, verdicts = {}, dict[int, Verdict]()

        def undecided() -> list[int]:
            return [
                i
                for i, v in verdicts.items()
                if v.match.chance > _DECISIVE and len(v.match.triggers) < sizes[i]
            ]

        waiting = list(cues)
        for width in _WIDTHS:
            if waiting:
                lists = shortlist.first_look(
                    [cues[i] for i in waiting], width, None if allowed is None else allowed[waiting]
                )
                for i, candidates in zip(waiting, lists, strict=True):
                    if len(candidates):
                        scored[i] = jury.score(cues[i], candidates)
                        verdicts[i] = jury.decide(cues[i], scored[i], sizes[i])
                waiting = [i for i in undecided() if verdicts[i].crowded]

        if waiting := [i for i in undecided() if not verdicts[i].noisy]:
            lists = shortlist.second_look(
                [cues[i] for i in waiting], None if allowed is None else allowed[waiting]
            )
            for i, candidates in zip(waiting, lists, strict=True):
                if len(new := np.setdiff1d(candidates, scored[i].candidates, assume_unique=True)):
                    more = jury.score(cues[i], new)
                    if (more.scores > np.sort(scored[i].scores, axis=0)[-2:][0]).any():
                        verdicts[i] = jury.decide(cues[i], scored[i].joined(more), sizes[i])
        return [verdicts[i].match if i in verdicts else NOTHING for i in range(len(raw))]


def _usual_lead(patterns: Patterns) -> float:
    """Leave stored vectors out in turn: the lead over the rest that a look-alike gets for one in 200.

    Copies are passed over, since a verdict does not hold them against one another.
    """
    sample = patterns.sample(400).astype(np.float64).clip(-_LARGEST, _LARGEST)
    distances = nearest(patterns, sample, 12, "euclidean")[1]
    apart = distances > 0.05 * np.linalg.norm(
        sample - sample.mean(axis=1, keepdims=True), axis=1, keepdims=True
    )
    others = [row[keep] for row, keep in zip(distances, apart, strict=True) if keep.sum() > 3]
    return min(2.4, float(np.quantile([np.log(row[3] / row[0]) for row in others] or [0], 0.995)))

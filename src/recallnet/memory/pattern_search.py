"""Searches in a net of arrays or numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from recallnet._types import Array
from recallnet.matching.candidates import NOTHING, Ranking
from recallnet.matching.exact import Carriers
from recallnet.matching.exact_rows import equal_numbers, equal_rows
from recallnet.matching.filters import EVERYTHING, Filter
from recallnet.matching.masks import unknown_values
from recallnet.matching.medium import PatternCue
from recallnet.matching.net import Net, refusal
from recallnet.matching.pipeline import Query
from recallnet.media import table
from recallnet.memory.cues import Cues
from recallnet.memory.encoding import as_numbers
from recallnet.memory.net_search import NetSearch
from recallnet.memory.patterns import as_real
from recallnet.memory.unlocked import restart_after
from recallnet.search.nearest import METRICS, nearest
from recallnet.search.parts import Parts

# These were chosen by hand. An array is a tag if this many items hold it, as a text is.
_SHARED_BY = 3
# A net's values repeat if, in a sample of this size, this share of them come more than once.
_SAMPLE = 128
_REPEATED_SHARE = 0.2


class PatternSearch(NetSearch):
    """Checks cues against the net's shape, and hands them on as flat, real rows."""

    def __init__(self, net: Net, parts: Parts) -> None:
        self.net = net
        self._parts = parts
        self._is_complex = parts.dim > net.size
        self._matcher = table.of_patterns().new_matcher(parts, (*net.shape, 2) if self._is_complex else net.shape)

    def carriers(self, cues: Cues) -> Sequence[Carriers | None]:
        """A single number is always a tag. An unknown one is carried by no item."""
        if self.net.size > 1:
            return self._carriers_of_arrays(cues)
        values, known = self._flat(self._numbers(cues))
        if self._parts.dtype.kind == "f":  # A float32 net is cued with Python floats too.
            with np.errstate(over="ignore"):
                values = values.astype(self._parts.dtype)
        holders = equal_numbers(self._parts, values)
        if known is not None:
            holders = [some if row.all() else NOTHING.triggers for some, row in zip(holders, known, strict=True)]
        return [Carriers(some, some, least=0) for some in holders]

    def prepare(self, cues: Cues, filters: Sequence[Filter] = ()) -> None:
        """A net of images takes pictures too, which are decoded and resized."""
        if self.net.picture_shape and not cues.are_numbers:
            pictures = [cue for cue in cues.each if cue.is_picture or cue.is_named_file]
            restart_after([partial(cue.as_pattern, self.net) for cue in pictures if not cue.has_pattern(self.net)])

    def match(self, cues: Cues, filters: Sequence[Filter]) -> list[Ranking]:
        """All the cues go to the medium at once, so that they share its scans."""
        values, known = self._flat(self._numbers(cues))
        if known is None:
            known = np.ones(values.shape, bool)
        return self._matcher.match([Query(PatternCue(values[i], known[i]), filters[i]) for i in range(len(values))])

    def nearest(self, cues: Cues, k: int, metric: str) -> tuple[Array, Array]:
        """Exact search, in which NaN marks what is unknown."""
        if metric not in METRICS:
            raise ValueError(f"metric is {metric!r}; choose from {', '.join(METRICS)}")
        self.prepare(cues)
        array = self._numbers(cues)
        is_one = array.shape in (self.net.shape, (self.net.size,)) and array.shape[1:] != self.net.shape
        values, known = self._flat(array[None] if is_one else array)
        return nearest(self._parts, values if known is None else np.where(known, values, np.nan), k, metric)

    def pairs_of_copies(self) -> Iterable[tuple[int, int]]:
        """Pairs of triggers whose patterns are unequal, and surely copies. The store must be being read."""
        return self._matcher.copies() if self.net.size > 1 else []

    def _carriers_of_arrays(self, cues: Cues) -> list[Carriers | None]:
        """An array is a tag if many items hold it. One is enough if it is one-hot, or if the net's values repeat."""
        if not len(self._parts):
            return [None] * len(cues)
        self.prepare(cues)
        values, known = self._flat(self._numbers(cues))
        with np.errstate(invalid="ignore", over="ignore"):
            rows = values.astype(self._parts.dtype)
        is_whole: Array = np.ones(len(rows), bool) if known is None else np.asarray(known.all(axis=1))
        if rows.dtype.kind != "f":
            is_whole &= (rows == values).all(axis=1)
        wanted = [[row] if whole else [] for row, whole in zip(rows, is_whole, strict=True)]
        holders = equal_rows(self._parts, wanted, [EVERYTHING] * len(rows))[0]

        is_one_hot = (np.count_nonzero(values, axis=1) == 1) & (values.max(axis=1) == 1) & is_whole
        least = 1 if any(map(len, holders)) and self._values_repeat() else _SHARED_BY
        return [Carriers(some, some, 0 if hot else least) for some, hot in zip(holders, is_one_hot, strict=True)]

    def _values_repeat(self) -> bool:
        """Whether a stranger may well equal a stored value, as it does if many stored values equal one another."""
        sample = self._parts.drawn(_SAMPLE)
        counts = np.array(list(Counter(row.tobytes() for row in sample).values()))
        return bool(counts[counts > 1].sum() >= _REPEATED_SHARE * len(sample))

    def _numbers(self, cues: Cues) -> Array:
        if cues.are_numbers:
            return as_numbers(self.net, cues.values)
        values = [cue.as_pattern(self.net) if cue.has_pattern(self.net) else cue.value for cue in cues.each]
        return as_numbers(self.net, values)

    def _flat(self, array: Array) -> tuple[Array, Array | None]:
        """Flat cues, and which of their values are known, or None if all are."""
        net = self.net
        if len(array) and array.shape[1:] not in (net.shape, (net.size,)):
            raise refusal(net, f"it holds shape {net.shape}, but the cue has {array.shape[1:]}")
        if array.dtype.kind == "c" and not self._is_complex:
            raise refusal(net, "it holds real numbers, but the cue is complex")
        try:
            unknown = unknown_values(array)
        except ValueError as error:
            raise refusal(net, str(error)) from None
        values = np.asarray(array).reshape(len(array), net.size)
        known = None if unknown is None else ~unknown.reshape(values.shape)
        if self._is_complex:
            values = values.astype(np.result_type(values, np.complex64))
            known = None if known is None else known.repeat(2, axis=1)
        return as_real(values), known

"""Where a cue lies in a text, and where it differs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from recallnet._types import Ints
from recallnet.matching.candidates import Fit
from recallnet.media.text import parameters as params
from recallnet.media.text.folding import Folded, is_in_word

if TYPE_CHECKING:
    from recallnet.media.text.alignment import Alignment

_CHANGES_SHOWN = 2  # More would not fit in the title of a panel.


@dataclass(frozen=True)
class Passage(Fit):
    """Where a cue lies in a stored text.

    Attributes
    ----------
    start, end
        The passage is `stored[start:end]`.
    line
        The line on which it starts, from 1.
    edits
        How many characters must be changed, added or dropped to turn it into the cue. If the cue is the longer of the
        two, what it has before and after the stored text does not count.
    text
        The passage itself.
    changes
        A `(start, end)` in the stored text for each place where the cue differs, widened to whole words.
    """

    start: int
    end: int
    line: int
    edits: int
    text: str

    def after(self, before: str) -> Passage:
        """The same place in a text that has this before the one in which it was found."""
        shift = len(before)
        changes = tuple((start + shift, end + shift) for start, end in self.changes)
        line = self.line + before.count("\n")
        return Passage(self.start + shift, self.end + shift, line, self.edits, self.text, changes=changes)

    def __str__(self) -> str:
        edits = "1 edit" if self.edits == 1 else f"{self.edits} edits"
        place = f"at line {self.line}, characters {self.start} to {self.end}; {edits}"
        if not self.changes:
            return place
        spans = ", ".join(f"{start} to {end}" for start, end in self.changes[:_CHANGES_SHOWN])
        more = len(self.changes) - _CHANGES_SHOWN
        return f"{place}; changed at {spans}" + (f" and {more} more" if more > 0 else "")


def whole_passage(stored: Folded) -> Passage:
    """The fit of a cue that folds as the stored text does."""
    return Passage(0, len(stored.original), 1, 0, stored.original)


def passage_of(stored: Folded, alignment: Alignment) -> Passage:
    """An alignment, in terms of the text as it was before folding."""
    spans = _changed_words(stored.text, _fewer(alignment.gaps[:, 2:]))
    start = min(alignment.start, spans[0][0]) if spans else alignment.start
    end = max(alignment.end, spans[-1][1]) if spans else alignment.end
    first, last = stored.unfolded_span(start, end)
    line = 1 + stored.original.count("\n", 0, first)
    changes = tuple(stored.unfolded_span(*span) for span in spans)
    return Passage(first, last, line, alignment.edits, stored.original[first:last], changes=changes)


def _fewer(spans: Ints) -> Ints:
    """No more than `MOST_CHANGES` spans that cover these. They are parted at the widest spaces."""
    if len(spans) <= params.MOST_CHANGES:
        return spans
    spaces = spans[1:, 0] - spans[:-1, 1]
    partings = np.sort(np.argsort(-spaces, kind="stable")[: params.MOST_CHANGES - 1])
    return np.column_stack([spans[[0, *(partings + 1)], 0], spans[[*partings, -1], 1]])


def _changed_words(text: str, spans: Ints) -> list[tuple[int, int]]:
    """The spans, widened to the words that they touch, and joined where they then meet."""
    words: list[tuple[int, int]] = []
    for start, end in spans.tolist():
        is_insertion = start == end
        first, last = start, end
        if is_insertion or is_in_word(text[start]):
            while first > max(0, start - params.LONGEST_WORD) and is_in_word(text[first - 1]):
                first -= 1
        if is_insertion or is_in_word(text[end - 1]):
            while last < min(len(text), end + params.LONGEST_WORD) and is_in_word(text[last]):
                last += 1
        if first == last:  # Something was put in, and no word is near: the character beside it stands for the place.
            first = min(first, len(text) - 1)
            last = first + 1
        if words and first <= words[-1][1]:
            joined = words.pop()
            first, last = min(first, joined[0]), max(last, joined[1])
        words.append((first, last))
    return words

"""Text: `str` values, and text files.

`folding` drops what a reader ignores, such as letter case. `index` runs the pipeline: the `tape` retrieves places by
their n-grams, `alignment` verifies each by edit distance, `scoring` forgives typing mistakes, and `significance` sets
the best score against those of the cue's rivals and of stored texts that are `left_out`. A large net is not
held in RAM: its `words` find `excerpts` in the `inverted` index, and the same pipeline runs on those. The numbers are
in `parameters`. Numba is imported only when it is first needed.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from recallnet import locks
from recallnet._types import Ints
from recallnet.formats import text as encodings
from recallnet.matching.library import Library
from recallnet.matching.medium import Claim, Clue, Features, FileMedium, UnsearchableError
from recallnet.matching.pipeline import Index, Reader, Searcher
from recallnet.matching.source import Source
from recallnet.matching.words import Words
from recallnet.media.text.folding import Folded
from recallnet.media.text.parameters import MOST_BYTES, RESIDENT_BYTES
from recallnet.media.text.words import words_of_texts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from recallnet.media.text.passage import Passage


class TextMedium(FileMedium):
    """A text's features are the text itself in UTF-8, which is also how a net of text stores its values."""

    name = "text"
    resident_bytes = RESIDENT_BYTES
    net_kinds = ("text",)
    identifies_items = False

    def claim(self, head: bytes, name: str, size: int) -> Claim | None:
        """Text has no signature, so it gets the files that no other medium wants."""
        if not size or not encodings.is_like_text(head):
            return None
        obstacle = f"it is past the limit of {MOST_BYTES >> 20} MiB for text" if size > MOST_BYTES else ""
        return Claim(Clue.RESEMBLANCE, obstacle)

    def takes(self, value: Any) -> bool:
        """A `str`."""
        return isinstance(value, str)

    def decode(self, source: Source) -> str:
        """The text, in whichever encoding it was saved."""
        data = source.read()
        try:
            return encodings.decode(data)
        except ValueError as error:
            raise UnsearchableError(str(error)) from None

    def extract(self, decoded: str) -> Features:
        """The text in UTF-8, and its words."""
        data = _unless_blank(decoded).encode(errors="surrogatepass")
        return Features(data, words={name: own for name, (own, _) in words_of_texts([data]).items()})

    def words_of_rows(self, features: Sequence[bytes]) -> Mapping[str, tuple[Words, Ints]]:
        """The same words."""
        return words_of_texts(features)

    def cue_from_file(self, source: Source) -> Folded:
        """The text, folded. A cue has words of its own."""
        return Folded.of(_unless_blank(self.decode(source)))

    def cue_from_value(self, value: str) -> Folded:
        """The text, folded."""
        return Folded.of(value)

    def cue_from_store(self, read: Reader, trigger: int) -> int:
        """Just the trigger, since an index has its text, or can read it."""
        return trigger

    def new_index(self, read: Reader) -> Index[Any, Any]:
        """An index that holds all the text in RAM, and so reads nothing later."""
        with locks.importing:
            from recallnet.media.text.index import TextIndex

        return TextIndex()

    def open_index(self, library: Library) -> Searcher[Any]:
        """A searcher that reads only the pages which the cue's words propose."""
        with locks.importing:
            from recallnet.media.text.inverted import InvertedTexts

        return InvertedTexts(library)

    def as_text(self, source: Source) -> str:
        """The text itself."""
        return self.decode(source)

    def draw(self, axes: Axes, decoded: str, fit: Passage | None) -> None:
        """The passage that was matched, with its changes marked, or else the start of the text."""
        from recallnet.media.text.draw import draw_changes
        from recallnet.plots.figures import write

        if fit and fit.changes:
            draw_changes(axes, fit)
        else:
            write(axes, fit.text if fit else decoded)


def _unless_blank(text: str) -> str:
    if not text or text.isspace():
        raise UnsearchableError("it is blank")
    return text

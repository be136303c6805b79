"""The rule for what counts as a tag."""

from dataclasses import dataclass

from recallnet._types import Ints


@dataclass(frozen=True, eq=False)
class Carriers:
    """The items whose whole value is a cue's, if that value could be a tag.

    A *tag*, such as a label, is a value that narrows a search but proves nothing: an unseen 7 is a 7 too.

    Attributes
    ----------
    equal
        The triggers whose value is the cue exactly.
    alike
        Those, and the triggers whose value differs from it only in form, as by letter case.
    least
        How many must be alike for the value to be a tag.
    """

    equal: Ints
    alike: Ints
    least: int

    @property
    def is_tag(self) -> bool:
        """Whether enough items share the value."""
        return len(self.alike) >= self.least

    @property
    def tagged(self) -> Ints:
        """The triggers that a search is narrowed to, if the value is a tag."""
        return self.equal if len(self.equal) else self.alike

"""One net's pictures, as a search sees them."""

from collections.abc import Sequence

from recallnet.matching.library import END, Library
from recallnet.media.picture import parameters as params
from recallnet.media.picture.miniature import Miniature
from recallnet.media.picture.originals import Originals


class Collection:
    """Everything lies in the store. Only the miniatures and the pixels that were last needed are kept in RAM."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.originals = Originals(library.read)
        self._miniatures: dict[int, Miniature] = {}

    def __len__(self) -> int:
        return len(self.library)

    def miniature(self, trigger: int) -> Miniature:
        """That of one picture."""
        return self.miniatures([trigger])[0]

    def miniatures(self, triggers: Sequence[int]) -> list[Miniature]:
        """Those of several, which are read together."""
        if len(self._miniatures) > params.KEPT_MINIATURES:
            self._miniatures.clear()
        unread = [trigger for trigger in triggers if trigger not in self._miniatures]
        packed = self.library.read_many([(trigger, 0, END) for trigger in unread])
        self._miniatures.update(zip(unread, map(Miniature.unpack, packed), strict=True))
        return [self._miniatures[trigger] for trigger in triggers]

    def are_one_file(self, first: int, second: int) -> bool:
        """Whether two pictures have the same bytes."""
        return self.library.digest(first) == self.library.digest(second)

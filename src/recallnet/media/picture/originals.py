"""The pixels of stored pictures, decoded from their files when a cue is compared with them."""

import math
from functools import partial

from recallnet.matching.library import CONTENT
from recallnet.matching.pipeline import Reader
from recallnet.matching.source import Source
from recallnet.media.picture import parameters as params
from recallnet.media.picture.decode import Bound, Picture, decode


class Originals:
    """It keeps the last few, since one cue may come back to a picture."""

    def __init__(self, read: Reader) -> None:
        self._read = read
        self._recent: dict[int, Picture] = {}  # By trigger, with the latest last.

    def get(self, trigger: int, size: tuple[int, int], scale: float) -> Picture:
        """The picture, whose full size is `size`, with at least this share of its width, as far as limits allow.

        Raises UnreachableError if it was learned in place, and is not to be had.
        """
        most = math.sqrt(params.MOST_DECODED_PIXELS / math.prod(size))
        # JPEG can be decoded at a half, a quarter or an eighth, for less work.
        halvings = max(0, math.floor(-math.log2(scale)), math.ceil(-math.log2(most)))
        side = math.ceil(max(size) / 2**halvings)
        picture = self._recent.pop(trigger, None)
        if picture is None or max(picture.pixels.size) < side:
            picture = decode(Source(f"trigger {trigger}", partial(self._read, trigger, CONTENT)), Bound(side))
        self._recent[trigger] = picture
        while len(self._recent) > 1 and self._is_overfull():
            del self._recent[next(iter(self._recent))]
        return picture

    def _is_overfull(self) -> bool:
        pixels = sum(math.prod(kept.pixels.size) for kept in self._recent.values())
        return pixels > params.KEPT_PIXELS or len(self._recent) > params.KEPT_PICTURES

"""Pictures: photographs, scans and screenshots.

`decode` gives the pixels that a person sees, and `features` finds keypoints and thumbnails in them. Those become a
`miniature` and `words` in the inverted index. `search` retrieves candidates by the keypoints' `votes` or from the
`gallery` of whole pictures. `verify` has each one aligned with the cue (`align`) and compared with it (`changes`), and
`family` weighs the winner against its look-alikes. The numbers are in `parameters`.
Pillow and Numba are imported only when they are first needed.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from recallnet import locks
from recallnet.formats.text import is_like_text
from recallnet.matching.library import CONTENT, Library
from recallnet.matching.medium import Claim, Clue, Features, FileMedium
from recallnet.matching.pipeline import Reader, Searcher
from recallnet.matching.source import Source, suffix_of
from recallnet.media.picture.parameters import COMPARED_PIXELS, STORED_PIXELS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from PIL.Image import Image

    from recallnet.media.picture.cue import PictureCue
    from recallnet.media.picture.decode import Picture
    from recallnet.media.picture.place import Place

# Most camera raw files are TIFF files whose pictures Pillow cannot decode.
_RAW_SUFFIXES = {"arw", "cr2", "dng", "erf", "nef", "nrw", "orf", "pef", "raw", "sr2", "srw", "3fr"}


class PictureMedium(FileMedium):
    """JPEG, PNG, GIF, WebP, TIFF, BMP, AVIF and HEIC files. Pillow images and arrays are cues too."""

    name = "photo"
    version = 2
    resident_bytes = 0
    suffixes = ("jpg", "jpeg", "png", "gif", "webp", "bmp", "tif", "tiff", "heic", "heif", "avif")
    signature = (
        rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM.{12}[\x0c-\x7c]\0\0\0"
        rb"|....ftyp(avi[fs]|he[iv][cxms]|mif[12]|msf1)"
    )
    column_names = ("image", "picture")
    has_pictures = True

    def claim(self, head: bytes, name: str, size: int) -> Claim | None:
        """Every picture starts with a signature, so a file that is only named like one is broken."""
        if suffix_of(name) in _RAW_SUFFIXES and not is_like_text(head):
            return Claim(Clue.SIGNATURE, obstacle="it is a camera raw file")
        claim = super().claim(head, name, size)
        if claim == Claim(Clue.NAME):
            return Claim(Clue.NAME, fault="it is named like a picture, but is none that can be decoded")
        return claim

    def takes(self, value: Any) -> bool:
        """A Pillow image, or an array that is more than a strip. A strip is a sound in stereo."""
        if isinstance(value, np.ndarray):
            return value.ndim > 2 or (value.ndim == 2 and min(value.shape) > 2)
        return hasattr(value, "getexif")

    def decode(self, source: Source) -> Picture:
        """The picture at the size at which keypoints are found."""
        return _picture(source, pixels=STORED_PIXELS)

    def convert(self, value: Any) -> Picture:
        """As `decode`, for a Pillow image or an array."""
        return _picture(value, pixels=STORED_PIXELS)

    def extract(self, decoded: Picture) -> Features:
        """Its miniature, and the words of its keypoints and gists."""
        with locks.importing:
            from recallnet.media.picture.features import extract
            from recallnet.media.picture.words import words_of_picture

        features = extract(decoded)
        return Features(features.miniature.pack(), words=words_of_picture(features))

    def cue_from_file(self, source: Source) -> PictureCue:
        """Its features, and its pixels."""
        return _cue(source)

    def cue_from_value(self, value: Any) -> PictureCue:
        """The same."""
        return _cue(value)

    def cue_from_store(self, read: Reader, trigger: int) -> PictureCue:
        """The same, from the stored file."""
        return _cue(Source(f"trigger {trigger}", partial(read, trigger, CONTENT)), trigger, read(trigger))

    def open_index(self, library: Library) -> Searcher[Any]:
        """A searcher that reads the files that it compares."""
        with locks.importing:
            from recallnet.media.picture.index import PictureIndex

        return PictureIndex(library)

    def surplus(self, source: Source, kept: Source, fit: Place) -> str:
        """More of the scene, more pixels or frames, or anything that cannot be rebuilt from the kept one."""
        with locks.importing:
            from recallnet.media.picture.surplus import surplus

        return surplus(source, kept, fit)

    def resolution(self, source: Source) -> tuple[int, int]:
        """Its width and height, as it is seen."""
        return _picture(source, side=1).full_size

    def as_picture(self, value: Any, side: int | None) -> Image:
        """The picture itself."""
        return _picture(value, side).pixels

    def draw(self, axes: Axes, decoded: Picture, fit: Place | None) -> None:
        """The picture, with the outline of the cue on it, and a box around each change."""
        from matplotlib.patches import Polygon, Rectangle

        from recallnet.plots.figures import BAD, HIGHLIGHT

        width, height = decoded.full_size
        axes.imshow(np.asarray(decoded.pixels), extent=(0, width, height, 0))
        if fit:
            axes.add_patch(Polygon(fit.corners, fill=False, edgecolor=HIGHLIGHT, linewidth=2))
            for left, top, right, bottom in fit.changes:
                axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, edgecolor=BAD, lw=1))


def _picture(value: Any, side: int | None = None, pixels: int | None = None) -> Picture:
    with locks.importing:
        from recallnet.media.picture.decode import Bound, as_seen, decode, from_array

    if isinstance(value, Source):
        return decode(value, Bound(side, pixels))
    return as_seen(from_array(value) if isinstance(value, np.ndarray) else value, Bound(side, pixels))


def _cue(value: Any, trigger: int | None = None, miniature: bytes = b"") -> PictureCue:
    with locks.importing:
        from recallnet.media.picture.cue import PictureCue
        from recallnet.media.picture.miniature import Miniature

    stored = Miniature.unpack(miniature) if miniature else None
    return PictureCue.of(_picture(value, pixels=COMPARED_PIXELS), trigger, stored)

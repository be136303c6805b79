"""What is stored of a picture besides its words: its size, and two thumbnails."""

import struct
import zlib
from dataclasses import dataclass

import numpy as np

from recallnet._types import Array
from recallnet.media.picture import parameters as params

_HEADER = struct.Struct("<II?")  # The full width and height, and whether it is featureless.


@dataclass(frozen=True, eq=False)
class Miniature:
    """That of a stored picture or of a cue."""

    full_size: tuple[int, int]  # The width and height, in pixels.
    thumbnail: Array  # Grey, and stretched to a square.
    swatch: Array  # A smaller thumbnail, in colour.
    is_featureless: bool  # Whether it is one colour or a smooth gradient.

    @property
    def extent(self) -> complex:
        """The bottom right corner as `x + iy`, in units of the longer side."""
        return complex(*self.full_size) / max(self.full_size)

    def pack(self) -> bytes:
        """The bytes that are stored. A thumbnail is deflated as PNG's Sub filter has it, by its steps along a row."""
        steps = np.diff(self.thumbnail, axis=1, prepend=np.uint8(0))
        deflated = zlib.compressobj(strategy=zlib.Z_RLE)
        header = _HEADER.pack(*self.full_size, self.is_featureless)
        return header + self.swatch.tobytes() + deflated.compress(steps.tobytes()) + deflated.flush()

    @classmethod
    def unpack(cls, data: bytes) -> Miniature:
        """Undo `pack`."""
        width, height, is_featureless = _HEADER.unpack_from(data)
        swatch = np.ndarray((params.SWATCH, params.SWATCH, 3), np.uint8, data, _HEADER.size).copy()
        steps = np.frombuffer(zlib.decompress(data[_HEADER.size + swatch.nbytes :]), np.uint8)
        thumbnail = steps.reshape(params.THUMBNAIL, params.THUMBNAIL).cumsum(axis=1, dtype=np.uint8)
        return cls((width, height), thumbnail, swatch, is_featureless)

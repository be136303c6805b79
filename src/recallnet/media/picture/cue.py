"""A picture as a cue: its features, which retrieve, and its pixels, which are compared."""

from dataclasses import dataclass
from functools import cached_property

from PIL import Image

from recallnet.media.picture import parameters as params
from recallnet.media.picture.decode import Picture, reduced
from recallnet.media.picture.features import Keypoints, coarse_keypoints, extract, miniature_of
from recallnet.media.picture.miniature import Miniature


@dataclass(frozen=True, eq=False)
class PictureCue:
    """`trigger` is that of the stored picture that it was made from, if any."""

    pixels: Image.Image
    miniature: Miniature
    coarse_keypoints: Keypoints
    trigger: int | None
    _reduced: Picture

    @classmethod
    def of(cls, picture: Picture, trigger: int | None = None, stored: Miniature | None = None) -> PictureCue:
        """The cue of a picture that has been reduced to about `COMPARED_PIXELS`. A stored one has its miniature."""
        small = reduced(picture, params.CUE_PIXELS)
        coarse = coarse_keypoints(small)
        if len(coarse) < params.LEAST_INLIERS:  # Only the fine ones can tell whether it is featureless.
            features = extract(small)
            return cls(picture.pixels, features.miniature, features.keypoints, trigger, small)
        return cls(picture.pixels, stored or miniature_of(small, coarse), coarse, trigger, small)

    @cached_property
    def keypoints(self) -> Keypoints:
        """All of them. They take several times as long as the coarse ones, which are enough for most cues."""
        return extract(self._reduced).keypoints

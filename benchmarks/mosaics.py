"""Any number of distinct pictures with real texture: mosaics of warped pieces of photographs.

The pieces come from the first 100 training photographs of BSDS500. Each is turned, zoomed, bent by a smooth random
field and given a tone of its own, so no two mosaics share a part. They do share the photographs' textures, a thousand
times over, which is harder on an index than as many unrelated photographs would be.
"""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np
from common import DATA
from picture_families import scratch

WIDTH, HEIGHT = 480, 320
A_FOLDER = 1000


@cache
def sources():
    return [cv2.imread(str(path)) for path in sorted((DATA / "bsds500" / "train").glob("*.jpg"))[:100]]


def piece(width, height, rng):
    source = sources()[rng.integers(len(sources()))]
    centre = complex(*(rng.uniform(0.2, 0.8, 2) * source.shape[1::-1]))
    zoom = np.exp(rng.uniform(-0.3, 0.4) + 2j * np.pi * rng.random())
    grid = np.linspace(-0.5, 0.5, 6) * width + 1j * np.linspace(-0.5, 0.5, 6)[:, None] * height
    places = centre + zoom * (grid + 7 * (rng.standard_normal((6, 6)) + 1j * rng.standard_normal((6, 6))))
    field = cv2.resize(places.astype(np.complex64).view(np.float32).reshape(6, 6, 2), (width, height), None, 0, 0, 2)
    warped = cv2.remap(source, field, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return cv2.convertScaleAbs(warped, alpha=rng.uniform(0.7, 1.2), beta=rng.uniform(0, 25))


def cuts(length, count, rng):
    inner = (np.arange(1, count) + rng.uniform(-0.3, 0.3, count - 1)) * length / count
    return pairwise([0, *inner.astype(int), length])


def mosaic(number):
    rng = np.random.default_rng(number)
    pixels = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    for left, right in cuts(WIDTH, 3, rng):
        for top, bottom in cuts(HEIGHT, 2, rng):
            pixels[top:bottom, left:right] = piece(right - left, bottom - top, rng)
    return pixels


def folders(count):
    """Folders that hold the first `count` mosaics, a thousand in each. They are made once, and kept."""
    paths = [scratch() / "mosaics" / f"{number:03}" for number in range(count // A_FOLDER)]
    for number, folder in enumerate(paths):
        if not folder.exists():
            unfinished = scratch() / "unfinished"
            unfinished.mkdir(parents=True, exist_ok=True)
            for own in range(number * A_FOLDER, (number + 1) * A_FOLDER):
                cv2.imwrite(str(unfinished / f"{own:06}.jpg"), mosaic(own), [cv2.IMWRITE_JPEG_QUALITY, 80])
            folder.parent.mkdir(exist_ok=True)
            unfinished.rename(folder)
    return paths

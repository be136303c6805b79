"""Hours of distinct sound and megabytes of distinct text, among which real items are hard to find."""

import numpy as np
from common import DATA
from inputs import samples_of

import recallnet as rn

RATE = 8000


def hours_of_speech(count):
    """Yield the bytes of WAV files. Each is an hour of digits by two speakers, at random speeds and in random tones."""
    clips = [samples_of(path) for name in ("george", "lucas") for path in sorted((DATA / "fsdd").glob(f"*{name}*"))]
    rng = np.random.default_rng(2027)
    for _ in range(count):
        pieces = []
        length = 0
        while length < 3600 * RATE:
            clip = clips[rng.integers(len(clips))]
            speed = np.exp(rng.choice([-1, 1]) * rng.uniform(0.08, 0.35))
            piece = np.interp(np.arange(0, len(clip), speed), np.arange(len(clip)), clip)
            brightened = piece[1:] - rng.uniform(-0.9, 0.9) * piece[:-1]
            pieces.append((brightened * rng.uniform(0.2, 0.9) / abs(brightened).max()).astype(np.float32))
            length += len(pieces[-1])
        yield rn.Sound(np.concatenate(pieces)[: 3600 * RATE], RATE).wav()


def lines_like(lines, size):
    """Yield lists of lines, of `size` bytes in all, in which each word follows the last as it does in these lines."""
    words, numbers = np.unique(" ".join(lines).split(), return_inverse=True)
    order = np.argsort(numbers, kind="stable")
    followers = np.roll(numbers, -1)[order]
    starts = np.searchsorted(numbers[order], np.arange(len(words) + 1))
    words = np.array(words.tolist(), object)
    rng = np.random.default_rng(2027)
    while size > 0:
        columns = [rng.choice(numbers, 50_000)]
        for _ in range(13):
            columns.append(followers[rng.integers(starts[columns[-1]], starts[columns[-1] + 1])])
        made = [" ".join(row) for row in words[np.column_stack(columns)].tolist()]
        size -= sum(map(len, made))
        yield made

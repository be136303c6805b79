"""Exact search beside faiss and NumPy. Every answer is checked against brute force."""

import faiss
import numpy as np
from common import header, images, row, seconds, show_blas, sift

import recallnet as rn

BATCH, SINGLES = 2048, 100


def peers(patterns):
    flat, dim = patterns.astype(np.float32), patterns.shape[1]
    recipes = {"faiss flat": "Flat", "faiss Panorama": f"PCA{dim},FlatL2Panorama8"}
    indexes = {name: faiss.index_factory(dim, recipe) for name, recipe in recipes.items()}
    if patterns.dtype == np.uint8:
        indexes["faiss 8-bit"] = faiss.IndexScalarQuantizer(dim, faiss.ScalarQuantizer.QT_8bit_direct)
    for name, index in indexes.items():
        index.train(flat)
        index.add(flat)
        yield name, lambda cues, index=index: index.search(cues, 1)
    halves = (flat * flat).sum(axis=1) / 2

    def product(cues):
        for start in range(0, len(cues), 256):
            scores = cues[start : start + 256] @ flat.T
            scores -= halves
            scores.argmax(axis=1)

    yield "NumPy", product


def times(search, cues):
    """Milliseconds for the batch, and for one cue."""
    one_by_one = seconds(lambda: [search(cues[i : i + 1]) for i in range(SINGLES)], 3)
    return 1e3 * seconds(lambda: search(cues), 3), 1e3 * one_by_one / SINGLES


def check(memory, patterns, cues):
    exact, squares = patterns.astype(np.float64), np.square(patterns, dtype=np.float64).sum(axis=1)
    expected = [
        (squares - 2 * part @ exact.T).argmin(axis=1) for part in np.array_split(cues.astype(float), 16)
    ]
    assert np.array_equal(memory.nearest("x", cues)[0][:, 0], np.concatenate(expected))


def cases():
    rng = np.random.default_rng(0)
    for name in "mnist", "fashion-mnist":
        yield name, *images(name)
    yield "fashion-mnist, float32", *(part / np.float32(255) for part in images("fashion-mnist"))
    yield "SIFT, float32", *sift()
    yield "random bytes", *(rng.integers(0, 256, (n, 784), np.uint8) for n in (60_000, BATCH))
    yield "random float32", *(rng.standard_normal((n, 784), np.float32) for n in (60_000, BATCH))


def main():
    show_blas()
    header("Data", "Batch, ms", "Fastest peer", "Ratio", "One cue, ms", "Fastest peer", "Ratio")
    for name, patterns, cues in cases():
        patterns, cues = patterns.reshape(len(patterns), -1), cues.reshape(len(cues), -1)[:BATCH]
        memory = rn.Memory()
        memory.learn_many({"x": patterns})
        check(memory, patterns, cues)
        ours = times(lambda cues, memory=memory: memory.nearest("x", cues), cues)
        theirs = {peer: times(search, cues.astype(np.float32)) for peer, search in peers(patterns)}
        cells = []
        for i in 0, 1:
            time, peer = min((pair[i], peer) for peer, pair in theirs.items())
            cells += [ours[i], f"{time:.3g} ({peer})", f"{time / ours[i]:.1f}"]
        row(name, *cells)


if __name__ == "__main__":
    main()

"""The tools that users would otherwise reach for, each set up at its best."""

import io
import os

import apsw
import av
import cv2
import faiss
import lancedb
import numpy as np
import pyarrow as pa
import spoil_media
import sqlite_vec
from hopfieldnetwork import HopfieldNetwork
from PIL import Image, ImageOps


def searches(patterns):
    """Exact searches of float32 cues for the `k` nearest, by name."""
    flat, dim = patterns.astype(np.float32), patterns.shape[1]
    recipes = {"faiss flat": "Flat"} | ({"faiss Panorama": f"PCA{dim},FlatL2Panorama8"} if len(flat) > dim else {})
    indexes = {name: faiss.index_factory(dim, recipe) for name, recipe in recipes.items()}
    if patterns.dtype in (np.uint8, bool):
        indexes["faiss 8-bit"] = faiss.IndexScalarQuantizer(dim, faiss.ScalarQuantizer.QT_8bit_direct)
    for index in indexes.values():
        index.train(flat)
        index.add(flat)
    halves = (flat * flat).sum(axis=1) / 2

    def product(cues, k):
        for start in range(0, len(cues), 256):
            scores = cues[start : start + 256] @ flat.T
            scores -= halves
            scores.argmax(axis=1) if k == 1 else scores.argpartition(-k, axis=1)

    found = {name: index.search for name, index in indexes.items()} | {"NumPy": product}
    if patterns.dtype == bool:
        (bits := faiss.IndexBinaryFlat(dim)).add(np.packbits(patterns, axis=1))
        found["faiss binary"] = lambda cues, k: bits.search(np.packbits(cues > 0, axis=1), k)
    return found


# The peer finds its keypoints on a copy that is at most this long. That is quick, and enough for these cues.
SIDE = 560


class RootSift:
    """OpenCV's keypoints, matched by faiss and checked by RANSAC; then mirrored; then by thumbnail."""

    def __init__(self):
        self.sift, self.index, self.places, self.owners, self.thumbnails = (
            cv2.SIFT_create(500),
            faiss.IndexFlatL2(128),
            [],
            [],
            [],
        )

    def features(self, picture):
        points, descriptors = self.sift.detectAndCompute(np.asarray(picture.convert("L")), None)
        descriptors = np.zeros((0, 128), np.float32) if descriptors is None else descriptors
        return np.array([p.pt for p in points]), np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True))

    def thumbnail(self, picture):
        values = np.asarray(picture.convert("RGB").resize((32, 32)), np.float32).ravel()
        return (values - values.mean()) / (values.std() * np.sqrt(values.size) + 1e-9)

    def open(self, path):
        """At a size for which a JPEG need not be decoded whole."""
        picture = Image.open(path)
        picture.thumbnail((SIDE, SIDE), reducing_gap=1)
        return picture

    def learn(self, path):
        picture = self.open(path)
        places, descriptors = self.features(picture)
        self.index.add(descriptors)
        self.places += list(places)
        self.owners += [len(self.thumbnails)] * len(places)
        self.thumbnails.append(self.thumbnail(picture))

    def recall(self, picture):
        for view in picture, ImageOps.mirror(picture):
            places, descriptors = self.features(view)
            if not len(descriptors):
                continue
            distances, ids = self.index.search(descriptors, 2)
            good = np.flatnonzero(distances[:, 0] < 0.64 * distances[:, 1])
            if len(good) >= 9:
                owners = np.array([self.owners[i] for i in ids[good, 0]])
                good = good[owners == (owner := np.bincount(owners).argmax())]
                targets = np.array([self.places[i] for i in ids[good, 0]])
                if len(good) >= 9 and (inliers := cv2.estimateAffinePartial2D(places[good], targets)[1].sum()) >= 9:
                    return owner, inliers
        likeness = np.array(self.thumbnails) @ self.thumbnail(picture)
        return likeness.argmax(), likeness.max()


class InvertedSift(RootSift):
    """The same keypoints in faiss's IVF-PQ, with 4-bit codes that are scanned by SIMD. RANSAC checks the best few."""

    def __init__(self, paths):
        super().__init__()
        found = [self.features(self.open(path)) for path in paths]
        self.places = np.concatenate([places for places, _ in found if len(places)])
        self.owners = np.repeat(np.arange(len(found)), [len(places) for places, _ in found])
        descriptors = np.concatenate([descriptors for _, descriptors in found])
        self.index = faiss.index_factory(128, "IVF4096_HNSW32,PQ32x4fs")
        self.index.train(descriptors[:: max(1, len(descriptors) // 160_000)])
        self.index.add(descriptors)

    def recall(self, picture, nprobe, zoom):
        """The best picture and its inliers. A small crop has few keypoints, unless it is enlarged by `zoom` first."""
        places, descriptors = self.features(picture if zoom == 1 else spoil_media.scaled(picture, zoom))
        if not len(descriptors):
            return None, 0
        self.index.nprobe = nprobe
        ids = self.index.search(descriptors, 2)[1]
        rows, columns = np.nonzero(ids >= 0)
        ids = ids[rows, columns]
        owners, votes = np.unique(self.owners[ids], return_counts=True)
        best = None, 0
        for owner in owners[np.argsort(-votes)[:3]]:
            pairs = self.owners[ids] == owner
            if pairs.sum() > max(best[1], 2):
                inliers = cv2.estimateAffinePartial2D(places[rows[pairs]], self.places[ids[pairs]])[1].ravel() > 0
                count = len(np.unique(self.places[ids[pairs]][inliers], axis=0))
                best = max(best, (owner, count), key=lambda pair: pair[1])
        return best


class LogMel:
    """Sliding correlation of log spectrograms with a raised floor."""

    def __init__(self, clips):
        self.tape = np.concatenate(parts := [np.pad(self.frames(x), [(8, 8), (0, 0)]) for x in clips])
        self.owners = np.repeat(range(len(parts)), list(map(len, parts)))
        self.sums = np.cumsum([self.tape.sum(axis=1), np.square(self.tape).sum(axis=1)], axis=1, dtype=float)

    @staticmethod
    def frames(samples):
        power = abs(np.fft.rfft(np.lib.stride_tricks.sliding_window_view(samples, 256)[::80] * np.hanning(256))) ** 2
        bands = np.add.reduceat(power, np.unique(np.geomspace(2, 120, 40).astype(int)), axis=1)
        return np.log1p(bands / (1e-3 * bands.max())).astype(np.float32)

    def recall(self, cue):
        if isinstance(cue, bytes):
            frames = list(av.open(io.BytesIO(cue)).decode(audio=0))
            cue = np.concatenate([frame.to_ndarray()[0] for frame in frames]), frames[0].sample_rate
        window = self.frames(spoil_media.resampled(cue[0].astype(float), 8000 / cue[1]))
        window, n = window - window.mean(), len(window)
        products = window @ self.tape.T
        dots = sum(products[f, f + 1 : len(self.tape) - n + f + 1] for f in range(n))
        sums, squares = self.sums[:, n:] - self.sums[:, :-n]
        scores = dots / np.sqrt(squares - sums**2 / window.size + 1e-6) / np.linalg.norm(window)
        return self.owners[scores.argmax() + n // 2], scores.max()


def open_sqlite_vec(folder):
    connection = apsw.Connection(str(folder / "store.db"))
    connection.enable_load_extension(True)
    connection.load_extension(sqlite_vec.loadable_path())
    connection.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").fetchall()
    return connection


def with_sqlite_vec(folder):
    connection = open_sqlite_vec(folder)
    connection.execute("CREATE VIRTUAL TABLE items USING vec0(image int8[784])")

    def learn(rows):
        with connection:
            connection.executemany("INSERT INTO items(image) VALUES (vec_int8(?))", ((r.data,) for r in rows))

    return learn


def with_lancedb(folder):
    """LanceDB does not flush what it writes, so each new file and its folder are flushed for it."""
    table = lancedb.connect(folder).create_table("items", schema=pa.schema({"image": pa.list_(pa.uint8(), 784)}))
    flushed = set()

    def learn(rows):
        table.add(pa.table({"image": pa.FixedSizeListArray.from_arrays(rows.reshape(-1), 784)}))
        for place, _, names in os.walk(folder):
            new = {f"{place}/{name}" for name in names} - flushed
            flushed.update(new)
            for path in [*new, place] if new else []:
                os.fsync(handle := os.open(path, os.O_RDONLY))
                os.close(handle)

    return learn


def with_hopfieldnetwork(patterns):
    peer = HopfieldNetwork(N=patterns.shape[1])
    for pattern in patterns:
        peer.train_pattern(pattern)

    def recall(cue):
        peer.set_initial_neurons_state(cue.copy())
        peer.update_neurons(0, "async", run_max=True)

    return recall


def with_numpy(patterns, beta):
    """The modern net's update in float32, for as many sweeps as ours made, and one to see that it has ended."""
    flat = patterns.reshape(len(patterns), -1).astype(np.float32)
    squares = flat * flat
    halves = squares.sum(axis=1) / 2

    def update(states, known=None):
        scores = states @ flat.T
        scores -= halves if known is None else known @ squares.T / 2
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(np.maximum(scores * np.float32(beta), -60, out=scores), out=scores)
        return scores @ flat / scores.sum(axis=1, keepdims=True)

    def recall(cues, sweeps):
        states = cues.reshape(-1, flat.shape[1]).astype(np.float32)
        if (unknown := np.isnan(states)).any():
            states = np.where(unknown, update(np.nan_to_num(states), (~unknown).astype(np.float32)), states)
        for _ in range(sweeps + 1):
            states = update(states)
        return states

    return recall

"""The inputs of the speed table. But for MNIST and Fashion-MNIST, nothing was tuned on any of them."""

import subprocess
import wave
from functools import cache
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pooch
from common import DATA, images
from PIL import Image

UNSEEN = 2048


def photo_patches(count, folder="train", side=28, seed=0):
    """Grey patches of BSDS500, each from another place, a photograph's at a time."""
    paths, rng = sorted((DATA / "bsds500" / folder).glob("*.jpg")), np.random.default_rng(seed)
    for i, path in enumerate(paths):
        windows = np.lib.stride_tricks.sliding_window_view(np.asarray(Image.open(path).convert("L")), (side, side))
        places = rng.choice(windows.shape[0] * windows.shape[1], len(range(i, count, len(paths))), replace=False)
        yield windows[np.unravel_index(places, windows.shape[:2])]


def samples_of(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768


def bible_lines():
    """The King James Bible, from the `bible` command of Debian's bible-kjv, in shuffled lines."""
    book = subprocess.check_output(["bible", "-l80", "gen1:1-rev22:21"], text=True)
    lines = dict.fromkeys(line for raw in book.splitlines() if len(line := raw.strip().lstrip("0123456789 ")) >= 40)
    return np.random.default_rng(2027).permutation(list(lines)).tolist()


def _sentences():
    """Embeddings of those lines by all-MiniLM-L6-v2, which is downloaded."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    model, words = (hf_hub_download("Xenova/all-MiniLM-L6-v2", name) for name in ("onnx/model.onnx", "tokenizer.json"))
    session, tokenizer, lines, parts = (
        onnxruntime.InferenceSession(model),
        Tokenizer.from_file(words).compile(),
        bible_lines(),
        [],
    )
    for first in range(0, 30_000 + UNSEEN, 128):
        tokens = tokenizer.encode_batch(lines[first : first + 128])
        ids = np.array(list(zip_longest(*(t.ids for t in tokens), fillvalue=0))).T
        ids = ids[:, ids.any(axis=0)]  # The padding token is 0.
        mask = (ids > 0).astype(np.int64)
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        parts.append((states * mask[:, :, None]).sum(axis=1).astype(np.float32))
    vectors = np.concatenate(parts)[: 30_000 + UNSEEN]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _photo_sift():
    """OpenCV's SIFT descriptors of BSDS500. The last are from the other photographs."""
    import cv2

    def describe(folder, count):
        paths, sift = sorted((DATA / "bsds500" / folder).glob("*.jpg")), cv2.SIFT_create()
        vectors = np.concatenate([sift.detectAndCompute(cv2.imread(str(path), 0), None)[1] for path in paths])
        return np.random.default_rng(0).permutation(vectors)[:count]

    return np.concatenate([describe("train", 100_000), describe("val", UNSEEN)])


def _kept(make):
    if not (path := Path(pooch.os_cache("recallnet")) / f"benchmark{make.__name__}.npy").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, make())
    return np.load(path)


@cache
def patterns(name):
    """Flat rows to learn, and UNSEEN more."""
    rng = np.random.default_rng(0)
    if name in ("mnist", "fashion-mnist"):
        stored, unseen = images(name)
        rows = np.concatenate([stored, unseen[:UNSEEN]])
    elif name == "patches":
        parts = (np.concatenate(list(photo_patches(*some))) for some in ((60_000, "train"), (UNSEEN, "val")))
        rows = np.concatenate([rng.permutation(part) for part in parts])
    elif name == "siftsmall":
        rows = rng.permutation(np.fromfile(DATA / "siftsmall" / "siftsmall_base.fvecs", "<f4").reshape(-1, 129)[:, 1:])
    elif name == "noise":
        rows = rng.standard_normal((60_000 + UNSEEN, 784), np.float32)
    else:
        rows = _kept({"sentences": _sentences, "sift": _photo_sift}[name])
    return np.split(rows.reshape(len(rows), -1), [-UNSEEN])


def noisy_spins(units, count, batch):
    """Random patterns, and cues with a tenth of their units flipped."""
    rng = np.random.default_rng(0)
    spins = rng.choice(np.int8([-1, 1]), (count, units))
    return spins, spins[np.arange(batch) % count] * rng.choice(np.int8([-1, 1]), (batch, units), p=(0.1, 0.9))


def graph(nodes, degree):
    """Rows of `i, j, weight`, with nodes from 1."""
    rng = np.random.default_rng(nodes)
    ends = np.unique(np.sort(rng.integers(1, nodes + 1, (nodes * degree // 2, 2))), axis=0)
    ends = ends[ends[:, 0] != ends[:, 1]]
    return np.column_stack([ends, rng.integers(1, 6, len(ends))])

"""Large archives: 100,000 pictures, 100 hours of sound and 250 MB of text.

Real items are hidden among generated ones, which `mosaics.py` and `fillers.py` describe. The cues are made from real
items on which nothing was tuned. The stores take about 15 GB, and half an hour to build. Name a folder in
`RECALLNET_SCRATCH` to keep them from one run to the next.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

import figures
import fillers
import mosaics
import numpy as np
import spoil_media
from common import DATA, once, percent, seconds, timed
from inputs import bible_lines, samples_of
from picture_families import scratch
from PIL import Image

import recallnet as rn
from recallnet.media.text.folding import fold

SIZES = 1000, 10_000, 100_000
SHARES = 0.6, 0.3
CUES = 300  # For each cell: three crops of each photograph.
HOURS = 100
TEXT_BYTES = 250_000_000

# The command, which then prints the most RAM that it has held.
COMMAND = """
import sys
from recallnet.cli import program
status = program()
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
sys.exit(status)
"""


def command(*words):
    """The seconds and the megabytes of one `recallnet` command, from a cold start."""
    arguments = [sys.executable, "-c", COMMAND, *map(str, words)]
    spent, done = timed(lambda: subprocess.run(arguments, capture_output=True, text=True, check=False))
    if done.returncode > 1:
        raise RuntimeError(done.stderr)
    return spent, int(done.stdout.split()[-1]) * 1024 / 1e6


def cold(store, cues):
    """The median seconds and the most megabytes of `recallnet recall`. The store lies in the system's cache."""
    runs = [command("recall", store, *cue) for cue in cues[:1] + cues][1:]
    return statistics.median(spent for spent, _ in runs), max(size for _, size in runs)


def photographs(folder):
    return sorted((DATA / "bsds500" / folder).glob("*.jpg"))


def learn_pictures(count):
    """A new store of the 100 validation photographs and `count` mosaics, and the command's time and RAM."""
    store = scratch() / f"pictures-{count}.mem"
    store.unlink(missing_ok=True)
    return store, command("learn", "--in-place", store, DATA / "bsds500" / "val", *mosaics.folders(count))


def pictures(count):
    store = scratch() / f"pictures-{count}.mem"
    return store if store.exists() else learn_pictures(count)[0]


def crops(share, paths):
    rng = np.random.default_rng(2027)
    return [spoil_media.crop(Image.open(paths[place % len(paths)]), share, rng) for place in range(CUES)]


def learning():
    from peers import RootSift

    peer = RootSift()
    sample = sorted(mosaics.folders(1000)[0].iterdir())
    theirs = once(lambda: [peer.learn(path) for path in sample]) / len(sample)
    yield "Pictures", "Learning, ms each", "RootSIFT, ms", "Peak RAM, MB", "Store, KB each"
    for count in SIZES:
        store, (spent, peak) = learn_pictures(count)
        total = count + len(photographs("val"))
        yield f"{count:,}", 1e3 * spent / total, 1e3 * theirs, peak, store.stat().st_size / 1e3 / total


def recall_crops(memory, share):
    """The shares of stored and of unseen crops that are accepted, and the ms for one of the first."""
    stored = crops(share, photographs("val"))
    memory.recall(stored[-1])
    spent, answers = timed(lambda: [memory.recall(cue).trigger for cue in stored])
    right = np.mean([answer == place % 100 for place, answer in enumerate(answers)])
    wrong = np.mean([bool(memory.recall(cue)) for cue in crops(share, photographs("train")[100:])])
    return percent(right), percent(wrong), 1e3 * spent / CUES


def recall():
    files = [scratch() / f"crop-{place}.jpg" for place in range(9)]
    for path, cue in zip(files, crops(0.6, photographs("val")), strict=False):
        cue.save(path, quality=90)
    yield "Pictures", "Command, s", "MB", "Crop to 60%: accepted", "Unseen", "ms", "To 30%: accepted", "Unseen", "ms"
    for count in SIZES:
        store = pictures(count)
        with rn.Memory(store) as memory:
            warm = [cell for share in SHARES for cell in recall_crops(memory, share)]
        yield f"{count:,}", *cold(store, [[path] for path in files]), *warm


def peer_on_crops(peer, share, nprobe, zoom):
    """As `recall_crops`. It gets the threshold that lets 1% of the unseen crops through."""
    stored = crops(share, photographs("val"))
    spent, answers = timed(lambda: [peer.recall(cue, nprobe, zoom) for cue in stored])
    unseen = [peer.recall(cue, nprobe, zoom)[1] for cue in crops(share, photographs("train")[100:])]
    threshold = np.quantile(unseen, 0.99)
    right = np.mean([best == place % 100 and score > threshold for place, (best, score) in enumerate(answers)])
    return percent(right), percent(np.mean(unseen > threshold)), 1e3 * spent / CUES


def beside_faiss():
    from peers import InvertedSift

    count = 10_000
    paths = [path for folder in mosaics.folders(count) for path in sorted(folder.iterdir())]
    peer = InvertedSift(photographs("val") + paths)
    yield f"{count:,} pictures", "Crop to 60%: accepted", "Unseen", "ms", "To 30%: accepted", "Unseen", "ms"
    with rn.Memory(pictures(count)) as memory:
        yield "recallnet", *(cell for share in SHARES for cell in recall_crops(memory, share))
    for nprobe, zoom in (1, 1), (8, 1), (32, 1), (8, 2):
        title = f"RootSIFT, `nprobe` {nprobe}" + (", cue doubled" if zoom > 1 else "")
        yield title, *(cell for share in SHARES for cell in peer_on_crops(peer, share, nprobe, zoom))


def walk_with_stat(folders):
    for folder in folders:
        for place, _, names in os.walk(folder):
            for name in names:
                os.stat(f"{place}/{name}")  # noqa: PTH116 - the peer at its best.


def rescan():
    yield "Unchanged files", "`rescan`, s", "A walk with `stat`, s"
    for count in SIZES:
        folders = [DATA / "bsds500" / "val", *mosaics.folders(count)]
        with rn.Memory(pictures(count)) as memory:
            yield f"{count:,}", seconds(memory.rescan), seconds(lambda folders=folders: walk_with_stat(folders))


def duplicates():
    yield "Pictures", "`duplicates`, s", "ms each", "Groups"
    for count in SIZES[:2]:
        with rn.Memory(pictures(count)) as memory:
            spent, groups = timed(memory.duplicates)
            yield f"{count:,}", spent, 1e3 * spent / len(memory), len(groups)


def rows(memory, net, kinds, seen, unseen, is_right=lambda cue, found: False):
    """A row for each kind of damage. `is_right` says whether an answer that was not expected is right all the same."""
    rng = np.random.default_rng(2027)
    for name, spoil in kinds.items():
        cues = [spoil(original, rng) for original in seen.values()]
        memory.recall({net: cues[0]})
        spent, answers = timed(lambda cues=cues: [memory.recall({net: cue}) for cue in cues])
        right = [
            bool(found) and (found.trigger == trigger or is_right(cue, found))
            for cue, trigger, found in zip(cues, seen, answers, strict=True)
        ]
        strangers = [spoil(original, rng) for original in unseen]
        wrong = [bool(found := memory.recall({net: cue})) and not is_right(cue, found) for cue in strangers]
        yield name, percent(np.mean(right)), percent(np.mean(wrong)), 1e3 * spent / len(cues)


def spoken_digits():
    """The clips in the order of `media.py`, which stores the first 1,600, and which are by speakers not tuned on."""
    paths = np.random.default_rng(2027).permutation(sorted((DATA / "fsdd").glob("*.wav"))).tolist()
    return paths, [place for place, path in enumerate(paths) if path.stem.split("_")[1] not in ("george", "lucas")]


def sound_store():
    store = scratch() / "sound.mem"
    if not store.exists():
        with rn.Memory(store) as memory:
            memory.learn_many({"sound": spoken_digits()[0][:1600]})
            for data in fillers.hours_of_speech(HOURS):
                (path := scratch() / "hour.wav").write_bytes(data)
                memory.learn_files(path, in_place=True)
    return store


def sound():
    paths, fresh = spoken_digits()
    seen = {place: samples_of(paths[place]) for place in fresh[:200]}
    unseen = [samples_of(paths[place]) for place in fresh if place >= 1600]
    kinds = {name: lambda x, rng, spoil=spoil: spoil(x, 8000, rng) for name, spoil in spoil_media.SOUND.items()}
    store = sound_store()
    yield f"Spoken digits among {HOURS} hours", "Accepted", "Unseen", "ms"
    with rn.Memory(store) as memory:
        yield from rows(memory, "sound", kinds, seen, unseen)
    files = [scratch() / f"cue-{place}.wav" for place in range(5)]
    for path, samples in zip(files, seen.values(), strict=False):
        path.write_bytes(rn.Sound(spoil_media.noisy(samples, 10, np.random.default_rng(0)), 8000).wav())
    yield from command_row(store, [[path] for path in files])


def text_store():
    store = scratch() / "text.mem"
    if not store.exists():
        lines = bible_lines()
        with rn.Memory(store) as memory:
            memory.learn_many({"line": lines[:10_000]})
            for made in fillers.lines_like(lines[11_000:], TEXT_BYTES):
                memory.learn_many({"line": made})
    return store


def text():
    lines = bible_lines()
    store = text_store()
    seen = dict(enumerate(lines[:500]))
    yield f"Lines among {TEXT_BYTES // 10**6} MB", "Accepted", "Unseen", "ms"
    with rn.Memory(store) as memory:
        unseen = lines[10_000:10_500]
        yield from rows(
            memory, "line", spoil_media.TEXT, seen, unseen, lambda cue, found: fold(cue) in fold(found.item["line"])
        )
    rng = np.random.default_rng(0)
    yield from command_row(store, [["--text", spoil_media.typos(line, rng)] for line in lines[:3]])


def command_row(store: Path, cues):
    spent, peak = cold(store, cues)
    sizes = f"{peak:.0f} MB of RAM, and a store of {store.stat().st_size / 1e9:.1f} GB"
    yield f"the first row as a command: {sizes}", "", "", 1e3 * spent


PARTS = [learning, recall, beside_faiss, rescan, duplicates, sound, text]

if __name__ == "__main__":
    figures.run(PARTS, __doc__)

"""Growth with the number of items, a million under a RAM budget, and a cluster. Name parts to run only those."""

import contextlib
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import header, once, row, seconds
from inputs import graph, photo_patches

import recallnet as rn

KINDS = "none", "half", "specks", "shift", "mixture"


def unseen(count):
    return np.random.default_rng(0).permutation(np.concatenate(list(photo_patches(count, "val"))))


def growth():
    columns, strangers = [], unseen(1000)
    for count in 1000, 60_000, 600_000:  # The first loads the kernels.
        rows, path, figures = np.concatenate(list(photo_patches(count))), Path(f"{count}.mem"), {}
        chosen = np.random.default_rng(0).choice(count, 200)
        cues = rn.damage.spoil(rows[chosen], "half")
        times = []
        for _ in range(5):
            path.unlink(missing_ok=True)
            with rn.Memory(path) as memory:
                times.append(once(lambda m=memory, rows=rows: m.learn_many({"image": rows})))
        figures["Learn in bulk, ms"] = np.median(times)

        def open_and_recall(path=path, cue=cues[0]):
            with rn.Memory(path) as memory:
                memory.recall({"image": cue})

        figures["Open, and the first recall, ms"] = seconds(open_and_recall, 3)
        with rn.Memory(path) as memory:
            for title, work, repeats in (
                ("Recall one, ms", lambda m=memory, c=iter(cues): m.recall({"image": next(c)}), 40),  # noqa: B008
                ("Recall 200, ms", lambda m=memory, c=cues: m.recall_many({"image": c}), 3),
                ("Fire, ms", lambda m=memory, t=iter(chosen): m.fire(next(t)), 150),  # noqa: B008
                ("Learn one, ms", lambda m=memory, rows=rows: m.learn({"image": rows[-1]}), 500),
            ):
                figures[title] = seconds(work, repeats)
            figures = {title: 1e3 * value for title, value in figures.items()}
            for kind in KINDS:
                found = memory.recall_many(
                    {"image": rn.damage.spoil(np.concatenate([rows[chosen], strangers]), kind)}
                )
                right = np.mean(
                    [(f.best == t, f.trigger == t) for f, t in zip(found, chosen, strict=False)], axis=0
                )
                shares = *right, np.mean(list(map(bool, found[200:])))
                figures[f"Best, accepted, unseen: {kind}"] = ", ".join(
                    f"{100 * share:.1f}" for share in shares
                )
        columns.append(figures)
    header("Patches of 28 x 28", "60,000", "600,000", "Growth")
    for title, large in columns[2].items():
        row(title, columns[1][title], large, "" if isinstance(large, str) else large / columns[1][title])


def _million():
    kept = []
    with rn.Memory("million.mem", ram="64M") as memory:
        spent = 0.0
        for rows in photo_patches(1_000_000):
            spent += once(lambda rows=rows: memory.learn_many({"image": rows}))
            kept.append(rows[0].copy())
        cues, found = rn.damage.spoil(kept[:100], "half"), []
        row("Learn, s", spent)
        row("Verify, s", once(memory.verify))
        row("Recall one, s", once(lambda: memory.recall({"image": cues[0]})))
        row("Recall 100, s", once(lambda: found.extend(memory.recall_many({"image": cues}))))
        row(
            "Of those, best and accepted",
            np.sum([(f.best == 5000 * i, f.trigger == 5000 * i) for i, f in enumerate(found)], axis=0),
        )
        row("Nearest for 100, s", once(lambda: memory.nearest("image", cues)))
    row("The store, MB", Path("million.mem").stat().st_size / 1e6)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    row("Peak resident memory of the whole process, MB", int(peak.split()[1]) * 1024 / 1e6)


def million():
    header("A million patches, with ram='64M'", "Value")
    (child := multiprocessing.get_context("spawn").Process(target=_million)).start()
    child.join()


def cluster():
    from distributed import Client, LocalCluster

    rows, cues, columns = np.concatenate(list(photo_patches(400_000))), unseen(16_384), []
    damaged, model = rn.damage.spoil(rows[::1600], "half"), rn.Ising.from_graph(graph(10_000, 6))
    options = {
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    os.environ["RECALLNET_THREADS"] = "1"  # The client may not make up for a missing worker.
    for workers in 1, 2:
        with (
            LocalCluster(n_workers=workers, **options) as local,
            Client(local) as client,
            rn.ShardedMemory(f"on {workers}", client, shards=2) as memory,
        ):
            memory.learn_many({"image": rows})
            pool = client.get_executor(pure=False)
            works = {
                "nearest: 400,000 patches, 16,384 cues": lambda m=memory: m.nearest("image", cues),
                "recall: the same, 250 cues": lambda m=memory: m.recall_many({"image": damaged}),
                "anneal: 10,000 nodes, 256 chains, 4,000 sweeps": lambda p=pool: rn.anneal(
                    model, chains=256, sweeps=4000, executor=p
                ),
                "nearest: one cue": lambda m=memory: m.nearest("image", cues[0]),
            }
            columns.append({title: seconds(work, 3) for title, work in works.items()})
    header("One-thread workers", "One, s", "Two, s", "Ratio")
    for title, one in columns[0].items():
        row(title, one, columns[1][title], one / columns[1][title])


if __name__ == "__main__":
    for part in growth, million, cluster:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory(dir=".") as folder, contextlib.chdir(folder):
                part()

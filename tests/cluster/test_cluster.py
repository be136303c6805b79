import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

import made
import made_pictures
import numpy as np
import pytest
from answers import cases, same_answers
from distributed import Client, LocalCluster
from PIL import Image

import recallnet as rn
from recallnet.cluster import shard
from recallnet.cluster.manifest import Manifest

WORKER_BYTES = 3 * 2**30


@contextmanager
def cluster(workers=2):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": None,
        "silence_logs": 50,
    }
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=WORKER_BYTES,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            **options,
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with cluster() as client:
        yield client


def die_in(client, method, *, after=False):
    """Have the first worker killed when it next calls this method of a shard."""

    def arm():
        original = getattr(shard.Shard, method)

        def fatal(*arguments):
            if after:
                original(*arguments)
            os.kill(os.getpid(), signal.SIGKILL)

        setattr(shard.Shard, method, fatal)

    client.wait_for_workers(2)
    client.run(arm, workers=[victim := min(client.nthreads())])
    return victim


def own_disks(client, root):
    """Give each worker a current folder of its own."""
    for i, worker in enumerate(sorted(client.nthreads())):
        (root / str(i)).mkdir(exist_ok=True)
        client.run(os.chdir, str(root / str(i)), workers=[worker])


@pytest.mark.parametrize("case", cases())
def test_shards_give_the_answers_of_one_store(client, case):
    columns, cues = cases()[case]()
    with (
        rn.Memory() as one,
        rn.ShardedMemory("big", client, shards=3, ram="400K" if case == "images" else None) as many,
    ):
        assert many.nearest("x", cues)[0].shape == (len(cues), 0) and not many.recall({"x": cues[0]})
        for part in slice(1), slice(1, 2), slice(2, None):
            batch = {name: column[part] for name, column in columns.items()}
            assert np.array_equal(one.learn_many(batch), many.learn_many(batch))
        same_answers(one, many, cues)
        for memory in one, many:
            memory.forget(range(0, 300, 7))
            assert memory.learn({"note": "no pattern"}) == len(columns["x"])
        same_answers(one, many, cues)
    with rn.ShardedMemory("big", client) as again, rn.Memory() as empty:
        assert (len(again), again.verify(), 7 in again, 8 in again) == (
            len(columns["x"]) - 42,
            len(again),
            False,
            True,
        )
        assert np.array_equal(again.fire_many([9, 1, 9])["x"], columns["x"][[9, 1, 9]]) and list(again)[:2] == [1, 2]
        assert again.counts()["note"] == 1 and again.fire_many([]).keys() == again.nets.keys() != empty.nets.keys()


def test_files_text_and_bad_input(client, photos):
    lines = ["a dog asleep by the stove", "cat"]
    with rn.ShardedMemory("big", client, shards=2) as memory:
        memory.learn_many(
            [*({"photo": photo, "kind": "wild"} for photo in photos[:5]), *({"kind": line} for line in lines)]
        )
        Image.open(photos[3]).crop((40, 40, 300, 300)).save("crop.png")
        assert memory.recall(Path("crop.png")).item["photo"].data == photos[3].read_bytes()
        cues = (
            photos[5],
            photos[2],
            "cat",
            "a dog aslep by the stove",
            {"kind": "wild", "photo": Path("crop.png")},
        )
        assert [memory.recall(cue).trigger for cue in cues] == [None, 2, 6, 5, 3]
        memory.learn({"n": 1})
        with pytest.raises(ValueError, match="cannot keep"):  # Though the next shard has never seen the net.
            memory.learn({"n": 0.5})
        with pytest.raises(KeyError, match="no trigger 99"):
            memory.forget([0, 99])
        assert len(memory) == 8
    with pytest.raises(ValueError, match="has 2 shards"):
        rn.ShardedMemory("big", client, shards=4)
    with pytest.raises(FileNotFoundError, match="pass shards="):
        rn.ShardedMemory("other", client)


def test_folders_on_shards_give_the_answers_of_one_store(client, photos, clips, run):
    Path("home").mkdir()
    for number in range(4):
        made_pictures.ticket(number).save(f"home/ticket {number}.png")
    for source, name in (photos[0], "a.jpg"), (photos[0], "again.jpg"), (photos[1], "b.jpg"), (clips[0], "b.wav"):
        shutil.copy(source, f"home/{name}")
    Image.open(photos[1]).resize((240, 160)).save("home/small.jpg")
    cues = [made_pictures.ticket(9), made_pictures.ticket(2).reduce(2), Image.open(photos[1]).crop((9, 9, 300, 300))]
    cues += [made.samples_of(clips[0])[900:], "a caption that comes latre"]

    def answers(memory):
        report = memory.learn_files("home", in_place=True)
        Path("home/a.txt").write_text("A caption that comes later")
        again = memory.learn_files("home")
        Path("home/a.txt").unlink()
        memory.link(1, {"stars": 5})
        with pytest.raises(ValueError, match="already fills"):
            memory.link(1, {"stars": 4})
        found = [(one.matches, one.confidence, one.relation, one.fit) for one in map(memory.recall, cues)]
        return report, again, found, memory.duplicates(), memory.fire(0)["photo"].paths, memory.in_place()

    with rn.ShardedMemory("big", client, shards=3) as memory:
        sharded = answers(memory)
        assert sharded == answers(rn.Memory())
        assert ([found[0][:1] for found in sharded[2]], sharded[3]) == ([(), (5,), (1,), (1,), (0,)], [[0], [1, 2]])
    scheduler = "--scheduler", client.scheduler.address
    assert run("backup", "big", "copy", *scheduler)[0] == 0
    shutil.rmtree("big")
    assert run("learn", "copy", photos[2], "--json", *scheduler)[1]["triggers"] == [7]
    assert run("recall", "copy", photos[1], "--json", *scheduler)[1]["results"][0]["item"]["stars"] == 5
    assert "needs --scheduler" in run("duplicates", "copy")[2]


def test_columns_keep_their_names_and_a_lost_file_yields_to_its_copy(client, photos):
    with rn.ShardedMemory("big", client, shards=2) as memory:
        memory.learn_files(shutil.copy(photos[0], "a.jpg"), in_place=True)
        shutil.copy(photos[1], "a.jpg")
        memory.learn_files("a.jpg", in_place=True)
        memory.learn({"photo": photos[0], "point": [1, 2]})
        memory.name_columns("point", ["x", "y"])
        memory.learn({"point": [3, 4]})
        assert (memory.nets["point"].columns, memory.recall(photos[0]).matches) == (("x", "y"), (2, 0))


def test_a_link_is_made_once_though_its_worker_dies_after_it(client):
    with rn.ShardedMemory("big", client, shards=2) as memory:
        memory.learn_many({"x": [0, 1]})
        die_in(client, "link", after=True)
        for trigger in 0, 1:
            memory.link(trigger, {"y": trigger})
        assert memory.fire_many([0, 1])["y"].tolist() == [0, 1]
    client.wait_for_workers(2)


def test_two_clients_learn_at_once(client):
    rn.ShardedMemory("big", client, shards=2).close()

    def learn(first):
        memory = rn.ShardedMemory("big", client)
        return {memory.learn({"n": n}): n for n in range(first, first + 8)}

    with ThreadPoolExecutor() as pool:
        a, b = pool.map(learn, (0, 100))
    assert rn.ShardedMemory("big", client).fire_many([*a, *b])["n"].tolist() == [*a.values(), *b.values()]


@pytest.mark.parametrize("theirs", [[{"n": 5}], [{"n": 7}], [{"n": 7}, {"n": 8}, {"n": 9}]])
def test_a_client_whose_lease_has_run_out_takes_no_others_trigger(client, monkeypatch, theirs):
    def late_write(calls):
        monkeypatch.setattr(stopped._shards, "write", write)
        acknowledged.update(zip(other.learn_many(theirs).tolist(), theirs, strict=True))
        write(calls)

    stopped, other = (rn.ShardedMemory("big", client, shards=2) for _ in range(2))
    acknowledged, write = {stopped.learn({"n": 0}): {"n": 0}}, stopped._shards.write
    monkeypatch.setattr(stopped._shards._workers, "writing", nullcontext)
    monkeypatch.setattr(stopped._shards, "write", late_write)
    with pytest.raises(rn.StoreError, match="another client"):
        stopped.learn_many({"n": [5, 6]})
    assert {trigger: other.fire(trigger) for trigger in other} == acknowledged
    assert stopped.learn({"n": 5}) not in acknowledged


def test_the_manifest_and_its_folder_are_flushed(client, monkeypatch):
    flushed = set()
    with rn.ShardedMemory("big", client, shards=1) as memory:
        monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
        memory.learn({"n": 1})
    assert {Path(name).stat().st_ino for name in ("big", "big/manifest.json")} <= flushed


def test_a_worker_budgets_half_of_its_own_limit(client):
    with rn.ShardedMemory("big", client, shards=2) as memory:
        len(memory)
        totals = client.run(lambda name=memory._shards._manifest.id: shard._budgets[name].total)
    assert max(totals.values()) <= WORKER_BYTES // 2


def test_a_batch_that_fails_is_taken_back_and_a_copy_is_its_own(client, monkeypatch):
    def interrupt(*_, **__):
        monkeypatch.setattr(Manifest, "write", write)
        raise KeyboardInterrupt

    with rn.ShardedMemory("big", client, shards=2) as memory:
        memory.learn_many({"n": np.arange(10)})
        write = Manifest.write
        monkeypatch.setattr(Manifest, "write", interrupt)
        with pytest.raises(KeyboardInterrupt):
            memory.learn_many({"n": np.arange(5)})
        assert list(memory) == list(range(10)) and memory.learn({"n": 1}) == 15
    shutil.copytree("big", "copy")
    with rn.ShardedMemory("copy", client) as copy, rn.ShardedMemory("big", client) as memory:
        copy.forget(3)
        assert (3 in copy, 3 in memory) == (False, True)


def test_a_missing_or_old_shard_is_an_error_and_is_never_made(client):
    with rn.ShardedMemory("big", client, shards=2) as memory:
        memory.learn_many({"n": np.arange(10)})
    shutil.copy(file := next(Path("big").glob("*-1.mem")), "old")
    with rn.ShardedMemory("big", client) as memory:
        memory.learn_many({"n": np.arange(10)})
    file.unlink()
    with pytest.raises(rn.StoreError, match="no worker can reach 1 of the 2 shards"):
        rn.ShardedMemory("big", client, shards=2)
    assert not file.exists()
    shutil.copy("old", file)
    with pytest.raises(rn.StoreError, match="old copy"), rn.ShardedMemory("big", client) as memory:
        len(memory)


def test_a_worker_killed_in_mid_query_or_mid_learn_changes_nothing(client):
    columns, cues = cases()["images"]()
    with rn.Memory() as one, rn.ShardedMemory("big", client, shards=4) as many:
        victim = die_in(client, "learn", after=True)
        assert np.array_equal(one.learn_many(columns), many.learn_many(columns))
        assert victim not in client.nthreads() and len(many) == len(one)
    with rn.Memory() as one, (client.wait_for_workers(2), rn.ShardedMemory("big", client))[1] as many:
        one.learn_many(columns)
        victim = die_in(client, "patterns")
        same_answers(one, many, cues)
        assert victim not in client.nthreads()


def test_a_worker_lost_with_its_disk_is_an_error_until_the_disk_is_back(client, tmp_path):
    client.wait_for_workers(2)
    own_disks(client, tmp_path)
    with rn.ShardedMemory("big", client, shards=4, folder="shards") as memory:
        memory.learn_many({"x": np.eye(40)})
        assert [len(list(tmp_path.glob(f"{i}/shards/*.mem"))) for i in (0, 1)] == [2, 2]
        die_in(client, "patterns")
        with pytest.raises(rn.StoreError, match="no worker can reach 2 of the 4"):
            memory.nearest("x", np.eye(40))
        with pytest.raises(rn.StoreError, match="no worker can reach"):
            memory.learn({"x": np.ones(40)})
        client.wait_for_workers(2)
        new = next(worker for worker, folder in client.run(os.getcwd).items() if folder != str(tmp_path / "1"))
        client.run(os.chdir, str(tmp_path / "0"), workers=[new])
        assert memory.nearest("x", np.eye(40))[0][:, 0].tolist() == list(range(40)) and len(memory) == 40


def test_annealing_and_comparing_on_a_cluster(client, run, sample, rng):
    client.wait_for_workers(2)
    edges = np.column_stack([rng.integers(1, 300, (1500, 2)), rng.normal(size=1500)])
    model, options = rn.Ising.from_graph(edges), {"chains": 150, "sweeps": 300, "seed": 3, "clamp": {5: 1}}
    with ThreadPoolExecutor(3) as pool:
        here, *spread = (rn.anneal(model, executor=e, **options) for e in (None, pool, client.get_executor(pure=False)))
    assert all(np.array_equal(here.states, other.states) for other in spread)
    hurried = rn.anneal(model, time_limit=0.5, executor=client.get_executor(pure=False))
    assert (hurried.stopped, hurried.energy) == ("time limit", pytest.approx(model.energy(hurried.state)))

    np.savetxt("graph.txt", edges, ["%d", "%d", "%.3f"])
    there = "--scheduler", client.scheduler.address
    cuts = [run("anneal", "graph.txt", "--seed", 1, "--json", *more)[1]["state"] for more in ((), there)]
    tables = [
        run("compare", "--count", 20, "--models", "hebb", "trigger", "--json", *more)[1]["scores"]
        for more in ((), there)
    ]
    assert cuts[0] == cuts[1] and all(
        (a["recalled"], a["false_accepts"]) == (b["recalled"], b["false_accepts"]) for a, b in zip(*tables, strict=True)
    )

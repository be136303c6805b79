import re
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import recallnet as rn
from recallnet.cli.parser import build_parser


@pytest.fixture
def store(run, sample):
    np.savez("items.npz", image=sample.images[:200], label=sample.labels[:200])
    assert run("learn", "a.mem", "items.npz", "--json")[1]["learned"] == 200
    np.save("cue.npy", rn.damage.half(sample.images[5]))
    return "a.mem"


def test_recall_and_its_statuses(run, store, sample):
    status, out, _ = run("recall", store, "cue.npy", "--json", "--plot", "--out", "found")
    assert (status, out["results"][0]["trigger"], out["results"][0]["item"]["label"]) == (
        0,
        5,
        sample.labels[5],
    )
    assert np.array_equal(np.load("found/5-image.npy"), sample.images[5])
    assert Image.open("recallnet-recall.png").width > 500
    np.savetxt("cues.csv", [sample.images[9].ravel() / 255, sample.test_images[0].ravel()], delimiter=",")
    status, out, _ = run("recall", store, "cues.csv")
    assert status == 1
    assert re.fullmatch(r"cues.csv\[0\]: trigger 9,.*\ncues.csv\[1\]: never seen.*\n", out)


def test_the_other_commands_mirror_the_library(run, store, sample):
    assert run("fire", store, 3, "--json")[1]["items"][0]["item"]["image"] == sample.images[3].tolist()
    with rn.Memory(store) as memory:
        expected = memory.nearest("image", np.load("cue.npy"), 3, metric="cosine")[0][0].tolist()
    assert (
        run("nearest", store, "cue.npy", "-k", 3, "--metric", "cosine", "--json")[1]["results"][0]["triggers"]
        == expected
    )
    assert run("backup", store, "b.mem")[0] == 0
    assert run("forget", store, 0, 2, "--json")[1] == {"forgotten": [0, 2], "items": 198}
    assert [row["trigger"] for row in run("list", store, "--limit", 2, "--json")[1]["items"]] == [1, 3]
    assert run("info", store, "--json")[1]["nets"]["image"] == {
        "kind": "array",
        "dtype": "uint8",
        "shape": [28, 28],
        "items": 198,
    }
    assert run("verify", "b.mem", "--json")[1] == {"ok": True, "items": 200, "items_in_place": 0}
    assert run("export", "b.mem", "out")[0] == 0
    assert np.array_equal(np.load("out/image.npy"), sample.images[:200])
    assert len(run("daydream", store, "--count", 3, "--seed", 0, "--json")[1]["triggers"]) == 3
    assert Image.open("recallnet-daydream.gif").n_frames == 12


def test_files_of_different_nets_are_linked_row_by_row(run, data):
    files = sorted((data / "mnist").glob("t10k-*"))
    assert run("learn", "a.mem", *files, "--json")[1]["learned"] == 10_000
    assert run("fire", "a.mem", 0)[1] == "0: image: uint8 28x28, label: 7\n"
    status, _, err = run("learn", "a.mem", files[0], data / "mnist" / "train-labels-idx1-ubyte.gz")
    assert (status, "lengths" in err) == (2, True)


def test_a_single_pattern_and_csv_join_the_net_that_they_fit(run, store, sample):
    np.savetxt("more.csv", sample.images[300:302].reshape(2, -1), "%d", ",")
    assert run("learn", store, "cue.npy", "more.csv", "--json")[1]["triggers"] == [200, 201, 202]
    assert list(run("info", store, "--json")[1]["nets"]) == ["image", "label"]


def test_csv_columns_are_matched_by_name(run):
    for name, text in {"a": "x,y,label\n1,2,0\n", "b": "Label,Y,X\n1,4,3\n", "c": "x,z\n1,2\n"}.items():
        Path(f"{name}.csv").write_text(text)
    run("learn", "a.mem", "a.csv")
    run("learn", "a.mem", "b.csv")
    assert run("fire", "a.mem", 1, "--json")[1]["items"][0]["item"] == {"pattern": [3, 4], "label": 1}
    assert "differ in 'y'" in run("recall", "a.mem", "c.csv")[2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("info nowhere.mem", "no such store"),
        ("recall nowhere.mem cue.npy", "no such store"),
        ("learn nowhere.mem missing.npy", "missing.npy"),
        ("learn nowhere.mem nan.npy", "NaN"),
        ("learn items.npz cue.npy", "not a recallnet store"),
        ("fire a.mem 999", "no trigger 999"),
        ("forget a.mem 1 999", "no trigger 999"),
        ("fire a.mem 1 --strength 3", "strength"),
        ("recall a.mem nan.npy", "fits no net"),
        ("backup a.mem cue.npy", "already exists"),
        ("backup a.mem a.mem --force", "store itself"),
        ("export a.mem .", "empty folder"),
        ("nearest a.mem cue.npy -k 0", "below 1"),
        ("learn a.mem lying.idx", "cut short"),
        ("learn a.mem lying.npz", "cut short"),
        pytest.param(f"recall a.mem --with label={'[' * 100_000}", "is none", id="deep JSON"),
        ("info a.mem \x1b[2J", "\\x1b[2J"),
        ("reproduce --data .", "holds no train-images"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(run, store, words, cause):
    np.save("nan.npy", [[1, 2], [3, np.nan]])
    Path("lying.idx").write_bytes(struct.pack(">HBBII", 0, 8, 2, 2**17, 2**17 - 1))
    with zipfile.ZipFile("lying.npz", "w") as archive, archive.open("x.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(*words.split())
    assert (status, out, err.count("\n"), cause in err) == (2, "", 1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_header_that_lies_takes_no_memory(run):
    Path("lying.idx").write_bytes(struct.pack(">HBBII", 0, 8, 2, 2**15, 2**15))
    tracemalloc.start()
    status, _, err = run("learn", "a.mem", "lying.idx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (status, "cut short" in err, peak < 2**27) == (2, True, True)


def test_stored_text_cannot_steer_the_terminal(run, memory):
    memory.learn({"note": "\x1b[2Jhello\n"})
    assert run("list", "test.mem")[1] == "0: note: '\\x1b[2Jhello\\n'\n"


def test_the_demo_measures_and_takes_the_first_free_name(run):
    Path("recallnet-demo.png").write_text("mine")
    status, out, _ = run("demo", "--json")
    assert (status, out["picture"], out["fired_exactly"]) == (0, "recallnet-demo-2.png", 1000)
    assert all(row["recalled"] >= 0.9 and row["unseen_accepted"] <= 0.01 for row in out["results"])
    assert Path("recallnet-demo.png").read_text() == "mine"
    assert Image.open(out["picture"]).width > 1000


@pytest.mark.parametrize(("options", "sad"), [((), 0), (("--truncate",), 70.76)])
def test_reproduce(run, data, options, sad):
    _, out, _ = run("reproduce", "--data", data / "mnist", "--json", *options)
    assert [out[key] for key in ("images", "mean_sad", "mean_hamming", "memory_rate")] == [
        60000,
        sad,
        0,
        0.987,
    ]
    assert (len(out["sad_per_1000"]), out["largest_miss"]) == (60, bool(sad))


def test_light_commands_load_nothing_heavy(store):
    script = "import sys, recallnet.cli as c; a = set(sys.modules); c.main(['fire', 'a.mem', '0']); "
    script += "print('numpy' in a, 'numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("False False\n")


def test_every_command_and_option_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "command.md").read_text()
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        assert f"`recallnet {name}" in manual
        assert all(action.option_strings[0] in manual for action in command._actions[1:] if action.option_strings)

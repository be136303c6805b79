import json
import os
import shutil
from pathlib import Path

import made
import pytest
from PIL import Image

import recallnet as rn


@pytest.fixture
def folder(photos, clips):
    Path("pets/old").mkdir(parents=True)
    for name, photo in zip(["rex.jpg", "tom.jpg", "old/rex.jpg"], photos, strict=False):
        shutil.copyfile(photo, f"pets/{name}")
    shutil.copyfile(clips[0], "pets/rex.wav")
    Path("pets/rex.txt").write_text("Rex likes long walks by the river.\n")
    Path("pets/rex.dat").write_bytes(b"\0\1\2")
    return "pets"


def names(store="a.mem"):
    with rn.Memory(store) as memory:
        return [{net: getattr(value, "name", value) for net, value in item.items()} for _, item in memory.items()]


def test_a_folder_is_learned_and_a_fragment_brings_back_the_whole_item(run, folder, photos):
    assert run("learn", "a.mem", folder)[0] == 0
    assert names() == [
        {"file": "rex.dat", "photo": "rex.jpg", "text": "rex.txt", "sound": "rex.wav"},
        {"photo": "tom.jpg"},
        {"photo": "rex.jpg"},
    ]
    Image.open(photos[0]).crop((100, 50, 350, 250)).save("crop.png")
    status, out, _ = run(
        "recall", "a.mem", "crop.png", "--text", "likes lnog walks by the rivr", "--out", "out", "--plot"
    )
    assert (
        status,
        out.count("trigger 0"),
        out.count(f"sound: {Path.cwd()}/pets/rex.wav"),
        "at x 100 to 350" in out,
    ) == (
        0,
        2,
        2,
        True,
    )
    assert {p.name: p.read_bytes() for p in Path("out").iterdir()} == {
        p.name: p.read_bytes() for p in Path(folder).glob("rex.*")
    }
    assert run("recall", "a.mem", "crop.png", "--out", "out")[0] == 2
    assert run("recall", "a.mem", photos[9])[0] == 1
    assert [row["trigger"] for row in run("list", "a.mem", "REX.j*", "--json")[1]["items"]] == [0, 2]
    assert run("daydream", "a.mem", "--count", 2)[0] == 0


def test_a_second_run_adds_only_what_is_new(run, folder, photos):
    Path("pets/tom.txt").write_text("A pet.")
    run("learn", "a.mem", folder)
    assert run("learn", "a.mem", folder, "--json")[1]["learned"] == 0
    Path("pets/old/rex.txt").write_text("A pet.")  # A later sibling, whose words are known from elsewhere.
    shutil.copyfile(photos[1], "pets/renamed.jpg")
    Image.open(photos[5]).save("pets/rex.gif")  # Wants a net that is taken.
    shutil.copyfile(photos[6], "pets/zed.jpg")
    Path("pets/zed.txt").write_text("A pet.")
    out = run("learn", "a.mem", folder, "--json")[1]
    assert out["linked"] == [{"path": "pets/old/rex.txt", "trigger": 2}]
    assert {"path": "pets/renamed.jpg", "trigger": 1} in out["known"]
    assert names()[2:] == [
        {"photo": "rex.jpg", "text": "rex.txt"},
        {"photo": "rex.gif"},
        {"photo": "zed.jpg", "text": "zed.txt"},
    ]
    out = run("learn", "a.mem", folder, "--json")[1]
    assert (out["learned"], out["linked"]) == (0, [])


@pytest.fixture
def one_by_one(monkeypatch):
    """Each group of files gets a transaction of its own."""
    monkeypatch.setenv("RECALLNET_THREADS", "1")
    monkeypatch.setattr("recallnet.memory.intake._GROUPS_A_THREAD", 1)


def test_an_interrupted_run_resumes(folder, one_by_one):
    def stop(done, total):
        raise KeyboardInterrupt

    with rn.Memory("a.mem") as memory:
        with pytest.raises(KeyboardInterrupt):
            memory.learn_files(folder, progress=stop)
        assert (len(memory), memory.learn_files(folder).learned) == (1, [1, 2])


def test_what_is_left_out_or_broken_is_named_and_nothing_is_changed(run, folder, photos):
    Path("pets/.hidden").write_text("x")
    Path("pets/link.jpg").symlink_to(photos[7])
    os.mkfifo("pets/pipe")
    Path("pets/cut.jpg").write_bytes(photos[8].read_bytes()[:3000])
    Path("pets/cut.txt").write_text("Its picture is broken.")
    before = {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*.*")}
    status, out, err = run("learn", "pets/a.mem", folder, "--json")
    assert (status, out["learned"], err.count("\n"), "cut.jpg" in err, "truncated" in err) == (
        2,
        4,
        1,
        True,
        True,
    )
    assert {Path(row["path"]).name for row in out["left_out"]} == {
        ".hidden",
        "link.jpg",
        "pipe",
        "a.mem",
        "a.mem-wal",
        "a.mem-shm",
    }
    assert all(path.stat().st_mtime_ns == time for path, time in before.items())
    shutil.copyfile(photos[8], "pets/cut.jpg")
    assert run("learn", "pets/a.mem", folder, "--json")[1]["linked"] == [{"path": "pets/cut.jpg", "trigger": 0}]


def test_a_manifest_links_files_and_text(run, folder):
    rows = 'photo;voice;caption\r\ntom.jpg;rex.wav;"Tom; asleep"\r\nold\\rex.jpg;;007\r\ngone.jpg;;Lost\r\n'
    Path("pets/items.csv").write_text(rows, "utf-8-sig")
    status, _, err = run("learn", "a.mem", "--manifest", "pets/items.csv")
    assert (status, "gone.jpg" in err) == (2, True)
    assert names()[:2] == [
        {"photo": "tom.jpg", "voice": "rex.wav", "caption": "Tom; asleep"},
        {"photo": "rex.jpg", "caption": "007"},
    ]
    assert run("learn", "a.mem", folder, "--manifest", "pets/items.csv", "--json")[1]["learned"] == 0
    assert run("recall", "a.mem", "pets/rex.wav", "--json")[1]["results"][0]["item"]["caption"] == "Tom; asleep"
    Path("bare.csv").write_text("pets/tom.jpg,Tom\npets/rex.jpg,Rex\n")
    assert run("learn", "b.mem", "--manifest", "bare.csv")[0] == 2
    assert not Path("b.mem").exists()


def test_export_restores_every_file_and_no_name_escapes(run, folder):
    run("learn", "a.mem", folder)
    with rn.Memory("a.mem") as memory:
        tom = memory.fire(1)["photo"]
        for name, place in (
            ("../../evil.jpg", ""),
            ("/abs.jpg", "../.."),
            ("TOM.jpg", ""),
            ("old", ""),
            ("..", "tom.jpg"),
        ):
            memory.learn({"photo": rn.File(name, tom.size, tom.sha256, tom.kind, place, tom.parts)})
    Path("deep/er").mkdir(parents=True)
    run("export", "a.mem", "deep/er/out")
    run("fire", "a.mem", *range(8), "--out", "deep/er/fired")
    for path in Path(folder).rglob("*.*"):
        assert (Path("deep/er/out/files") / path.relative_to(folder)).read_bytes() == path.read_bytes()
    rows = [json.loads(line) for line in Path("deep/er/out/photo.jsonl").read_text().splitlines()]
    assert len({row["path"].lower() for row in rows}) == 8
    assert len(list(Path("deep/er/fired").iterdir())) == 11
    assert {path.parts[2] for path in Path("deep").rglob("*") if path.is_file()} == {"out", "fired"}


def test_duplicates(run, folder, photos):
    Image.open(photos[1]).resize((240, 160)).save("pets/small.webp")
    Path("pets/tom.txt").write_text("Rex likes long walks by the river.\n")  # A shared caption makes no copy.
    run("learn", "a.mem", folder)
    with rn.Memory("a.mem") as memory:
        Path("again.wav").write_bytes(memory.fire(0)["sound"].sound().wav()[:-100])
        memory.learn({"sound": Path("again.wav")})
    groups = run("duplicates", "a.mem", "--json")[1]["groups"]
    assert [[row["trigger"] for row in group] for group in groups] == [[0, 4], [1, 2]]


def test_two_commands_on_one_folder_learn_each_file_once():
    Path("notes").mkdir()
    for i in range(200):
        Path(f"notes/{i}.txt").write_text(f"Note number {i}")
    commands = [made.command("learn", "a.mem", "notes", "--json") for _ in range(2)]
    reports = [json.loads(command.communicate(timeout=made.PATIENCE)[0]) for command in commands]
    assert (sum(report["learned"] for report in reports), len(names())) == (200, 200)


def test_a_run_sees_what_another_learns_and_forgets_meanwhile(folder, one_by_one):
    def meanwhile(done, total):
        if len(other) == 1:
            other.learn_files(folder)
            other.forget(2)

    with rn.Memory("a.mem") as memory, rn.Memory("a.mem") as other:
        assert memory.learn_files(folder, progress=meanwhile).learned == [0, 3]
    assert len(names()) == 3


@pytest.mark.parametrize("column", ["photo", "portrait"])
def test_a_manifests_row_waits_for_its_missing_file(run, photos, column):
    Path("list.csv").write_bytes(f",{column},caption\n0,late.jpg,Léa à la plage\n".encode("utf-16"))
    status, _, err = run("learn", "a.mem", "--manifest", "list.csv")
    assert (status, "late.jpg" in err, names()) == (2, True, [])
    shutil.copyfile(photos[0], "late.jpg")
    run("learn", "a.mem", "--manifest", "list.csv")
    assert names() == [{column: "late.jpg", "caption": "Léa à la plage"}]


def test_options_may_stand_anywhere(run, folder):
    assert run("learn", "a.mem", "--net", "notes", "pets/rex.txt")[0] == 0
    assert run("learn", "a.mem", "pets/rex.jpg", "--json", "pets/tom.jpg")[1]["learned"] == 2
    assert run("recall", "a.mem", "--json", "pets/rex.txt")[1]["results"][0]["trigger"] == 0
    assert run("list", "a.mem", "--limit", 5, "tom")[1] == f"2: photo: {Path.cwd()}/pets/tom.jpg\n"
    assert run("forget", "a.mem", "--json", 1)[1]["forgotten"] == [1]
    assert "--wrong" in run("recall", "a.mem", "--wrong", "pets/rex.txt")[2]


def test_a_folder_of_cues_of_which_one_is_broken(run, folder, photos):
    run("learn", "a.mem", folder)
    Path("pets/cut.jpg").write_bytes(photos[8].read_bytes()[:3000])
    status, out, err = run("recall", "a.mem", folder, "gone.png", "--json", "--plot")
    results = {row["cue"]: (row["trigger"], bool(row["error"])) for row in out["results"]}
    assert (status, len(results), results["pets/old/rex.jpg"]) == (2, 8, (2, False))
    assert results["pets/cut.jpg"] == results["gone.png"] == (None, True)
    assert ("cut.jpg" in err, "gone.png" in err, err.count("\n")) == (True, True, 2)


def test_a_name_that_is_not_utf_8_is_drawn(run, photos):
    name = os.fsdecode(b"caf\xe9.jpg")
    shutil.copyfile(photos[0], name)
    run("learn", "a.mem", name)
    status, out, _ = run("recall", "a.mem", name, "--plot")
    assert (status, "caf\\udce9.jpg" in out, Path("recallnet-recall.png").exists()) == (0, True, True)

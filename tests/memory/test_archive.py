"""Files that are indexed where they lie: their paths, and what `rescan` makes of changes to them."""

import json
import os
import pickle
import shutil
from pathlib import Path

import made
import made_pictures
import numpy as np
import pytest
from PIL import Image

import recallnet as rn
from recallnet.media import file as file_module

NOTE = "Rex likes long walks by the river, and comes home muddy."


@pytest.fixture
def archive(photos, clips):
    """Triggers 0 to 3 are a.jpg with a.txt, b.jpg, trip/c.jpg and trip/tune.wav."""
    Path("archive/trip").mkdir(parents=True)
    for source, name in zip([*photos[:3], clips[0]], ["a.jpg", "b.jpg", "trip/c.jpg", "trip/tune.wav"], strict=True):
        shutil.copy(source, f"archive/{name}")
    Path("archive/a.txt").write_text(NOTE)
    return Path("archive").resolve()


@pytest.fixture
def learned(memory, archive):
    memory.learn_files(archive, in_place=True)
    return memory


def crop(path):
    return Image.open(path).crop((60, 40, 360, 260))


def paths(memory, trigger, net="photo"):
    return [os.path.relpath(path, "archive") for path in memory.fire(trigger)[net].paths]


def in_store(data):
    return any(data in path.read_bytes() for path in Path().glob("test.mem*"))


def test_in_place_keeps_no_copy_until_the_folder_is_learned_without_it(learned, archive, photos):
    data = photos[1].read_bytes()
    file = learned.fire(1)["photo"]
    assert (file.data, file.paths, file.in_place) == (data, (archive / "b.jpg",), True)
    assert pickle.loads(pickle.dumps(file)).data == data
    assert (in_store(data[2000:2100]), learned.in_place()) == (False, [0, 1, 2, 3])
    assert learned.recall(crop(photos[1])).relation == "copy"
    assert learned.learn_files(archive).learned == []
    shutil.rmtree(archive)
    assert (learned.fire(1)["photo"].data, learned.in_place()) == (data, [])


@pytest.mark.parametrize(("size", "most"), [((1024, 1024), 16_000), ((1500, 1100), 48_000)])
def test_what_a_picture_adds_is_bounded(rng, size, most):
    Image.fromarray(rng.integers(0, 256, (64, 64), np.uint8)).resize(size, Image.BICUBIC).save("noise.png")
    Image.blend(Image.open("noise.png").convert("RGB"), made.photo(0, size), 0.4).save("busy.jpg")
    with rn.Memory("a.mem") as memory:
        empty = Path("a.mem").stat().st_size
        (examined,) = rn.memory.items.examine_files("photo", [Path("busy.jpg")])
        located = rn.memory.files.located(examined, examined.location, in_place=True)
        memory._write(200, {"photo": rn.memory.items.Filled(None, [located] * 200)})
    assert most / 2 < (Path("a.mem").stat().st_size - empty) / 200 < most


@pytest.mark.parametrize("fate", ["gone", "changed", "a pipe"])
def test_a_file_that_is_not_there_is_an_error_and_never_other_bytes(learned, archive, fate):
    path = archive / "b.jpg"
    data = path.read_bytes()
    path.unlink()
    if fate == "changed":
        path.write_bytes(data[:-1] + b"x")
    elif fate == "a pipe":
        os.mkfifo(path)
    file = learned.fire(1)["photo"]
    for read in (lambda: file.data), file.picture, lambda: file.save("out.jpg"):
        with pytest.raises(rn.UnreachableError, match=r"b\.jpg: (No such file|it has changed)"):
            read()
    assert not Path("out.jpg").exists()


def test_a_large_file_is_checked_before_any_of_it_is_given(learned, archive, monkeypatch):
    monkeypatch.setattr("recallnet.media.in_place._READ_ONCE", 10)
    assert learned.fire(0)["text"].text() == NOTE
    (archive / "a.txt").write_text(NOTE.upper())
    with pytest.raises(rn.UnreachableError):
        learned.fire(0)["text"].parts()


def test_an_unplugged_drive_is_still_recalled_and_the_answer_says_so(learned, archive, photos, clips, run):
    archive.rename("unplugged")
    found = learned.recall(crop(photos[2]))
    assert (found.trigger, found.relation) == (2, "unchecked")
    assert str(archive / "trip" / "c.jpg") in found.unchecked
    assert np.allclose(found.fit.box, (60, 40, 360, 260), atol=4)
    assert found._repr_png_().startswith(b"\x89PNG")
    others = photos[1], crop(photos[9]), "long walks by the rivre, and comes", made.samples_of(clips[0])[900:]
    assert [learned.recall(cue).trigger for cue in others] == [1, None, 0, 3]
    assert learned.duplicates() == []
    crop(photos[2]).save("cue.png")
    assert "only the index was compared" in run("recall", "test.mem", "cue.png")[1]
    Path("unplugged").rename(archive)
    assert (learned.recall(crop(photos[2])).relation, learned.recall(crop(photos[2])).unchecked) == ("copy", None)


def test_a_look_alike_that_can_be_read_does_not_stand_in_for_one_that_cannot(memory):
    for number in range(2):
        made_pictures.ticket(number).save(f"{number}.png")
    memory.learn_files("0.png", "1.png", in_place=True)
    Path("0.png").unlink()
    found = memory.recall(made_pictures.ticket(0).reduce(2))
    assert (found.trigger, found.relation) in [(0, "unchecked"), (None, None)]
    assert memory.recall(made_pictures.ticket(1).reduce(2)).matches == (1,)


def test_backup_export_and_verify_say_what_they_lack(learned, archive, run):
    for words in ["backup", "test.mem", "copy.mem"], ["export", "test.mem", "out"], ["verify", "test.mem"]:
        assert "The files of 4 items were learned in place" in run(*words)[1]
    line = json.loads(Path("out/photo.jsonl").read_text().splitlines()[1])
    assert (line["path"], line["paths"], Path("out/files").exists()) == (None, [str(archive / "b.jpg")], False)
    assert rn.Memory("copy.mem").fire(1)["photo"].data == (archive / "b.jpg").read_bytes()


@pytest.mark.parametrize("in_place", [False, True])
def test_every_path_is_kept_once_and_shown(memory, archive, run, in_place):
    shutil.copy(archive / "b.jpg", archive / "trip" / "again.jpg")
    Path("shortcut").symlink_to(archive)
    memory.learn_files("archive", "shortcut", in_place=in_place)
    assert (len(memory), paths(memory, 1)) == (4, ["b.jpg", "trip/again.jpg"])
    assert run("fire", "test.mem", 1)[1] == f"1: photo: {archive}/b.jpg = {archive}/trip/again.jpg\n"
    assert run("list", "test.mem", "again")[1].startswith("1: ")
    assert memory.duplicates() == [[1]]


def test_forgetting_erases_paths_features_and_words(learned, archive):
    store = learned._store
    with store.reading():
        features = store.features.read(1, store.nets["photo"][0], "features")
        block = store.database.value("SELECT data FROM postings ORDER BY id LIMIT 1")
    rows = np.frombuffer(block, "<u8").reshape(-1, 2)
    traces = [b"b.jpg", features[300:400], *(row.tobytes() for row in rows[rows[:, 1] >> 32 == 1][:20])]
    assert len(traces) == 22 and all(map(in_store, traces))
    learned.forget(1)
    assert not any(map(in_store, traces))
    learned.forget([0, 2, 3])
    assert not in_store(os.fsencode(archive))


def test_rescan_follows_moves_edits_deletions_and_new_files(learned, archive, photos, run):
    learned.link(1, {"caption": "the second"})
    (archive / "b.jpg").rename(archive / "trip" / "renamed.jpg")
    shutil.copy(photos[5], archive / "trip" / "c.jpg")
    (archive / "trip" / "tune.wav").unlink()
    shutil.copy(photos[6], archive / "new.jpg")
    before = {path: path.read_bytes() for path in archive.rglob("*.*")}
    status, out, _ = run("rescan", "test.mem", "--json")
    assert (status, out["unchanged"], out["triggers"], out["gone"]) == (0, 2, [4, 5], [2, 3])
    assert [[one["trigger"] for one in out[key]] for key in ("moved", "edited", "deleted")] == [[1], [2], [3]]
    assert [paths(learned, trigger) for trigger in (1, 2, 5)] == [["trip/renamed.jpg"], [], ["trip/c.jpg"]]
    assert (learned.recall(crop(photos[1])).item["caption"], learned.in_place()) == ("the second", [0, 1, 2, 3, 4, 5])
    assert before == {path: path.read_bytes() for path in archive.rglob("*.*")}
    assert run("rescan", "test.mem")[1] == (
        "5 files unchanged. Learned 0 items.\nWith no file left, for `forget`: 2 items\n  trigger 2\n  trigger 3\n"
    )


def test_rescan_reads_only_what_changed(learned, archive, monkeypatch):
    read = []
    digest = file_module.hashlib.file_digest
    monkeypatch.setattr(
        file_module.hashlib, "file_digest", lambda file, name: read.append(file.name) or digest(file, name)
    )
    os.utime(archive / "b.jpg", (1, 1))
    assert (learned.rescan().unchanged, learned.rescan().unchanged, read) == (5, 5, [str(archive / "b.jpg")])


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(learned, archive):
    status = (archive / "a.txt").stat()
    (archive / "a.txt").write_text(NOTE.replace("river", "ocean"))
    os.utime(archive / "a.txt", ns=(status.st_atime_ns, status.st_mtime_ns))
    found = learned.rescan()
    assert (found.learned, found.gone, paths(learned, 0)) == ([4], [], ["a.jpg"])
    for cue in archive / "a.jpg", crop(archive / "a.jpg"):
        assert "ocean" in learned.recall(cue).item["text"].text()


def test_a_renamed_file_is_joined_by_a_sidecar_of_its_new_name(learned, archive):
    (archive / "b.jpg").rename(archive / "z.jpg")
    learned.rescan()
    (archive / "z.txt").write_text("A caption that comes later")
    assert learned.rescan().linked == [(archive / "z.txt", 1)]


def test_a_file_that_is_half_written_is_looked_at_again(memory, archive, photos):
    memory.learn_files(archive / "b.jpg", in_place=True)
    (archive / "b.jpg").write_bytes(photos[7].read_bytes()[:3000])
    assert len(memory.rescan().broken) == 1
    shutil.copy(photos[7], archive / "b.jpg")
    assert (memory.rescan().learned, memory.rescan().gone) == ([1], [0])


def test_files_that_swap_names_keep_their_triggers(learned, archive):
    (archive / "b.jpg").rename(archive / "held")
    (archive / "trip/c.jpg").rename(archive / "b.jpg")
    (archive / "held").rename(archive / "trip/c.jpg")
    assert (learned.rescan().learned, paths(learned, 1), paths(learned, 2)) == ([], ["trip/c.jpg"], ["b.jpg"])


def test_equal_labels_move_with_their_own_pictures(memory, archive):
    (archive / "b.txt").write_text(NOTE)
    memory.learn_files(archive, in_place=True)
    for old, new in ("a", "z"), ("b", "y"):
        for suffix in ".jpg", ".txt":
            (archive / f"{old}{suffix}").rename(archive / f"{new}{suffix}")
    assert (memory.rescan().learned, paths(memory, 0, "text"), paths(memory, 1, "text")) == ([], ["z.txt"], ["y.txt"])


@pytest.mark.parametrize("leaves_an_empty_folder", [False, True])
def test_an_unreachable_folder_is_not_a_deleted_one(learned, archive, leaves_an_empty_folder):
    archive.rename("unplugged")
    if leaves_an_empty_folder:
        archive.mkdir()
    found = learned.rescan()
    assert ([path for path, _ in found.unreachable], found.deleted, paths(learned, 2)) == (
        [archive],
        [],
        ["trip/c.jpg"],
    )


@pytest.mark.parametrize(("renumbered", "is_deleted"), [("0", True), ("trigger >= 2", False), ("1", True)])
@pytest.mark.parametrize("leaves_a_folder", [False, True])
def test_what_lay_on_another_drive_is_not_deleted(learned, archive, renumbered, is_deleted, leaves_a_folder):
    shutil.rmtree(archive / "trip")
    if leaves_a_folder:
        (archive / "trip").mkdir()
        (archive / "trip" / ".DS_Store").touch()
    with learned._store.writing():
        learned._store.database.execute(f"UPDATE locations SET device = device + 1 WHERE {renumbered}")
    found = learned.rescan()
    expected = ([], [2, 3]) if is_deleted else ([(archive / "trip", "it lay on another drive")], [])
    assert (found.unreachable, found.gone) == expected


def test_a_renamed_folder_is_followed_once_it_has_been_learned(learned, archive):
    archive.rename("photos")
    assert learned.learn_files("photos", in_place=True).learned == []
    found = learned.rescan()
    assert (len(found.moved), found.unreachable, paths(learned, 1)) == (5, [], ["../photos/b.jpg"])


def test_a_file_that_was_learned_alone_is_followed_alone(memory, archive, photos):
    memory.learn({"cover": archive / "b.jpg"})
    shutil.copy(photos[7], archive / "b.jpg")
    found = memory.rescan()
    assert (found.learned, found.gone, memory.fire(0)["cover"].data) == ([1], [], photos[1].read_bytes())
    assert (paths(memory, 0, "cover"), paths(memory, 1, "cover")) == ([], ["b.jpg"])


def test_a_name_that_is_no_utf_8_is_kept(memory, archive):
    odd = archive / os.fsdecode(b"caf\xe9\n.jpg")
    (archive / "b.jpg").rename(odd)
    memory.learn_files(archive, in_place=True)
    assert (memory.fire(1)["photo"].paths, memory.rescan().unchanged) == ((odd,), 5)

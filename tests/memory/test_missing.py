"""What `missing` and `duplicates` say may be deleted."""

import os
import shutil
from pathlib import Path

import made
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from spoil_media import encoded, jpeg, scaled

import recallnet as rn


def half(path):
    return Image.open(path).resize((240, 160), Image.LANCZOS)


@pytest.fixture
def card():
    Path("card").mkdir()
    Path("home").mkdir()
    return Path("card")


@pytest.mark.parametrize("in_place", [False, True])
def test_a_file_is_held_only_if_a_stored_one_has_all_of_it(memory, card, photos, clips, in_place):
    for number in 0, 1, 2, 3, 8:
        shutil.copy(photos[number], f"home/{number}.jpg")
    half(photos[4]).save("home/4.jpg", quality=90)
    Image.open(photos[5]).crop((0, 0, 440, 300)).save("home/5.png")
    Image.open(photos[6]).convert("L").save("home/6.png")
    Image.open(photos[7]).save("home/7.jpg", quality=25)
    Path("home/tune.wav").write_bytes(made.wav(made.tune(0)))
    Path("home/note.txt").write_text("The keeper counted the ships at dusk, and wrote them down.")
    memory.learn_files("home", in_place=in_place)

    shutil.copy(photos[0], card / "same.jpg")
    half(photos[1]).save(card / "smaller.jpg")
    Image.open(photos[1]).crop((50, 50, 350, 280)).save(card / "crop.png")
    Path(card / "small.mp3").write_bytes(encoded(made.tune(0), 8000, "mp3", "libmp3lame", 32000))
    Path(card / "part.wav").write_bytes(made.wav(made.tune(0)[3000:12000]))
    Path(card / "stereo.wav").write_bytes(made.wav(np.column_stack([made.tune(0)] * 2)))
    captioned = Image.open(photos[2])
    ImageDraw.Draw(captioned).text((40, 140), "HAPPY BIRTHDAY", "white", font_size=36)
    captioned.save(card / "captioned.jpg", quality=60)
    (card / "cut.jpg").write_bytes(photos[3].read_bytes()[:3000])
    for number, name in (4, "larger"), (5, "wider"), (6, "colour"), (7, "finer"), (9, ".hidden"):
        shutil.copy(photos[number], card / f"{name}.jpg")
    half(photos[8]).save(card / "film.webp", save_all=True, append_images=[half(photos[10])], quality=90)
    Path(card / "longer.wav").write_bytes(made.wav(np.append(made.tune(0), made.tune(1, 0.5))))
    (card / "note.txt").write_text("The keeper counted the ships at dusk")
    (card / "link").symlink_to(Path("home").resolve())

    expected = {
        ".hidden.jpg": "never seen",
        "captioned.jpg": "it is altered",
        "colour.jpg": "it has other colours",
        "cut.jpg": "it cannot be read",
        "film.webp": "it has several frames",
        "finer.jpg": "it has finer detail",
        "larger.jpg": "it is a larger version, at 481 x 321",
        "link": "it is a symbolic link",
        "longer.wav": "it is longer",
        "note.txt": "it has other bytes",
        "part.wav": "it is lossless",
        "stereo.wav": "it has more channels",
        "wider.jpg": "it shows more",
    }
    missing = memory.missing(card)
    assert missing == [card / name for name in expected]
    assert {path.name: why[: len(expected[path.name])] for path, why in missing.reasons.items()} == expected
    assert [sorted(path.name for path in held) for held in (missing.identical, missing.copies)] == [
        ["same.jpg"],
        ["crop.png", "small.mp3", "smaller.jpg"],
    ]
    assert set(memory.missing(card, exact=True)) == {*missing, *missing.copies}


def dated():
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2026:07:01 12:00:00"
    return exif


@pytest.mark.parametrize(
    "export",
    [
        lambda photo: scaled(jpeg(photo, 15), 1.25),
        lambda photo: scaled(scaled(photo, 0.5), 4),
        lambda photo: photo.filter(ImageFilter.GaussianBlur(1)),
        lambda photo: jpeg(photo, 50),
        lambda photo: photo.point(lambda level: 0.7 * level),
        lambda photo: ImageOps.colorize(photo.convert("L"), "black", "wheat"),
        lambda photo: photo.crop((1, 1, photo.width - 1, photo.height - 1)),
        ImageOps.mirror,
    ],
)
def test_a_poor_copy_in_a_large_file_does_not_hold_its_original(memory, card, export):
    made.photo(0).save(card / "original.jpg", quality=92)
    export(Image.open(card / "original.jpg")).save("export.png")
    memory.learn({"photo": Path("export.png")})
    assert "trigger 0" in memory.missing(card).reasons[card / "original.jpg"]


def test_what_a_file_holds_besides_its_pixels_is_missed(memory, card, photos):
    memory.learn({"photo": photos[0]})
    small = half(photos[0])
    small.save(card / "dated.jpg", exif=dated())
    (card / "motion.jpg").write_bytes(made.saved(small, "JPEG") + made.film())
    small.save(card / "stereo.jpg", "MPO", save_all=True, append_images=[half(photos[1])])
    small.putalpha(254)
    small.save(card / "veiled.png")
    reasons = [reason.split(",")[0] for reason in memory.missing(card).reasons.values()]
    assert reasons == [
        "it says when or where it was taken",
        "it holds a film too",
        "it has several frames",
        "it has transparent parts",
    ]


def test_a_small_mark_on_a_large_photograph_is_seen(memory, card):
    photo = made.photo(0, (800, 600)).resize((4000, 3000))
    photo.save("large.jpg", quality=90)
    ImageDraw.Draw(photo).text((2000, 1500), "PIN 1234", "red", font_size=10)
    photo.save(card / "marked.jpg", quality=85)
    memory.learn({"photo": Path("large.jpg")})
    assert memory.missing(card).reasons[card / "marked.jpg"].startswith("it is altered")


def test_a_copy_that_is_gone_or_lies_on_the_card_is_no_copy(memory, card, photos, run):
    for number in range(4):
        shutil.copy(photos[number], card / f"{number}.jpg")
        shutil.copy(photos[number], f"home/{number}.jpg")
    half(photos[1]).save(card / "small.jpg")
    Path("home/3.jpg").unlink()
    memory.learn_files("home", card / "3.jpg", in_place=True)
    Path("home/1.jpg").unlink()
    shutil.copy(photos[9], "home/2.jpg")
    status, out, _ = run("missing", "test.mem", card, "--json")
    reasons = {Path(one["path"]).name: one["reason"] for one in out["missing"]}
    assert (status, list(reasons), len(out["identical"])) == (1, ["1.jpg", "2.jpg", "3.jpg", "small.jpg"], 1)
    assert "gone" in reasons["1.jpg"] and "changed" in reasons["2.jpg"] and "only in this folder" in reasons["3.jpg"]
    assert run("missing", "test.mem", card, "-0")[1].split("\0")[:-1] == [
        str(card.resolve() / name) for name in reasons
    ]
    assert run("missing", "test.mem", card / "0.jpg")[0] == 0
    assert run("missing", "test.mem", "no such card")[0] == 2


def test_duplicates_say_which_file_to_keep_and_what_would_be_freed(card, photos, run):
    home = Path("home").resolve()
    half(photos[0]).save("home/a small.jpg")
    for name in "b.jpg", "b\nagain.jpg":
        shutil.copy(photos[0], home / name)
    shutil.copy(photos[1], "home/c.jpg")
    os.link("home/c.jpg", "home/c linked.jpg")
    Image.open(photos[2]).convert("L").save("home/d grey.png")
    half(photos[2]).save("home/d in colour.jpg")
    for name in "e.jpg", "e2.jpg":
        shutil.copy(photos[3], home / name)
    run("learn", "a.mem", "home")
    Path("home/e.jpg").unlink()

    out = run("duplicates", "a.mem", "--json")[1]
    files = {Path(file["path"]).name: file for group in out["groups"] for one in group for file in one["files"]}
    assert sorted(out["spare"]) == [str(home / "a small.jpg"), str(home / "b\nagain.jpg")]
    assert out["bytes_freed"] == sum(Path(path).stat().st_size for path in out["spare"])
    assert [files["a small.jpg"][key] for key in ("resolution", "relation", "keep")] == [[240, 160], "copy", False]
    assert {name: files[name]["why"] for name in ("b.jpg", "c linked.jpg", "d in colour.jpg", "e.jpg", "e2.jpg")} == {
        "b.jpg": "it has the shortest path",
        "c linked.jpg": "it is the kept file itself, or a hard link to that",
        "d in colour.jpg": "it has other colours",
        "e.jpg": "it has changed, or is not at this path now",
        "e2.jpg": "no other can stand in for it",
    }
    assert run("duplicates", "a.mem", "--null")[1].split("\0") == [*out["spare"], ""]
    assert f"  spare  {home}/b\\nagain.jpg (" in run("duplicates", "a.mem")[1]


def test_one_path_in_two_items_is_never_spare(photos, run):
    with rn.Memory("a.mem") as memory:
        memory.learn_many({"photo": [photos[0]] * 2})
    out = run("duplicates", "a.mem", "--json")[1]
    assert (len(out["groups"]), out["spare"]) == (1, [])


def test_sidecars_empty_files_and_hard_links_are_minded(card, photos, run):
    for name in "a.jpg", "with a note.jpg", "with another.jpg", "x.jpg":
        shutil.copy(photos[0], f"home/{name}")
    os.link("home/x.jpg", "card/x.jpg")
    Path("home/with a note.txt").write_text("The first of two captions")
    Path("home/with another.jpg.xmp").write_text("The second of two captions")
    for name in "__init__.py", "py.typed":
        Path("home", name).touch()
    run("learn", "a.mem", "home")
    out = run("duplicates", "a.mem", "--json")[1]
    assert (sorted(Path(path).name for path in out["spare"]), out["bytes_freed"]) == (
        ["a.jpg", "x.jpg"],
        photos[0].stat().st_size,
    )

"""Pictures among look-alikes: copies, altered ones, other members of a family, and small parts."""

from pathlib import Path

import made
import made_pictures
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from scipy import ndimage
from spoil_media import captioned, half_hidden, jpeg, scaled

import recallnet as rn


def memory_of(*pictures):
    paths = [Path(f"{place}.png") for place in range(len(pictures))]
    for picture, path in zip(pictures, paths, strict=True):
        picture.save(path, compress_level=1)
    memory = rn.Memory()
    memory.learn_many({"photo": paths})
    return memory


def answer(memory, cue):
    found = memory.recall(cue)
    return found.trigger, found.relation


def holds(box, x, y):
    left, top, right, bottom = box
    return left <= x <= right and top <= y <= bottom


@pytest.mark.parametrize(
    "member", [made_pictures.invoice, made_pictures.chat, made_pictures.meme, made_pictures.ticket]
)
def test_a_family_is_told_apart(member):
    memory = memory_of(*map(member, range(5)))
    assert [answer(memory, member(number)) for number in (5, 6)] == [(None, None)] * 2
    copy = memory.recall(jpeg(scaled(member(3), 0.5), 60))
    assert (copy.matches, copy.relation, copy.fit.changes) == ((3,), "copy", ())
    assert memory.duplicates() == []
    assert answer(memory_of(member(0)), member(5))[1] in ("altered", None)


def test_a_small_emblem_on_a_large_black_picture():
    memory = memory_of(*(made_pictures.emblem(number).reduce(2) for number in range(3)))
    assert answer(memory, jpeg(made_pictures.emblem(2).reduce(3), 80)) == (2, "copy")
    assert not memory.recall(made_pictures.emblem(3).reduce(3))


def test_one_changed_digit_is_placed_even_among_its_family():
    memory = memory_of(made_pictures.invoice(0, total=1234.56), *map(made_pictures.invoice, (1, 2)))
    found = memory.recall(jpeg(scaled(made_pictures.invoice(0, total=1284.56), 0.6), 80))
    (box,) = found.fit.changes
    assert (found.trigger, found.relation, holds(box, 684, 692)) == (0, "altered", True)
    assert box[2] - box[0] < 40
    assert "changed at x 6" in str(found.fit)


def test_a_caption_or_a_hole_is_placed_in_the_originals_terms():
    photo = made.photo(0)
    memory = memory_of(photo, made.photo(1))
    found = memory.recall(scaled(ImageOps.mirror(half_hidden(photo, None)), 0.7))
    assert (found.trigger, found.relation, found.fit.mirrored) == (0, "altered", True)
    assert found.fit.changes[0] == pytest.approx((0, 160, 481, 321), abs=14)
    top, bottom = sorted(memory.recall(captioned(photo, None)).fit.changes, key=lambda box: box[1])
    assert holds(top, 200, 30) and holds(bottom, 200, 290) and top[3] < 80


def test_a_member_of_a_family_may_be_altered_too():
    memory = memory_of(*map(made_pictures.chat, range(4)))
    assert answer(memory, half_hidden(made_pictures.chat(1), None)) == (1, "altered")


def test_a_change_of_colour_alone_is_a_change_but_one_of_tone_is_not():
    photo, other = made.photo(0), made.photo(0)
    ImageDraw.Draw(photo).circle((200, 150), 20, (200, 60, 60))
    ImageDraw.Draw(other).circle((200, 150), 20, (40, 140, 60))  # As bright.
    memory = memory_of(photo)
    assert holds(memory.recall(other).fit.changes[0], 200, 150)
    gamma = photo.point(lambda level: 255 * (level / 255) ** 0.8)
    for cue in gamma, photo.convert("L"), photo.filter(ImageFilter.GaussianBlur(3)), photo.rotate(15, Image.BICUBIC):
        assert answer(memory, cue) == (0, "copy")


def test_another_shot_is_never_seen():
    """Near things move against far ones when the camera moves."""
    scene = np.asarray(made.photo(0).convert("L"), float)
    rows, columns = np.indices(scene.shape)
    depths = ndimage.zoom(np.random.default_rng(0).uniform(-1, 1, (6, 9)), np.divide(scene.shape, (6, 9)), order=0)
    shot = ndimage.map_coordinates(scene, [rows, columns + 1.5 * depths], mode="nearest")
    assert answer(memory_of(made.photo(0)), shot.clip(0, 255).astype(np.uint8)) == (None, None)


def test_a_camera_at_a_slant_and_a_squashed_copy():
    photo = made.photo(0)
    memory = memory_of(photo, made.photo(1))
    slanted = photo.transform((380, 260), Image.PERSPECTIVE, (1.1, 0.08, 10, 0.03, 1.1, 8, 2e-4, 2e-4), Image.BICUBIC)
    assert answer(memory, slanted) == (0, "copy")
    squashed = memory.recall(photo.resize((224, 224), box=(24, 16, 457, 305)))
    assert (squashed.relation, squashed.fit.box) == ("copy", pytest.approx((24, 16, 457, 305), abs=1))


def test_small_parts_are_found_and_a_shared_one_proves_nothing():
    large, screenshot = made.photo(0, (600, 400)).resize((2400, 1600), Image.BICUBIC), made_pictures.chat(0, 5000)
    pages = [made_pictures.page(number) for number in range(3)]
    memory = memory_of(large, screenshot, *pages)
    for trigger, picture, box in (
        (0, large, (1000, 700, 1240, 860)),
        (1, screenshot, (0, 3000, 540, 3700)),
        (3, pages[1], (70, 250, 780, 395)),
    ):
        found = memory.recall(jpeg(picture.crop(box), 90))
        assert (found.trigger, found.relation, found.fit.box) == (trigger, "copy", pytest.approx(box, abs=2))
    assert not memory.recall(pages[1].crop((70, 20, 780, 90)))  # Every page has this heading.


def test_a_pictures_own_copies_and_one_edit_are_no_rivals():
    photo = made.photo(0)
    memory = memory_of(made.photo(1), jpeg(scaled(photo, 0.5), 40), photo, captioned(photo, None))
    assert memory.recall(jpeg(photo, 90)).matches == (2, 1)
    assert memory.recall(jpeg(captioned(photo, None), 90)).matches == (3,)
    assert set(memory.recall(photo.crop((20, 80, 400, 240))).matches) == {1, 2, 3}
    exact = memory.recall(Path("1.png"))
    assert (exact.matches, exact.relation, exact.confidence) == ((1, 2), "identical", 1)
    edit_first = memory_of(captioned(photo, None), jpeg(scaled(photo, 0.5), 40), jpeg(photo, 60))
    assert set(edit_first.recall(photo.crop((20, 80, 400, 240))).matches) == {0, 1, 2}


def test_a_tag_does_not_hide_the_family():
    paths = [Path(f"{number}.png") for number in range(3)]
    for number, path in enumerate(paths):
        made_pictures.ticket(number).save(path)
    memory = rn.Memory()
    memory.learn_many({"photo": paths, "owner": [0, 1, 2]})
    assert not memory.recall({"photo": made_pictures.ticket(7), "owner": 1})


def test_a_plain_picture_is_not_one_with_a_small_mark():
    blank, marked = Image.new("RGB", (1600, 1200), "white"), Image.new("RGB", (1600, 1200), "white")
    ImageDraw.Draw(marked).point([(800, 600), (801, 600), (800, 601), (801, 601)], "black")
    memory = memory_of(blank)
    assert [answer(memory, cue) for cue in (blank.reduce(2), marked)] == [(0, "copy"), (None, None)]


def test_a_wrong_tag_makes_a_member_of_a_family_altered():
    paths = [Path(f"{number}.png") for number in range(6)]
    for number, path in enumerate(paths):
        made_pictures.ticket(number).save(path)
    memory = rn.Memory()
    memory.learn_many({"photo": paths, "owner": [0, 1] * 3})
    assert answer(memory, {"photo": made_pictures.ticket(4).reduce(2), "owner": 1}) == (4, "altered")


def test_a_graphic_in_another_colour_is_no_copy_but_one_in_grey_is():
    def shirt(colour):
        picture = Image.new("RGB", (300, 300), "white")
        draw = ImageDraw.Draw(picture)
        draw.polygon([(90, 50), (210, 50), (270, 110), (230, 130), (215, 260), (85, 260), (70, 130), (30, 110)], colour)
        draw.text((110, 120), "ACME\n1984", "white", font_size=30)
        return picture

    memory = memory_of(*map(shirt, ("red", "navy", "black", "gray")))
    assert memory.duplicates() == []
    assert memory.recall(shirt("purple")).relation in (None, "altered")
    assert answer(memory_of(shirt("red")), shirt("red").convert("L")) == (0, "copy")


def test_pictures_that_only_overlap_are_no_copies():
    chat = made_pictures.chat(1, 1500)
    upper, lower = chat.crop((0, 0, 540, 900)), chat.crop((0, 300, 540, 1200))
    found = memory_of(upper).recall(lower)
    assert (found.relation, found.fit.changes) == ("altered", (pytest.approx((0, 0, 540, 280), abs=25),))
    assert memory_of(upper, lower).duplicates() == []
    assert answer(memory_of(upper), ImageOps.expand(upper.crop((0, 300, 540, 900)), (90, 0))) == (0, "copy")


def test_white_icons_on_a_clear_ground_are_told_apart():
    def icon(letters, colour="white"):
        picture = Image.new("RGBA", (128, 128), (255, 255, 255, 0))
        ImageDraw.Draw(picture).text((10, 30), letters, colour, font_size=60)
        return picture

    memory = memory_of(icon("AX"), icon("BQ"))
    assert memory.duplicates() == []
    assert answer(memory, icon("BQ")) == (1, "copy")
    on_white = Image.alpha_composite(Image.new("RGBA", (128, 128), "white"), icon("AX", "yellow"))
    assert answer(memory_of(icon("AX", "yellow")), on_white) == (0, "copy")


def test_tiny_pictures_with_equal_pixels_are_duplicates():
    icons = [made.photo(seed).resize((16, 16)) for seed in range(5)]
    memory = memory_of(*icons)
    icons[2].save("again.bmp")
    memory.learn({"photo": Path("again.bmp")})
    assert memory.duplicates() == [[2, 5]]


def test_duplicates_look_closer_at_large_pictures(monkeypatch):
    monkeypatch.setattr("recallnet.media.picture.COMPARED_PIXELS", 30_000)
    first, second = (made_pictures.invoice(0, total) for total in (1368, 1868))
    assert memory_of(first, second, jpeg(first, 90)).duplicates() == [[0, 2]]
    assert answer(memory_of(first), second) == (0, "copy")  # So the first look did miss it.


def test_a_place_varies_though_the_nearest_members_agree_in_it():
    def card(serial):
        picture = made_pictures.meme(0).resize((300, 225))
        draw = ImageDraw.Draw(picture)
        draw.rectangle((0, 90, 300, 140), "white")
        for place, digit in enumerate(serial):
            draw.text((20 + 70 * place, 95), digit, "black", font_size=36)
        return picture

    memory = memory_of(*(card(f"712{digit}") for digit in range(10)), card("4568"), card("5896"))
    assert not memory.recall(card("1123"))
    assert answer(memory, jpeg(card("7123"), 70)) == (3, "copy")


def test_copies_of_other_sizes_find_their_originals_in_a_family():
    tickets = [made_pictures.ticket(number) for number in range(12)]
    copies = [jpeg(scaled(tickets[number], 0.75), 60) for number in (1, 7, 10)]
    assert memory_of(*tickets, *copies).duplicates() == [[1, 12], [7, 13], [10, 14]]


@pytest.mark.parametrize("resampling", [Image.LANCZOS, Image.BOX])
def test_thin_lines_that_resizing_shifts_have_not_moved(resampling):
    grid = Image.new("RGB", (720, 620), "white")
    draw = ImageDraw.Draw(grid)
    for row, column in np.ndindex(6, 7):
        left, top = 10 + 99 * column, 90 + 85 * row
        draw.rectangle((left, top, left + 99, top + 85), outline="grey")
        draw.text((left + 8, top + 6), str(7 * row + column), "black", font_size=22)
    assert answer(memory_of(grid), grid.resize((360, 310), resampling)) == (0, "copy")


def test_a_file_that_is_stored_many_times_is_compared_once():
    photo = made.photo(0)
    few, many = memory_of(photo), memory_of(*[photo] * 12)
    cue = captioned(photo, None).crop((0, 0, 300, 250))
    assert (few.recall(cue).matches, many.recall(cue).matches) == ((0,), tuple(range(12)))
    assert made.calls(lambda: many.recall(cue)) < 4 * made.calls(lambda: few.recall(cue))

"""Which items `duplicates` groups, and that it never does so by a chain."""

import itertools
import uuid
from pathlib import Path

import made
import numpy as np
import pytest

import recallnet as rn
from recallnet.matching import Candidate, Relation
from recallnet.matching.candidates import Ranking
from recallnet.memory.census import Census
from recallnet.memory.duplicates import Duplicates, edge_clique_cover

LINE = "The keeper counted the ships at dusk."
OTHER_LINE = "Nobody had wound up the kitchen clock."
QUESTION = "Which city lies at the mouth of the river?"
ROW = np.array([1.5, 20.0, 0.0])
IMAGE, OTHER_IMAGE = np.random.default_rng(0).integers(256, size=(2, 8, 8), dtype=np.uint8)
A, B, C = Path("a.bin"), Path("b.bin"), Path("c.bin")


def groups_of(items):
    with rn.Memory() as memory:
        for item in items:
            memory.learn(item)
        return memory.duplicates()


@pytest.fixture(autouse=True)
def _files(_scratch_folder):
    for number, path in enumerate([A, B, C]):
        path.write_bytes(bytes([0, 1, number]) * 50)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"file": A, "caption": LINE, "id": 1}, {"file": A, "caption": OTHER_LINE, "id": 2}),
        ({"file": A}, {"scan": A}),
        ({"file": A}, {"file": A, "voice": B}),
        ({"image": IMAGE, "caption": LINE}, {"image": IMAGE, "caption": OTHER_LINE}),
        ({"text": LINE, "id": str(uuid.UUID(int=1))}, {"text": LINE, "id": str(uuid.UUID(int=2))}),
        ({"text": LINE, "url": "https://example.org/a"}, {"text": LINE, "url": "https://example.org/b"}),
        ({"text": LINE, "tag": "new", "at": "2026-01-05 12:00:00"}, {"text": LINE, "tag": "old"}),
        ({"row": ROW, "label": np.eye(20)[0]}, {"row": ROW * [1, 1, -1], "label": np.eye(20)[1]}),
        ({"name": "Rex", "age": 3}, {"name": "Rex", "age": 3}),
    ],
)
def test_these_are_duplicates(first, second):
    assert groups_of([first, second]) == [[0, 1]]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"file": A, "caption": LINE}, {"file": B, "caption": LINE}),
        ({"file": A, "caption": LINE}, {"caption": LINE}),
        ({"file": A, "voice": B}, {"file": A, "voice": C}),
        ({"before": A, "after": B}, {"before": B, "after": A}),
        ({"question": QUESTION, "answer": LINE}, {"question": QUESTION, "answer": OTHER_LINE}),
        ({"question": QUESTION, "answer": LINE}, {"question": QUESTION, "answer": "Lyon"}),
        ({"label": np.eye(20)[0], "id": 1}, {"label": np.eye(20)[0], "id": 2}),
        ({"label": np.eye(20)[0], "image": IMAGE}, {"label": np.eye(20)[0], "image": OTHER_IMAGE}),
        ({"name": "Rex", "age": 3}, {"name": "Rex", "age": 5}),
        ({"text": "Then run git branch -d feature"}, {"text": "Then run git branch -D feature"}),
        ({"text": "# clean up the folder\nrm -rf build"}, {"text": "# clean up the folder rm -rf build"}),
        ({"text": "10 20 30\n40 50 60"}, {"text": "10 20\n30 40\n50 60"}),
    ],
)
def test_these_are_not(first, second):
    assert groups_of([first, second]) == []


def test_unequal_copies_of_texts_and_arrays_are_found(sample):
    lines = [LINE, OTHER_LINE, QUESTION, LINE.upper(), OTHER_LINE.replace("kitchen", "church")]
    assert groups_of({"text": line, "id": i} for i, line in enumerate(lines)) == [[0, 3]]
    images = [*sample.images[:100], sample.images[7] // 2]
    assert groups_of({"image": image, "id": i} for i, image in enumerate(images)) == [[7, 100]]


def test_what_most_items_share_is_a_tag():
    assert groups_of({"shelf": [LINE, OTHER_LINE][i % 2], "number": i} for i in range(12)) == []
    rows = [ROW * i for i in (1, 2, 3, 4, 5, 1)]
    assert groups_of({"placeholder": A, "row": row} for row in rows) == [[0, 5]]
    assert groups_of({"file": A, "id": i} for i in range(6)) == [list(range(6))]


def test_a_placeholder_neither_joins_records_nor_is_ignored():
    assert groups_of({"file": A, "url": f"https://example.org/{i}"} for i in range(6)) == []
    assert groups_of({"file": A, "price": 1.5 * i, "id": i} for i in range(6)) == []
    assert groups_of({"file": [A, B][i // 5], "caption": f"{LINE} {i % 5}"} for i in range(10)) == []


def test_rows_of_equal_numbers_differ_by_their_names():
    names = ["Wall rake", "Bench", "Hose", "Spade", "Shears", "Twine", "Bench"]
    assert groups_of({"row": ROW * (1 + i % 5 // 2), "name": name, "id": i} for i, name in enumerate(names)) == [[1, 6]]


def test_records_that_share_an_address_are_no_copies():
    orders = [{"email": f"customer{i % 3}@example.org", "amount": 10.0 + i, "item": f"sku{i}"} for i in range(6)]
    assert groups_of([*orders, orders[1]]) == [[1, 6]]
    assert groups_of({"url": "https://example.org/a", "id": i} for i in range(2)) == [[0, 1]]


def test_short_answers_count_once_they_are_seen_to_be_no_tags():
    answers = ["Lyon", "Oslo", "Porto", "Riga", "Cork", "Lyon", "Bern"]
    items = [{"question": QUESTION if i in (0, 1, 5) else f"{LINE * i}", "answer": x} for i, x in enumerate(answers)]
    assert groups_of(items) == [[0, 5]]


def grouped(said):
    """The groups of four images, given what each says of the others, as (other, p-value, relation)."""
    duplicates = Duplicates(Census(("file", t, rn.File("a.png", 999, str(t), "photo")) for t in range(4)), [])
    rankings = [Ranking.of(Candidate(o, 0, p, None, r) for o, p, r in said.get(t, ())) for t in range(4)]
    duplicates.search(lambda _, triggers: [rankings[trigger] for trigger in triggers], iter)
    return duplicates.groups()


def test_only_sure_copies_that_nothing_contradicts_are_pairs():
    copy, altered = Relation.COPY, Relation.ALTERED
    assert grouped({0: [(1, 1e-4, copy), (2, 1e-9, altered), (3, 0.005, copy), (99, 1e-9, copy)]}) == [[0, 1]]
    assert grouped({0: [(1, 1e-9, copy)], 1: [(0, 1e-9, altered)]}) == []
    assert grouped({0: [(1, 1e-9, copy)], 1: [(0, 0.5, altered)]}) == [[0, 1]]


def test_nothing_is_grouped_by_a_chain():
    in_collage = [(2, 1e-9, Relation.COPY)]
    assert grouped({0: in_collage, 1: in_collage}) == [[0, 2], [1, 2]]


@pytest.mark.parametrize("density", [0.1, 0.5, 1])
def test_the_cliques_hold_every_edge_and_no_other_pair(rng, density):
    edges = {pair for pair in itertools.combinations(range(20), 2) if rng.random() < density}
    neighbours = {node: {sum(edge) - node for edge in edges if node in edge} for node in range(20)}
    cliques = list(edge_clique_cover(neighbours))
    assert {pair for clique in cliques for pair in itertools.combinations(sorted(clique), 2)} == edges
    assert density < 1 or len(cliques) == 1


def test_identical_values_are_searched_for_once_and_cost_linear_time():
    def run(count):
        file = rn.File("a.png", 999, "digest", "photo")
        duplicates = Duplicates(Census(("file", trigger, file) for trigger in range(count)), [])
        duplicates.search(lambda *cue: asked.append(cue) or [Ranking.exact(np.arange(count))], iter)
        assert duplicates.groups() == [list(range(count))]

    asked = []
    assert made.calls(lambda: run(2000)) < 11 * made.calls(lambda: run(200))
    assert asked == [("file", (0,))] * 2


def test_the_command_says_when_groups_overlap(run):
    with rn.Memory("a.mem") as memory:
        for item in {"file": A}, {"file": A, "voice": B}, {"file": A, "voice": C}:
            memory.learn(item)
    assert run("duplicates", "a.mem", "--json")[1]["in_several_groups"] == [0]
    out = run("duplicates", "a.mem")[1]
    assert out.count("a.bin (in 2 groups)") == 2 and "Some groups overlap, in 1 item." in out

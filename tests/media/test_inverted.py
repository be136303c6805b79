"""Sound and text in nets that are too large for RAM, and so are searched through the inverted index."""

from pathlib import Path

import made
import numpy as np
import pytest
import spoil_media

import recallnet as rn
from recallnet.media.sound import SoundMedium
from recallnet.media.text import TextMedium
from recallnet.media.text import parameters as text_parameters


@pytest.fixture(autouse=True)
def _small_ram(monkeypatch):
    monkeypatch.setattr(SoundMedium, "resident_bytes", 8000)
    monkeypatch.setattr(TextMedium, "resident_bytes", 8000)
    monkeypatch.setattr(text_parameters, "SAMPLED_PAGES", 1 / 4)


def lines(count, seed=0):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdeéfghiklmnoprstuw犬"), rng.integers(2, 9))) for _ in range(400)]
    return [" ".join(np.random.default_rng([seed, number]).choice(words, 12)) for number in range(count)]


def kind_of_search(memory, net):
    (loaded,) = memory._shelf._contents[net][1]._loaded.values()
    return type(loaded._searcher).__name__


def test_lines_are_recalled_before_and_after_a_net_outgrows_ram(memory, rng):
    stored = lines(400)
    memory.learn_many({"line": stored[:50]})
    assert (memory.recall(stored[7][5:]).trigger, kind_of_search(memory, "line")) == (7, "TextIndex")
    memory.learn_many({"line": stored[50:]})
    for spoil in spoil_media.TEXT.values():
        assert [memory.recall(spoil(stored[number], rng)).trigger for number in (7, 60, 399)] == [7, 60, 399]
    assert kind_of_search(memory, "line") == "InvertedTexts"
    assert not any(memory.recall(line) for line in lines(20, seed=1))

    with rn.Memory(memory.path) as other:
        other.forget(60)
        copy = other.learn({"line": stored[7].capitalize()})
        other.link(other.learn({"number": 1}), {"line": lines(1, seed=2)[0]})
    assert [memory.recall(line[3:]).trigger for line in (stored[60], lines(1, seed=2)[0])] == [None, copy + 1]
    found = memory.recall(stored[7].capitalize())
    assert (found.relation, found.matches, memory.duplicates()) == ("identical", (copy, 7), [[7, copy]])


def test_tags_in_a_large_net_narrow_a_search(memory):
    memory.learn_many({"owner": ["Ann", "Bob"] * 2000, "line": lines(20) * 200})
    assert memory.recall({"owner": "Bob"}).matches == tuple(range(1, 4000, 2))
    memory.learn({"owner": "Cy", "line": lines(20)[4]})
    assert memory.recall({"owner": "cy", "line": lines(20)[4][4:]}).trigger == 4000


def test_a_passage_is_placed_in_the_whole_of_a_long_file(memory):
    texts = ["\n".join(lines(400, seed)) for seed in range(3)]
    for number, text in enumerate(texts):
        Path(f"{number}.txt").write_text(text, "utf-16")
    memory.learn_files("0.txt", "1.txt", "2.txt")
    for number in range(0, 400, 37):
        line = lines(400, 1)[number]
        found = memory.recall(line[:30] + "#" + line[31:])
        assert (found.trigger, found.fit.line, found.fit.edits) == (1, number + 1, 1)
        assert texts[1][found.fit.start : found.fit.end] == found.fit.text == line
    assert memory.recall(texts[2][:9000] + texts[2][9100:]).trigger == 2
    Path("again.txt").write_text(texts[0])
    memory.learn({"text": Path("again.txt"), "owner": 1})
    assert memory.recall(Path("again.txt")).matches == (3, 0)
    assert memory.recall({"text": Path("again.txt"), "owner": 1}).matches == (3,)


def test_sounds_are_found_and_placed_as_in_ram(memory, rng, monkeypatch):
    tunes = [made.tune(seed, 3) for seed in range(6)]
    for number, tune in enumerate(tunes):
        Path(f"{number}.wav").write_bytes(made.wav(tune))
    memory.learn_many({"sound": [Path(f"{number}.wav") for number in (0, 1, 2, 3, 4, 4)], "side": [0, 0, 0, 0, 0, 1]})
    cues = [spoil_media.noisy(tune[8000:][:length], 10, rng) for tune in tunes for length in (1400, 8000)]

    def answers():
        found = memory.recall_many({"sound": cues})
        return [(one and (one.matches, round(one.fit.start, 2))) or None for one in found]

    inverted = answers()
    assert kind_of_search(memory, "sound") == "InvertedSounds"
    assert inverted[1::2] == [((0,), 1), ((1,), 1), ((2,), 1), ((3,), 1), ((4, 5), 1), None]
    assert memory.recall({"sound": cues[9], "side": 1}).trigger == 5
    monkeypatch.setattr(SoundMedium, "resident_bytes", 10**9)
    assert (answers(), kind_of_search(memory, "sound")) == (inverted, "SoundIndex")

"""Searches that hand their decoding out of the lock, and start again."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import made
import numpy as np
import pytest
from PIL import Image

import recallnet as rn
from recallnet.media.picture.index import PictureIndex
from recallnet.media.text import TextMedium
from recallnet.memory import indexing


def line(number):
    return f"Note {number}: the code is {np.random.default_rng(number).bytes(16).hex()}."


@pytest.fixture
def decoded(memory, monkeypatch):
    """The names of the files that are decoded, once the memory holds 30 notes whose features are out of date."""
    for number in range(30):
        Path(f"{number}.txt").write_text(line(number))
    memory.learn_many({"note": [Path(f"{number}.txt") for number in range(30)]})
    monkeypatch.setattr(TextMedium, "version", TextMedium.version + 1)
    names, decode = [], TextMedium.decode
    monkeypatch.setattr(TextMedium, "decode", lambda self, source: names.append(source.name) or decode(self, source))
    return names


def test_a_recall_works_while_its_own_thread_holds_the_lock(memory, decoded):
    found = []
    pool = ThreadPoolExecutor(1)
    export = pool.submit(memory.export, "out", progress=lambda _: found.append(memory.recall(line(3)).trigger))
    export.result(made.PATIENCE)
    assert found == [3]
    memory.forget(memory.recall(line(number)).trigger for number in (1, 2))
    assert len(memory) == 28


def test_threads_share_the_decoding_of_stored_files_batch_by_batch(memory, decoded, monkeypatch):
    monkeypatch.setattr(indexing, "_BYTES_A_COMMIT", 200)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda number: memory.recall(line(number)).trigger, range(6))) == list(range(6))
    assert len(decoded) == 30


def test_an_item_that_is_forgotten_while_it_is_decoded_stays_forgotten(memory, decoded, monkeypatch):
    decode = TextMedium.decode

    def forgetting(self, source):
        if source.name == "4.txt":
            memory.forget(4)
        return decode(self, source)

    monkeypatch.setattr(TextMedium, "decode", forgetting)
    assert [memory.recall(line(number)).trigger for number in (4, 5)] == [None, 5]


def test_features_that_are_extracted_afresh_are_kept(memory, decoded):
    memory.recall(line(0))
    with rn.Memory(memory.path) as other:
        assert (other.recall(line(1)).trigger, len(decoded)) == (1, 30)


def test_a_bare_picture_is_searched_for_once_beside_nets_of_images(memory, photos, monkeypatch):
    memory.learn({"photo": photos[0], "small": np.zeros((8, 8)), "tiny": np.zeros((6, 6))})
    searches, retrieve = [], PictureIndex.retrieve
    monkeypatch.setattr(PictureIndex, "retrieve", lambda *args: searches.append(1) or retrieve(*args))
    assert (memory.recall(Image.open(photos[0]).crop((9, 9, 300, 300))).trigger, len(searches)) == (0, 1)


def test_a_pillow_image_that_cannot_be_read_does_not_stop_its_batch(memory, photos):
    memory.learn({"photo": photos[0]})
    results = memory.recall_many({"photo": [Image.new("RGB", (0, 0)), Image.open(photos[0])]})
    assert [(found.trigger, bool(found.error)) for found in results] == [(None, True), (0, False)]

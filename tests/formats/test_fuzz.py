"""Seeded files for the readers that we wrote: each gives the right value, or a ValueError that names it.

RECALLNET_SEEDS sets how many there are, in tens.
"""

import csv
import gzip
import io
import os
import random
import struct
from pathlib import Path

import made
import numpy as np
import pytest
import spoil_media

import recallnet as rn
from recallnet.formats.arrays import read_idx, read_numpy
from recallnet.formats.table import read_table
from recallnet.ising.problem import Problem
from recallnet.media.text.folding import Folded, fold
from recallnet.memory.collect import Selection

SEEDS = range(10 * int(os.environ.get("RECALLNET_SEEDS", "30")))
WORDS = ["cat", "Zoë Müller", "a, b", 'say "hi"', "two\nlines", "x;y", "St. Mary's"]
SPLINTERS = [*b',;\t "\n\r\0#{}-.e09\xff', b"nan", b"1e999", b"9" * 25, b"sep=", b"\xff\xfe", b"c ", b"p "]


def saved_as_people_do(text, chance):
    return text.replace("\n", chance.choice(["\n", "\r\n", "\r"])).encode(
        chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    )


def mutated(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 4)):
        place, splinter = chance.randrange(len(content) + 1), chance.choice(SPLINTERS)
        splinter = bytes([splinter]) if isinstance(splinter, int) else splinter
        length = chance.choice([0, 1, 1, 5, 10**6])
        content[place : place + length] = chance.choice([splinter, chance.randbytes(1), b""])
    return content


def test_tables_are_read_back_as_they_were_written():
    doubts = 0
    for seed in SEEDS:
        chance, rng = random.Random(seed), np.random.default_rng(seed)
        count, width = chance.randint(1, 12), chance.randint(2, 6)
        numbers = rng.normal(0, 10 ** chance.randint(0, 5), (count, width)).round(chance.choice([0, 2, 6]))
        form = chance.choice(["{:.12g}", "{!r}", "{:.18e}"])
        rows = [[form.format(value + 0) for value in row] for row in numbers.tolist()]
        expected, names = {"": numbers.tolist()}, [f"x{j}" for j in range(width)]
        if chance.random() < 0.5:
            expected["label"] = chance.choices(WORDS, k=count)
            rows = [[*row, word] for row, word in zip(rows, expected["label"], strict=True)]
            names.append("label")
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(
            text := io.StringIO(), delimiter=chance.choice(",;\t|"), quoting=quoting, lineterminator="\n"
        )
        writer.writerows([names] * (header := chance.random() < 0.5) + rows)
        Path("t.csv").write_bytes(saved_as_people_do(text.getvalue(), chance))
        try:
            table = read_table(Path("t.csv"))
        except ValueError as error:
            assert "--no-header" in str(error), seed
            table, doubts = read_table(Path("t.csv"), header=header), doubts + 1
        assert {net: np.asarray(values).tolist() for net, values in table.nets.items()} == expected, seed
    assert doubts < len(SEEDS) / 20


def test_graphs_are_read_back_as_they_were_written():
    for seed in SEEDS:
        chance = random.Random(seed)
        nodes, base = chance.randint(2, 7), chance.randint(0, 1)
        pairs = {(chance.randrange(j), j) for j in [*range(1, nodes), *chance.choices(range(1, nodes), k=3)]}
        weighted = chance.random() < 0.5
        edges = [(i, j, chance.choice([1, -2, 0.5, 7]) if weighted else 1) for i, j in sorted(pairs)]
        expected = rn.Ising.from_graph(edges).weights.toarray()
        edges += [(j, i, weight) for i, j, weight in edges] * (chance.random() < 0.2)
        chance.shuffle(edges)
        name, head, line = chance.choice(
            [
                ("g.txt", "", "{} {} {}"),
                ("g.txt", "c--\n{} {}\n", "{}\t{}\t{}"),
                ("g.col", "c hello\np edge {} {}\n", "e {} {} {}"),
                ("g.csv", "", "{},{},{}"),
                ("g.csv", "source;target;weight\n" if weighted else "source;target\n", "{};{};{}"),
                ("g.edgelist", "", "{} {} {{'weight': {}}}" if weighted else "{} {} {{}}   "),
            ]
        )
        line = line if weighted else line[:-3]
        text = head.format(nodes, len(edges)) + "".join(line.format(i + base, j + base, w) + "\n" for i, j, w in edges)
        Path(name).write_bytes(saved_as_people_do(text, chance))
        try:
            # A square CSV file may be a matrix, as the manual says.
            problem = Problem.read(name, layout="edges" if len(edges) == 2 + weighted else None)
        except ValueError as error:
            assert "--header" in str(error) or "--layout" in str(error) or "header promises" in str(error), seed
            problem = Problem.read(name, header=bool(head), layout="edges")
        assert np.array_equal(problem.model.sparse_weights.toarray(), expected), (seed, text)


def numpy_file(save, *arrays):
    save(buffer := io.BytesIO(), *arrays)
    return buffer.getvalue()


IDX = struct.pack(">HBBII", 0, 8, 2, 2, 3) + bytes(range(6))
SAMPLES = {
    "a.csv": (b'id,x,y,note\n1,0.5,2,"a, b"\n2,3,-4,c\n3,1e3,7,d\n', read_table),
    "bare.csv": (b"# a b\n1 2\n3 4.5\n", read_table),
    "list.csv": (b"photo;caption\na.jpg;Rex\n", lambda path: list(Selection([], path).groups([], []))),
    "gset": (b"4 3\n1 2 1\n2 3 -1\n3 4 2.5\n", Problem.read),
    "named": (b"a b {'weight': 2}\nb c {}\n", Problem.read),
    "a.col": (b"c x\np edge 3 2\ne 1 2\ne 2 3\n", Problem.read),
    "a.qubo": (b"p qubo 0 3 1 2\n0 0 1\n0 1 -2\n1 2 3\n", Problem.read),
    "a.sparse": (b"3 3\n1 1 1\n1 2 -2\n2 3 3\n", Problem.read),
    "a.mtx": (b"%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1.5\n3 2 -1\n", Problem.read),
    "dense.mtx": (b"%%MatrixMarket matrix array real symmetric\n2 2\n0\n1\n0\n", Problem.read),
    "matrix.csv": (b"0,1,2\n1,0,3\n2,3,0\n", Problem.read),
    "a.idx": (IDX, read_idx),
    "a.gz": (gzip.compress(IDX, mtime=0), read_idx),
    "a.npy": (numpy_file(np.save, np.eye(2)), read_numpy),
    "a.npz": (numpy_file(np.savez, np.eye(2)), read_numpy),
}


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning", "ignore::UserWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_spoiled_file_is_read_or_named(name):
    content, read = SAMPLES[name]
    refused = 0
    for seed in SEEDS:
        Path(name).write_bytes(mutated(content, random.Random(seed)))
        try:
            read(Path(name))
        except ValueError as error:
            assert name in str(error), seed
            refused += 1
    assert refused


def test_spoiled_pictures_and_sounds_are_learned_or_named():
    picture, tune = made.photo(0, (48, 32)), made.tune(0, 0.3)
    samples = [made.saved(picture, form) for form in ("JPEG", "PNG", "GIF", "TIFF", "BMP", "WEBP")]
    samples += [
        made.wav(tune),
        *(spoil_media.encoded(tune, made.RATE, form, form) for form in ("flac", "mp3")),
    ]
    Path("folder").mkdir()
    for seed in SEEDS:
        content = samples[seed % len(samples)]
        Path(f"folder/{seed}").write_bytes(mutated(content[:100], random.Random(seed)) + content[100:])
    report = rn.Memory().learn_files("folder")
    assert len(report.learned) + len(report.known) + len(report.broken) == len(SEEDS)
    assert report.learned and not [cause for _, cause in report.broken if "decoder failed" in cause]


def test_a_long_text_folds_as_its_short_form_does():
    letters = [*"ab  \n\t", "ß", "e\u0301", "\ufb01", "\u00ad", "\u00a0", "山", "\u1100\u1161", " " * 600]
    for seed in SEEDS[::10]:
        chance = random.Random(seed)
        text = "".join(chance.choices(letters, [*[50] * 13, 1], k=2000))
        folded = Folded.of(text)
        assert folded.text == " ".join(filter(None, map(fold, text.split())))
        for count in chance.sample(range(1, len(folded.text)), 10):
            assert fold(text[: folded.unfolded(count)]).startswith(fold(folded.text[: count - 1]))
            assert len(fold(text[: folded.unfolded(count) - 1])) < count

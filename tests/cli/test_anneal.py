from pathlib import Path

import numpy as np
import pytest


def test_a_gset_graph(run, data):
    _, out, _ = run("anneal", data / "gset" / "G1", "--seed", 0, "--json", "--plot")
    edges, state = np.loadtxt(data / "gset" / "G1", int, skiprows=1), np.array(out["state"])
    assert (
        out["value"]
        == -out["energy"]
        == edges[state[edges[:, 0] - 1] != state[edges[:, 1] - 1], 2].sum()
        == 11624
    )
    assert Path("recallnet-anneal.png").exists()


def test_a_qubo_file(run, data):
    _, out, _ = run("anneal", data / "bqp" / "bqp250_1.qubo", "--maximize", "--seed", 0, "--json")
    rows, x = (
        np.loadtxt(data / "bqp" / "bqp250_1.qubo", comments=["c", "p"]).astype(int),
        np.array(out["state"]),
    )
    assert out["value"] == (rows[:, 2] * x[rows[:, 0]] * x[rows[:, 1]]).sum() == 45607


@pytest.mark.parametrize(
    "text",
    [
        "3 3\n1 2 1\n2 3 1\n1 3 1\n",
        "\ufeff# a triangle\r\n3 3 \r\n\r\n1\t2\t1.0\r\n2 3 1\r\n1 3 1",
        "0 1\n1 2\n0 2\n",
        "1 2 1\n2 3 1\n3 1 1\n",
    ],
)
def test_edge_lists_as_people_save_them(run, text):
    Path("graph.txt").write_bytes(text.encode())
    out = run("anneal", "graph.txt", "--json")[1]
    assert (out["value"], len(out["state"])) == (2, 3)


def test_matrices(run):
    np.save("m.npy", np.array([[1, 3], [3, 2]], np.uint8))
    Path("m.csv").write_text("1;3\n3;2\n")
    for name in "m.npy", "m.csv":
        options = [], ["--maximize"], ["--form", "graph"], ["--form", "ising"]
        assert [run("anneal", name, "--json", *more)[1]["value"] for more in options] == [0, 9, 3, -6]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("g", "3 2\n1 2 1\n2 x 1\n", "line 3"),
        ("g", "3 2\n1 2 1\n\n2 4 1\n", "line 4"),
        ("g", "3 2\n1 2 nan\n2 3 1\n", "line 2"),
        ("g", "3 2\n1 2 1\n2 3\n", "line 3"),
        ("g", "3 5\n1 2 1\n", "promises 5"),
        ("g", "99999999999 1\n1 2 1\n", "limit"),
        ("g", "", "empty"),
        ("q.qubo", "p qubo 0 99999999999 1 0\n0 0 1\n", "limit"),
        ("q.qubo", "c hello\n0 0 1\n", "line 2"),
        ("m.csv", "1,2,3\n4,5,6\n", "square"),
        ("m.csv", "1,2\n3,\n", "row 2, column 2"),
    ],
)
def test_a_bad_file_is_named(run, name, text, cause):
    Path(name).write_text(text)
    status, _, err = run("anneal", name)
    assert (status, cause in err, err.count("\n")) == (2, True, 1)

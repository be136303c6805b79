import functools
import http.server
import threading
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from recallnet import datasets


def test_the_sample_is_small_and_is_the_start_of_the_full_set(data, sample):
    full = datasets.fashion_mnist(data)
    assert np.array_equal(sample.images, full.images[:1000])
    assert np.array_equal(sample.test_labels, full.test_labels[:100])
    assert len(files(datasets).joinpath("fashion-sample.xz").read_bytes()) < 500_000


def test_downloads_are_checked_and_kept(data, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=data / "mnist")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("RECALLNET_CACHE", "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in "mnist", "fashion-mnist":
            monkeypatch.setitem(datasets._ADDRESSES, name, f"http://127.0.0.1:{server.server_port}/")
        datasets.mnist()
        with pytest.raises(ValueError, match="checksum"):
            datasets.fashion_mnist()
        server.shutdown()
    assert datasets.mnist().labels[:4].tolist() == [5, 0, 4, 1]
    assert not list(Path("cache/fashion-mnist").iterdir())

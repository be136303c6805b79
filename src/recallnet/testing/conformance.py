"""The conformance suite."""

import json
import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest

from recallnet.formats.plain import to_json
from recallnet.matching.candidates import Fit
from recallnet.matching.medium import FileMedium
from recallnet.media import table
from recallnet.memory.base import BaseMemory
from recallnet.memory.memory import Memory

_NET = "value"
_STORED = range(8)
_UNSEEN = range(8, 16)
_PATIENCE = 60  # Seconds after which a call that waits for a lock counts as hung.


class MediumConformance(ABC):
    """Derive a class whose name starts with `Test` from this one, and write its two methods.

    Its tests store eight values and keep eight more unseen. They cover exact, damaged and unseen cues, relations and
    matches, forgetting, reopening, filters, two handles on one store, shards, results, and the extraction of features.
    The test of shards is skipped without the `dask` extra.

    Attributes
    ----------
    medium
        The medium to register while the tests run. It is None for a built-in one.
    """

    medium: ClassVar[FileMedium | None] = None

    @abstractmethod
    def value(self, seed: int, folder: Path) -> Any:
        """Make a value to learn. One seed always gives the same value, and different seeds unrelated ones.

        Parameters
        ----------
        seed
            From 0 to 15.
        folder
            Where to write the value, if it is a file.

        Returns
        -------
        Any
            The file's `Path`, or the value itself.
        """

    @abstractmethod
    def damaged(self, seed: int, folder: Path) -> Any:
        """Make a cue from which the value of this seed should be recalled, though it is not equal to it.

        Parameters
        ----------
        seed
            As for `value`.
        folder
            Where to write the cue, if it is a file. The values lie in another folder.

        Returns
        -------
        Any
            The cue.
        """

    @pytest.fixture(autouse=True)
    def _set_up(self, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
        monkeypatch.setattr(table, "_registered", dict(table._registered))  # Restored afterwards.
        if self.medium is not None:
            table.register_medium(self.medium)
        self._folder = tmp_path
        self._path = tmp_path / "conformance.mem"
        for name in "values", "cues":
            (tmp_path / name).mkdir()
        self._values = [self.value(seed, tmp_path / "values") for seed in _STORED]
        self._cues = [self.damaged(seed, tmp_path / "cues") for seed in _STORED]
        with Memory(self._path) as self._memory:
            self._memory.learn_many({_NET: self._values})
            yield

    def test_values_come_back_exactly(self) -> None:
        """Firing gives what was learned."""
        for trigger, value in enumerate(self._values):
            fired = self._memory.fire(trigger)[_NET]
            if isinstance(value, Path):
                assert (fired.name, fired.data) == (value.name, value.read_bytes())
                assert fired.kind == (self.medium.name if self.medium else fired.kind) != table.PLAIN
            else:
                assert np.array_equal(fired, value)

    def test_exact_cues(self) -> None:
        """A stored value recalls its own item, beyond doubt."""
        for trigger, value in enumerate(self._values):
            found = self._memory.recall({_NET: value}, false_accepts=1e-9)
            assert (found.trigger, found.relation, found.matches) == (trigger, "identical", (trigger,))

    def test_damaged_cues(self) -> None:
        """A damaged value recalls its item, whether it comes alone, bare or in a batch."""
        singly = [self._memory.recall({_NET: cue}) for cue in self._cues]
        assert [found.trigger for found in singly] == list(_STORED)
        assert all(found.confidence < 1 for found in singly), "a damaged cue must not equal the stored value"
        assert {found.relation for found in singly} <= {"copy", "altered"}
        assert [found.matches for found in singly] == [(seed,) for seed in _STORED]
        copies = [found for found in singly if found.relation == "copy" and found.fit]
        assert not any(found.fit.changes for found in copies), "a copy must have no changes"
        assert [self._memory.recall(cue).trigger for cue in self._cues] == list(_STORED)
        together = self._memory.recall_many({_NET: self._cues})
        assert [found.trigger for found in together] == list(_STORED)
        assert [found.confidence for found in together] == pytest.approx([found.confidence for found in singly])

    def test_unseen_cues(self) -> None:
        """Values that were never learned are turned down, whole or damaged."""
        cues = [self.value(seed, self._folder / "values") for seed in _UNSEEN]
        cues += [self.damaged(seed, self._folder / "cues") for seed in _UNSEEN]
        found = [self._memory.recall({_NET: cue}) for cue in cues]
        assert [(one.trigger, one.relation, one.matches) for one in found] == [(None, None, ())] * len(cues)
        assert all(0 <= one.confidence <= 1 for one in found)

    def test_two_stored_copies(self) -> None:
        """Both are matches, and neither counts against the other."""
        copy = self._memory.learn({_NET: self._values[3]})
        for cue in self._values[3], self._cues[3]:
            assert self._memory.recall({_NET: cue}).matches == (3, copy)

    def test_forgetting(self) -> None:
        """A forgotten item is gone from every answer, the others stay, and it can be learned again."""
        assert _triggers(self._memory, self._cues) == list(_STORED)
        self._memory.forget([0, 5])
        assert _triggers(self._memory, self._cues) == [None, 1, 2, 3, 4, None, 6, 7]
        for cue in self._values[0], self._cues[0]:
            found = self._memory.recall({_NET: cue})
            assert not found
            assert {found.best, *found.runners_up}.isdisjoint([0, 5])

        self._memory.forget(list(self._memory))
        assert self._memory.recall({_NET: self._cues[1]}).best is None
        again = self._memory.learn_many({_NET: self._values}).tolist()
        assert _triggers(self._memory, self._cues) == again

    def test_reopening(self) -> None:
        """A store gives the same answers once it is opened again, with the learned files gone."""
        before = self._memory.recall_many({_NET: self._cues})
        self._memory.close()
        for path in (self._folder / "values").iterdir():
            path.unlink()
        with Memory(self._path, create=False) as memory:
            after = memory.recall_many({_NET: self._cues})
        assert [found.trigger for found in after] == list(_STORED)
        assert [found.confidence for found in after] == pytest.approx([found.confidence for found in before])

    def test_a_filter(self) -> None:
        """A tag chooses between two copies of a value, and proves nothing for an unseen one."""
        with Memory() as memory:
            self._check_filter(memory)

    def test_two_handles(self) -> None:
        """What one handle learns, links or forgets, another sees at its next recall."""
        with Memory(self._path) as other:
            assert _triggers(other, self._cues) == list(_STORED)
            early = self._memory.learn({"note": "Its value is linked after a later item's."})
            late = self._memory.learn({_NET: self.value(_UNSEEN[0], self._folder / "values")})
            self._memory.link(early, {_NET: self.value(_UNSEEN[1], self._folder / "values")})
            self._memory.forget(2)
            cues = [self.damaged(seed, self._folder / "cues") for seed in _UNSEEN[:2]]
            assert _triggers(other, [*cues, *self._cues[1:3]]) == [late, early, 1, None]

    def test_shards(self) -> None:
        """Three shards recall what one store does."""
        distributed = pytest.importorskip("distributed", reason="shards need the dask extra")
        from recallnet.cluster.sharded import ShardedMemory

        # The workers are threads of this process. Dask always serves its status pages, so those are kept local.
        cluster = distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=False,
            worker_dashboard_address=None,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        )
        with cluster, distributed.Client(cluster, set_as_default=False) as client:
            with ShardedMemory(self._folder / "shards", client, shards=3) as memory:
                memory.learn_many({_NET: self._values})
                unseen = self.damaged(_UNSEEN[0], self._folder / "cues")
                assert _triggers(memory, [*self._cues, self._values[4], unseen]) == [*_STORED, 4, None]
                memory.forget(3)
                assert _triggers(memory, self._cues[2:5]) == [2, None, 4]
            with ShardedMemory(self._folder / "tagged", client, shards=3) as memory:
                self._check_filter(memory)

    def test_a_result_can_be_shown_and_sent(self) -> None:
        """A result is drawn, printed, written as JSON and pickled."""
        found = self._memory.recall({_NET: self._cues[1]})
        assert found.fit is None or isinstance(found.fit, Fit)
        if found.fit is not None:
            assert str(found.fit)
            summary = json.loads(to_json(found.fit))
            assert len(summary.get("changes", [])) == len(found.fit.changes), "a fit's summary must hold its changes"
        assert found._repr_png_().startswith(b"\x89PNG")
        assert pickle.loads(pickle.dumps(found)).trigger == 1

    def test_duplicates(self) -> None:
        """A value that is learned twice is found, and no other."""
        copy = self._memory.learn({_NET: self._values[3]})
        assert self._memory.duplicates() == [[3, copy]]

    def test_features_are_extracted_afresh_without_the_lock(self, monkeypatch: pytest.MonkeyPatch) -> None:
        """After a change of version the stored files are decoded again. No decoding keeps another thread waiting."""
        if not isinstance(self._values[0], Path):
            pytest.skip("only files are decoded")
        medium = table.of_kind(self._memory.fire(0)[_NET].kind)
        assert medium is not None
        decode = type(medium).decode
        decoded = []

        def watched(self_: FileMedium, source: Any) -> Any:
            decoded.append(source.name)
            assert bystander.submit(len, self._memory).result(_PATIENCE) == len(_STORED)
            return decode(self_, source)

        monkeypatch.setattr(type(medium), "decode", watched)
        monkeypatch.setattr(type(medium), "version", medium.version + 1)
        with ThreadPoolExecutor(1) as bystander:
            assert _triggers(self._memory, self._cues) == list(_STORED)
            assert {path.name for path in self._values} <= set(decoded)
            assert self._memory.rederive() == len(_STORED)
            assert _triggers(self._memory, self._cues) == list(_STORED)

    def _check_filter(self, memory: BaseMemory) -> None:
        count = len(_STORED)
        memory.learn_many({_NET: self._values * 2, "owner": [0] * count + [1] * count})
        for owner in 0, 1:
            for cues in self._values, self._cues:
                found = memory.recall_many({_NET: cues, "owner": [owner] * count})
                assert [one.trigger for one in found] == [owner * count + seed for seed in _STORED]
        assert not memory.recall({_NET: self.damaged(_UNSEEN[0], self._folder / "cues"), "owner": 1})


def _triggers(memory: BaseMemory, cues: list[Any]) -> list[int | None]:
    return [memory.recall({_NET: cue}).trigger for cue in cues]

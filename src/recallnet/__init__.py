"""Associative memory: learn items one by one, and recall them from a damaged fragment."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recallnet import damage as damage
    from recallnet import datasets as datasets
    from recallnet import matching as matching
    from recallnet.boltzmann.classifier import DBNClassifier as DBNClassifier
    from recallnet.boltzmann.dbn import DBN as DBN
    from recallnet.boltzmann.machine import BoltzmannMachine as BoltzmannMachine
    from recallnet.boltzmann.rbm import RBM as RBM
    from recallnet.cluster.sharded import ShardedMemory as ShardedMemory
    from recallnet.errors import DamagedStoreError as DamagedStoreError
    from recallnet.errors import NewerStoreError as NewerStoreError
    from recallnet.errors import StoreError as StoreError
    from recallnet.errors import UnreachableError as UnreachableError
    from recallnet.experiments.capacity import capacity as capacity
    from recallnet.experiments.compare import compare as compare
    from recallnet.hopfield.modern import DenseMemory as DenseMemory
    from recallnet.hopfield.modern import ModernHopfield as ModernHopfield
    from recallnet.hopfield.network import Hopfield as Hopfield
    from recallnet.ising.annealing import anneal as anneal
    from recallnet.ising.dimod_sampler import AnnealingSampler as AnnealingSampler
    from recallnet.ising.model import Ising as Ising
    from recallnet.loading import load as load
    from recallnet.media.file import File as File
    from recallnet.media.sound.samples import Sound as Sound
    from recallnet.media.table import register_medium as register_medium
    from recallnet.memory.found import Found as Found
    from recallnet.memory.memory import Memory as Memory
    from recallnet.memory.trigger_net import TriggerNet as TriggerNet

__version__ = "0.3.0"

# Names load on first use, so that `recallnet --help` imports neither NumPy nor Numba.
_HOMES = {
    "AnnealingSampler": "ising.dimod_sampler",
    "DenseMemory": "hopfield.modern",
    "ModernHopfield": "hopfield.modern",
    "Hopfield": "hopfield.network",
    "load": "loading",
    "capacity": "experiments.capacity",
    "compare": "experiments.compare",
    "BoltzmannMachine": "boltzmann.machine",
    "DBN": "boltzmann.dbn",
    "DBNClassifier": "boltzmann.classifier",
    "RBM": "boltzmann.rbm",
    "ShardedMemory": "cluster.sharded",
    "Ising": "ising.model",
    "anneal": "ising.annealing",
    "DamagedStoreError": "errors",
    "File": "media.file",
    "Sound": "media.sound.samples",
    "register_medium": "media.table",
    "Found": "memory.found",
    "Memory": "memory.memory",
    "NewerStoreError": "errors",
    "StoreError": "errors",
    "UnreachableError": "errors",
    "TriggerNet": "memory.trigger_net",
}
_OF_EXTRAS = ("AnnealingSampler", "ShardedMemory")
_MODULES = ("damage", "datasets", "matching")
__all__ = [name for name in (*_HOMES, *_MODULES) if name not in _OF_EXTRAS]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"recallnet.{name}")
    if name in _HOMES:
        from recallnet.locks import importing

        with importing:
            globals()[name] = getattr(import_module(f"recallnet.{_HOMES[name]}"), name)
        return globals()[name]
    raise AttributeError(f"module 'recallnet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_MODULES])

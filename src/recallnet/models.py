"""Opening a saved model of any kind."""

from typing import Any

import recallnet
from recallnet.formats.models import Place, read_model

_KINDS = ("Hopfield", "DenseMemory", "ModernHopfield", "BoltzmannMachine", "RBM", "DBN", "DBNClassifier")


def load(path: Place) -> Any:
    """The model that its `save` method wrote to this file."""
    kind, fields = read_model(path)
    if kind not in _KINDS:
        raise ValueError(f"{path} holds a {kind!r}, which is none of {', '.join(_KINDS)}")
    return getattr(recallnet, kind)._from_fields(fields)

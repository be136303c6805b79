"""What every medium shares, and the interface through which a new one plugs in.

A cue goes through six steps: decode, extract features, retrieve, verify, calibrate and fuse. A `FileMedium`
supplies the first two and its `Index` the next two. The rest is here, written once, with exact lookup,
filters and masks. Nothing in this package knows of any one medium, or of the store.
"""

from recallnet.matching.calibration import ExponentialTail, Null, Prior
from recallnet.matching.candidates import Candidate, Fit, Relation
from recallnet.matching.filters import Filter
from recallnet.matching.library import Library
from recallnet.matching.medium import Claim, Clue, Features, FileMedium, UnsearchableError
from recallnet.matching.pipeline import Index, Query, Retriever
from recallnet.matching.source import Source
from recallnet.matching.words import Hits, Probes, Words, words_of

__all__ = [
    "Candidate",
    "Claim",
    "Clue",
    "ExponentialTail",
    "Features",
    "FileMedium",
    "Filter",
    "Fit",
    "Hits",
    "Index",
    "Library",
    "Null",
    "Prior",
    "Probes",
    "Query",
    "Relation",
    "Retriever",
    "Source",
    "UnsearchableError",
    "Words",
    "words_of",
]

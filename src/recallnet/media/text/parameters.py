"""The numbers on which the recall of text rests, in the order in which a cue meets them.

Where a number comes from is marked as one of these:

- *Fitted*: by `benchmarks/fit_text.py`, which writes it to `fitted.json`.
- *Tuned*: set by hand, on the families of strings that `benchmarks/fit_text.py` uses.
- *Cost*: it trades time or RAM for recall, and was set by hand on the same families.

`benchmarks/strings.py` checks them on other families, and `benchmarks/media.py` on the King James Bible. Information is
in nats, the unit of natural logarithms.
"""

from dataclasses import dataclass
from functools import cache

from recallnet.matching.calibration import ExponentialTail, Prior, fitted

#: Cost. A longer file is kept, and recalled, as a plain one.
MOST_BYTES = 64 * 2**20

# Tags (`index.py`). Both were chosen by hand, as what a label usually looks like.

#: A whole text is a tag if it is shorter than this, or if this many items share it.
TAG_LENGTH = 16
TAG_ITEMS = 3

# Retrieving (`tape.py`).

#: Cost. The table of n-grams has at least this many counts for each character, until that is ample. From there it grows
#: only to keep a count for every so many characters.
COUNTS_A_CHARACTER = 16
AMPLE_COUNTS = 2**20
CHARACTERS_A_COUNT = 8
#: Cost. A cue looks at about this many hits for each of its own characters, and for the root of the stored ones.
HITS_A_CHARACTER = 4
HITS_A_ROOT = 3
MOST_HITS = 2**21
#: Cost. The places that are aligned.
PLACES = 8

# The inverted index (`words.py`, `excerpts.py`, `inverted.py`). Stored words depend on the first five.

#: Cost. A posting names a page of about this size.
PAGE_BYTES = 2048
#: Cost. A stored text has a word for the n-gram of this length at every so many characters, or if it is short, oftener.
GRAM = 5
STEP = 4
SHORT_TEXT = 32
SHORT_STEP = 2
#: This share of the pages can be sampled. It is enough for the sample of a net that is just past `RESIDENT_BYTES`.
SAMPLED_PAGES = 1 / 16
#: Cost. Up to this much text is held in RAM, at about 15 bytes a character, and every n-gram of it is searched.
RESIDENT_BYTES = 2**24
#: Cost. Unless a cue is short, a posting must share this many more characters with it than the n-gram.
LONGER_PREFIX = 2
#: Cost. The most words of a cue that are looked up, the postings that each finds, and the farthest that those may be.
MOST_PROBES = 128
GRAM_NEIGHBOURS = 8
MOST_GRAM_DISTANCE = 20
#: Cost. The excerpts that are read for a cue, and for a stranger. A long cue gets fewer, of about so many bytes in all.
EXCERPTS = 32
LEFT_OUT_EXCERPTS = 6
EXCERPT_BYTES = 2**20
FEWEST_EXCERPTS = 4
#: Cost. The sample has about this many pages or this many bytes, whichever is less.
SAMPLE_PAGES = 2048
SAMPLE_BYTES = 2**20

# Verifying (`alignment.py`, `passage.py`).

#: Cost. An alignment may stray from its hit by this share of its length.
ALIGNMENT_SLACK = 1 / 2
#: By hand. A change is widened to whole words, by at most this many characters on each side.
LONGEST_WORD = 24
#: Cost. Past this many changes, the nearest ones are reported as one.
MOST_CHANGES = 256

# Scoring (`scoring.py`).

#: Tuned. The variation that even a perfect fit is charged, which keeps its score finite.
LEAST_VARIATION = 0.05
#: The score of unrelated texts, in which no more agrees than differs. No score is lower.
UNRELATED = 0.0
#: Tuned. A winner's lead is its score less this share of its best rival's. With 0, long texts lead by their length
#: alone. With 1, a stored text that has a sibling leads by less than that sibling does when it is left out.
RIVAL_SHARE = 0.5
#: By hand. A passage that a cue shares with a stored *document* counts by itself from this many characters on, some
#: seven words. Unrelated texts share phrases of this many. A document has at least this many.
SHORTEST_PASSAGE = 40
COMMON_PHRASE = 16
SHORTEST_DOCUMENT = 256
#: By hand, on the copyright files of `benchmarks/strings.py`, which share whole licences. In a cue that is longer than
#: a prompt, a passage counts only if this share of the shorter text agrees, as after a cut or an insertion.
LONGEST_PROMPT = 1500
NEARLY_ALL = 0.98
#: Tuned. Against coincidence, characters are predicted from n-grams of this order, none counts for more than this, and
#: each edit is charged this besides the choice of its place.
COINCIDENCE_ORDER = 3
MOST_NATS_A_CHARACTER = 7.0
COINCIDENCE_NATS_AN_EDIT = 2
#: The score is the fit's information. It is a negative log probability, and each stored character is one try.
COINCIDENCE_TAIL = ExponentialTail(rate=1, growth=1)

# The collection's own null (`left_out.py`, `significance.py`).

#: Cost. How many stored texts are left out in turn, at most, and how many characters in all.
LEFT_OUT = 1024
LEFT_OUT_CHARACTERS = 2**19
#: Cost. Texts that are too long for this many of them to fit in are not left out.
FEWEST_LEFT_OUT = 16
#: Cost. The places that are aligned for each.
LEFT_OUT_PLACES = 3
#: Cost. A winner with this many related rivals has its neighbours left out too: so many, and so many characters.
CROWD = 3
NEIGHBOURS = 64
NEIGHBOUR_CHARACTERS = 2**16
#: Cost. They are left out anew once the collection has grown by a part in about this many.
GROWTH_DIVISOR = 8
#: By hand. A cue that covers less of a stored text is a fragment, and is compared with other fragments.
WHOLE = 3 / 4
#: Cost. With a p-value above this, a cue is not worth leaving texts out for. It is past any usual `false_accepts`.
HOPELESS = 0.25
#: By hand. Strangers get no mistake, one, or this share of wrong characters if the cue has a third as many.
MANY_MISTAKES = 0.1
#: Cost. A text within another is not checked for being a sibling if it makes up less than this.
LEAST_SIBLING_SHARE = 0.25
#: By hand. A passage may stand in this many different texts and still be each one's own.
FEW_HOLDERS = 3


@dataclass(frozen=True)
class Model:
    """The fitted numbers.

    Attributes
    ----------
    change_weights
        Of the logistic regression that tells a variation from a mistake, on the columns of `describe_changes`.
    rivals, left_out
        The priors of the two nulls.
    """

    change_weights: tuple[float, ...]
    rivals: Prior
    left_out: Prior


@cache
def model() -> Model:
    """What `fitted.json` holds."""
    numbers = fitted(__file__)
    return Model(tuple(numbers["change_weights"].values()), Prior(**numbers["rivals"]), Prior(**numbers["left_out"]))

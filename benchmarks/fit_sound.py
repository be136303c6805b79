"""Fit how unseen sounds score, and write the numbers to `media/sound/fitted.json`.

The collections are words and sentences of the speakers george and lucas, and generated tunes, each small and large.
For each method, the scale is the mean excess in the longest tenth of the unseen cues' leads. The floor is the lowest
at which no collection accepts more than half the stated share of them. The other speakers only check the result.
"""

import bisect
import itertools

import numpy as np
import sound_families as families
import spoil_media
from common import LEVELS, write_fitted

from recallnet.matching.calibration import Prior
from recallnet.matching.filters import EVERYTHING
from recallnet.media import table
from recallnet.media.sound import parameters as params
from recallnet.media.sound.cue import Heard
from recallnet.media.sound.search import match_waveforms
from recallnet.media.sound.significance import Strangers
from recallnet.media.sound.verify import Match

SIZES = 10, 600  # Stored, as far as the clips go.
CUES = 400
STATED = [level for level in LEVELS if level >= 0.01]  # So many cues cannot measure a lower level.
# The floor leaves this much room, for sampling error and for collections that are larger or more alike than these.
SAFETY = 2
# The prior counts for as much as a full shortlist of rivals would.
WEIGHT = params.PLACES
# The floors that are tried. Each waveform above the floor may be followed along the whole cue, so a lower one is dear.
FLOORS = {"waveform": np.arange(40, 160) / 10, "spectrogram": np.arange(160) / 10}
DAMAGE = [
    lambda x, rng: x,
    lambda x, rng: spoil_media.noisy(x, 10, rng),
    lambda x, rng: spoil_media.noisy(x, 0, rng),
    lambda x, rng: x[len(x) // 4 : len(x) * 3 // 4],
    lambda x, rng: spoil_media.reverberant(x, families.RATE, rng),
]


def index_of(sounds):
    medium = table.of_kind("sound")
    features = [medium.extract(medium.convert((samples, families.RATE))) for samples in sounds]
    index = medium.new_index(lambda trigger, role, start, stop: features[trigger].extra[role][start:stop])
    for trigger, own in enumerate(features):
        index.add(trigger, own.data)
    return index


def shortlists(stored, unseen, rng):
    """For each method, the matches of each unseen cue's first try."""
    index = index_of(stored)
    found = {"waveform": [], "spectrogram": []}
    for samples, spoil in zip(itertools.islice(itertools.cycle(unseen), CUES), itertools.cycle(DAMAGE), strict=False):
        heard = Heard.of(spoil(samples, rng).astype(np.float32))
        if heard is None:
            continue
        by_window = [index.positions(heard, window, EVERYTHING) for window in heard.windows()]
        if by_window[0]:
            found["waveform"].append(match_waveforms(heard, by_window[0]))
        if by_window[0] and len(heard.power) >= params.LONG_FRAMES:
            found["spectrogram"].append(Match.by_spectrograms(heard, list(itertools.chain(*by_window))))
    return found


def collections(speakers, kinds, rng):
    """For each method, the shortlists of each collection."""
    clips = families.clips_of(speakers, rng)
    by_method = {"waveform": {}, "spectrogram": {}}
    for family, size in itertools.product(kinds, SIZES):
        members = list(family(clips, rng))
        stored = members[: min(size, len(members) * 3 // 5)]
        for method, own in shortlists(stored, members[len(stored) :], rng).items():
            if len(own) >= CUES // 2:  # Few words are long enough for their spectrograms to be tried.
                by_method[method][f"{family.__name__}, {len(stored)}"] = own
    return by_method


def accepted(strangers, cues):
    """The share of these cues that is accepted at each of the stated levels."""
    p_values = [min(candidate.p_value for candidate in strangers.candidates(matches, tries=1)) for matches in cues]
    return np.array([np.mean(np.array(p_values) <= level) for level in STATED])


def lead(matches):
    """That of the best place over the best other one."""
    best, *rest = sorted(matches, key=lambda match: -match.score)
    rivals = (match for match in rest if match.position.trigger != best.position.trigger or match.is_apart_from(best))
    return best.score - next(rivals, best).score


def fit(method, by_collection):
    excesses = []
    for cues in by_collection.values():
        leads = np.array([lead(matches) for matches in cues])
        start = np.quantile(leads, 0.9)
        excesses.append(leads[leads > start] - start)
    # Waveforms' leads are far longer among short words than elsewhere, so a pooled scale would be too small for those.
    scale = max(map(np.mean, excesses)) if method == "waveform" else np.concatenate(excesses).mean()
    prior = Prior(round(float(scale), 2), WEIGHT)

    def is_honest(floor):
        shares = (accepted(Strangers(floor, prior), cues) for cues in by_collection.values())
        return all((SAFETY * own <= STATED).all() for own in shares)

    floors = FLOORS[method].tolist()
    return Strangers(floors[bisect.bisect_left(floors, True, key=is_honest)], prior)


def main():
    rng = np.random.default_rng(0)
    speech = [families.words, families.sentences]
    used = collections(families.FITTED_SPEAKERS, [*speech, families.tunes], rng)
    left_out = collections(families.OTHER_SPEAKERS, speech, rng)
    numbers = {}
    for method, by_collection in used.items():
        strangers = fit(method, by_collection)
        numbers[method] = {"floor": strangers.floor, "scale": strangers.prior.scale, "weight": WEIGHT}
        print(f"\n{method}: {numbers[method]}\nAccepted at {STATED}:")
        for title, own in ("fitted", by_collection), ("left out", left_out[method]):
            for name, cues in own.items():
                print(f"  {title}: {name} ({len(cues)} cues)", accepted(strangers, cues).round(3))
    write_fitted("sound", __file__, numbers)


if __name__ == "__main__":
    main()

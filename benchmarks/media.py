"""Recall of photographs, sounds and text, beside the usual tools for each.

The design was tuned on BSDS500's training photographs, on the speakers george and lucas, and on other
text. Here the cues come from the other photographs, the other speakers and the King James Bible (the
`bible` command of Debian's bible-kjv). Each peer gets the one threshold that lets 1% of unseen cues through.
"""

import time
from dataclasses import dataclass
from pathlib import Path

import figures
import numpy as np
import spoil_media
from common import DATA, in_scratch_folder, once, percent, seconds, timed
from inputs import bible_lines, samples_of
from peers import LogMel, RootSift
from PIL import Image
from rapidfuzz import fuzz, process

import recallnet as rn
from recallnet.media.text.folding import fold

CONFIDENCE = 0.99  # What `recall` asks for by default.


@dataclass(frozen=True)
class Scores:
    """How one side fared with one kind of damage."""

    seen: np.ndarray  # For each cue of a stored item. A wrong answer scores -1.
    unseen: np.ndarray
    seconds: float  # For one cue.

    def cells(self, threshold):
        accepted = np.mean(self.seen > threshold)
        falsely_accepted = np.mean(self.unseen > threshold)
        return percent(accepted), percent(falsely_accepted), 1e3 * self.seconds


def score(recall, cues, triggers, strangers, contains):
    """`recall` maps a cue to its best trigger and that trigger's score."""
    time.sleep(0.2)  # Other libraries' threads go idle.
    spent, answers = timed(lambda: [recall(cue) for cue in cues])
    seen = []
    for cue, trigger, (best, best_score) in zip(cues, triggers, answers, strict=True):
        is_right = best == trigger or (best is not None and contains(cue, best))
        seen.append(best_score if is_right else -1)
    unseen = [recall(cue)[1] for cue in strangers if not contains(cue, None)]
    return Scores(np.array(seen), np.array(unseen), spent / len(cues))


def compare(title, peer_name, kinds, seen, unseen, memory, net, peer, contains=lambda cue, trigger: False):
    """Yield a table of our recall beside a peer's, with a row for each kind of damage.

    `seen` maps triggers to originals, and each of `kinds` turns an original into a cue. `contains` says whether
    another trigger is a right answer too, or with None for the trigger, whether any is.
    """

    def recall(cue):
        found = memory.recall({net: cue})
        return found.best, found.confidence

    yield title, "Accepted", "Unseen", "ms", f"{peer_name}: accepted", "Unseen", "ms"
    rng = np.random.default_rng(2027)
    ours = {}
    theirs = {}
    for name, spoil in kinds.items():
        cues = [spoil(original, rng) for original in seen.values()]
        strangers = [spoil(original, rng) for original in unseen]
        recall(cues[0])  # Loads the kernels.
        ours[name] = score(recall, cues, seen.keys(), strangers, contains)
        theirs[name] = score(peer, cues, seen.keys(), strangers, contains)
    threshold = np.quantile(np.concatenate([scores.unseen for scores in theirs.values()]), 0.99)
    for name in kinds:
        yield name, *ours[name].cells(CONFIDENCE), *theirs[name].cells(threshold)


def photo_paths(folder):
    return sorted((DATA / "bsds500" / folder).glob("*.jpg"))


def stored_photos():
    """The 100 photographs that give the cues, and then 100 of those that the design was tuned on."""
    return photo_paths("val") + photo_paths("train")[:100]


def photos():
    memory = rn.Memory()
    peer = RootSift()
    for path in stored_photos():
        memory.learn({"photo": path})
        peer.learn(path)
    seen = {trigger: Image.open(path) for trigger, path in enumerate(photo_paths("val"))}
    unseen = [Image.open(path) for path in photo_paths("train")[100:]]
    held_out = {f"{name} *": spoil for name, spoil in spoil_media.PHOTO_HELD_OUT.items()}
    kinds = spoil_media.PHOTO | held_out
    yield from compare("Photographs, 200", "RootSIFT", kinds, seen, unseen, memory, "photo", peer.recall)


def learning():
    stored = stored_photos()
    memory = rn.Memory()
    peer = RootSift()
    rn.Memory().learn({"photo": photo_paths("train")[-1]})  # Loads the kernels.
    yield "Learning, ms a photograph", "One by one", "As a batch", "RootSIFT"
    one_by_one = once(lambda: [memory.learn({"photo": path}) for path in stored])
    theirs = once(lambda: [peer.learn(path) for path in stored])
    batch = once(lambda: rn.Memory().learn_many({"photo": stored}))
    yield "481 x 321", *(1e3 * spent / len(stored) for spent in (one_by_one, batch, theirs))


def sounds():
    paths = np.random.default_rng(2027).permutation(sorted((DATA / "fsdd").glob("*.wav"))).tolist()
    clips = [samples_of(path) for path in paths]
    memory = rn.Memory()
    memory.learn_many({"sound": paths[:1600]})
    fresh = [i for i, path in enumerate(paths) if path.stem.split("_")[1] not in ("george", "lucas")]
    seen = {i: clips[i] for i in fresh[:200]}
    unseen = [clips[i] for i in fresh if i >= 1600]
    kinds = {name: lambda x, rng, spoil=spoil: spoil(x, 8000, rng) for name, spoil in spoil_media.SOUND.items()}
    peer = LogMel(clips[:1600])
    yield from compare("Spoken digits, 1,600", "Log-mel", kinds, seen, unseen, memory, "sound", peer.recall)


def text():
    lines = bible_lines()
    folded = [fold(line) for line in lines[:10_000]]
    memory = rn.Memory()
    memory.learn_many({"line": lines[:10_000]})
    whole = "\n".join(folded)

    def contains(cue, trigger):
        return fold(cue) in (whole if trigger is None else folded[trigger])

    def peer(cue):
        _, best_score, best = process.extractOne(fold(cue), folded, scorer=fuzz.partial_ratio)
        return best, best_score

    seen = dict(enumerate(lines[:500]))
    unseen = lines[10_000:10_500]
    kinds = spoil_media.TEXT
    yield from compare("Lines, 10,000", "RapidFuzz", kinds, seen, unseen, memory, "line", peer, contains)


def big():
    """One large photograph. The peer looks at it at 560 pixels, and recallnet at about 2,000."""
    rng = np.random.default_rng(2027)
    enlarged = Image.open(photo_paths("val")[0]).resize((4242, 2828), Image.BICUBIC)
    noisy = (np.asarray(enlarged) + rng.normal(0, 3, (2828, 4242, 3))).clip(0, 255).astype(np.uint8)
    path = Path("big.jpg")
    crop = Path("crop.jpg")
    memory = rn.Memory()
    peer = RootSift()
    yield "A 12-megapixel JPEG", "ms", "RootSIFT, ms"
    with in_scratch_folder():
        Image.fromarray(noisy).save(path, quality=92)
        enlarged.crop((800, 600, 3300, 2300)).save(crop)
        ours = seconds(lambda: memory.learn({"photo": path}))
        theirs = seconds(lambda: peer.learn(path))
        yield "Learning", 1e3 * ours, 1e3 * theirs
        ours = seconds(lambda: memory.recall(crop).item["photo"])
        theirs = seconds(lambda: peer.recall(peer.open(crop)))
        yield "Recall from a 4-megapixel crop", 1e3 * ours, 1e3 * theirs


PARTS = [photos, learning, sounds, text, big]

if __name__ == "__main__":
    figures.run(PARTS, __doc__)

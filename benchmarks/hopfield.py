"""The attractor memories: speed beside hopfieldnetwork and NumPy, capacity, and recall of MNIST."""

import tracemalloc

import numpy as np
from common import header, images, row, seconds, show_blas
from hopfieldnetwork import HopfieldNetwork

import recallnet as rn

UNITS, PATTERNS, BATCH = 1024, 100, 1000


def noisy_spins(units=UNITS, count=PATTERNS, batch=BATCH, seed=0):
    """Random patterns, and cues with a tenth of their units flipped."""
    rng = np.random.default_rng(seed)
    patterns = rng.choice(np.int8([-1, 1]), (count, units))
    return patterns, patterns[np.arange(batch) % count] * rng.choice(
        np.int8([-1, 1]), (batch, units), p=(0.1, 0.9)
    )


def with_hopfieldnetwork(patterns):
    peer = HopfieldNetwork(N=patterns.shape[1])
    for pattern in patterns:
        peer.train_pattern(pattern)

    def recall(cue):
        peer.set_initial_neurons_state(cue.copy())
        peer.update_neurons(0, "async", run_max=True)

    return recall


def with_numpy(patterns, beta):
    """The modern net's update in float32, for as many sweeps as ours made, and one to see that it has ended."""
    flat = patterns.reshape(len(patterns), -1).astype(np.float32)
    squares = flat * flat
    halves = squares.sum(axis=1) / 2

    def update(states, known=None):
        scores = states @ flat.T
        scores -= halves if known is None else known @ squares.T / 2
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(np.maximum(scores * np.float32(beta), -60, out=scores), out=scores)
        return scores @ flat / scores.sum(axis=1, keepdims=True)

    def recall(cues, sweeps):
        states = cues.reshape(-1, flat.shape[1]).astype(np.float32)
        if (unknown := np.isnan(states)).any():
            states = np.where(unknown, update(np.nan_to_num(states), (~unknown).astype(np.float32)), states)
        for _ in range(sweeps + 1):
            states = update(states)
        return states

    return recall


def classic():
    header("Rule", "One cue, us", "hopfieldnetwork, us", "Ratio", "A cue of 1,000, us", "Ratio")
    patterns, cues = noisy_spins()
    peer = with_hopfieldnetwork(patterns)
    theirs = 1e4 * seconds(lambda: [peer(cue) for cue in cues[:100]], 3)
    for rule in "hebb", "projection":
        net = rn.Hopfield(patterns, rule)
        one = 1e4 * seconds(lambda net=net: [net.recall(cue).states for cue in cues[:100]], 15)
        many = 1e3 * seconds(lambda net=net: net.recall(cues).states, 15)
        row(rule, one, theirs, theirs / one, many, theirs / many)


def modern():
    header(
        "10,000 images",
        "Cue",
        "Recalled",
        "1,000 cues, ms",
        "NumPy",
        "Ratio",
        "One cue, ms",
        "NumPy",
        "Ratio",
    )
    for name in "mnist", "fashion-mnist":
        patterns = images(name)[0][:10_000]
        net, some = rn.ModernHopfield(patterns), patterns[::10]
        masked = rn.damage.spoil(some * 1.0, lambda x, _: rn.damage.half(x, fill=np.nan))
        noisy = rn.damage.spoil(some, lambda x, rng: rn.damage.noise(x, 0.2, seed=rng))
        soft = rn.ModernHopfield(patterns, beta=net.beta / 1000)
        for kind, model, cues in (
            ("half masked", net, masked),
            ("noise", net, noisy),
            ("noise, beta / 1,000", soft, noisy),
        ):
            peer, found = with_numpy(patterns, model.beta), model.recall(cues, sweeps=2)
            sweeps, cells = int(np.median(found.sweeps)), []
            for batch in cues, cues[0]:
                ours = seconds(lambda: model.recall(batch, sweeps=2))  # noqa: B023
                theirs = seconds(lambda: peer(batch, sweeps))  # noqa: B023
                cells += [1e3 * ours, 1e3 * theirs, theirs / ours]
            row(name, kind, f"{(abs(found.states - some).max(axis=(1, 2)) < 0.5).mean():.1%}", *cells)


def peak_memory():
    patterns = images("mnist")[0]
    cues = rn.damage.spoil(patterns[:2000], "noise")
    header("60,000 images (47 MB), 2,000 cues", "Peak, MB")
    for name, beta in ("default beta", None), ("a flat softmax", 1e-7):
        tracemalloc.start()
        rn.ModernHopfield(patterns, beta).recall(cues, sweeps=1)
        row(name, tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()


if __name__ == "__main__":
    show_blas()
    classic()
    modern()
    peak_memory()

"""A lattice orders as it cools through Onsager's critical temperature. Writes phase-transition.png."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import recallnet as rn
from recallnet.output import free_name

SIDE, CRITICAL = 32, 2 / np.log(1 + np.sqrt(2))
model = rn.Ising.lattice(SIDE, SIDE)
temperatures = np.linspace(1.5, 3.5, 21)
draws = [model.sample(256, t, burn_in=3000, thin=100, seed=0) for t in temperatures]
magnetisations = [abs(states.mean(axis=1)).mean() for states in draws]

figure = Figure((9, 3), layout="constrained")
curve, *pictures = figure.subplots(1, 4, width_ratios=(2, 1, 1, 1))
below = np.linspace(1.5, CRITICAL, 200)
curve.plot(below, np.maximum(1 - np.sinh(2 / below) ** -4, 0) ** (1 / 8), label="exact")
curve.plot(temperatures, magnetisations, "o", markersize=4, label=f"{SIDE} x {SIDE}")
curve.set(xlabel="temperature", ylabel="magnetisation")
curve.legend(frameon=False, fontsize=8, loc="upper right")
for axes, i in zip(pictures, (3, 9, 20), strict=True):
    axes.imshow(draws[i][0].reshape(SIDE, SIDE), cmap="gray")
    axes.set(title=f"T = {temperatures[i]:.1f}", xticks=[], yticks=[])
figure.savefig(path := free_name(Path("phase-transition.png")))
print(f"The magnetisation falls from {magnetisations[0]:.2f} to {magnetisations[-1]:.2f}. Wrote {path}")

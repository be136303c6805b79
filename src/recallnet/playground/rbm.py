"""The RBM page: training on the built-in images, an epoch a request."""

from typing import Any

import numpy as np

import recallnet
from recallnet import datasets
from recallnet.playground.calls import Asked, data_url
from recallnet.plots.levels import mosaic, pictures

MOST_HIDDEN = 256

_EPOCHS, _DREAMS, _DREAM_STEPS, _SHOWN = 300, 16, 3, 64


class Training:
    def __init__(self, asked: Asked) -> None:
        sample = datasets.fashion_sample()
        images, self._unseen = sample.images / np.float32(255), sample.test_images / 255
        self._rbm = recallnet.RBM(asked.number("hidden", 1, MOST_HIDDEN, 64), n_iter=0, gibbs_steps=1).fit(
            images
        )
        self._epochs = self._rbm.set_params(n_iter=_EPOCHS, warm_start=True).fit_epochs(images)
        self._dreams = images[:_DREAMS]

    def filters(self, _: Asked) -> dict[str, Any]:
        filters = pictures(self._rbm.components_[:_SHOWN].reshape(-1, 28, 28), signed=True)
        errors = self._rbm.history_["reconstruction_error"]
        return {
            "epoch": len(errors),
            "epochs": _EPOCHS,
            "errors": errors,
            "picture": data_url(mosaic(filters, 8, 1, 1)),
        }

    def step(self, asked: Asked) -> dict[str, Any]:
        next(self._epochs, None)
        return self.filters(asked)

    def dream(self, _: Asked) -> dict[str, Any]:
        for _step in range(_DREAM_STEPS):
            self._dreams = self._rbm.gibbs(self._dreams)
        means = self._rbm.inverse_transform(self._rbm.transform(self._dreams))
        return {"picture": data_url(mosaic(pictures(means.reshape(-1, 28, 28)), 4, 1, 1))}

    def example(self, asked: Asked) -> dict[str, Any]:
        """An image that the model has never seen."""
        return {
            "values": self._unseen[asked.number("number", 0, 2**53) % len(self._unseen)].reshape(-1).round(3)
        }

    def fill(self, asked: Asked) -> dict[str, Any]:
        values = np.array(asked.get("values", list), np.float64).reshape(1, -1)
        return {"picture": data_url(self._rbm.fill(values, steps=60).reshape(28, 28))}

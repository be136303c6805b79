"""RBMs beside scikit-learn's, and the published figures. Name parts to run only those."""

import sys
import time

import numpy as np
from common import DATA, header, once, row, show_blas
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline

import recallnet as rn


def greys(name):
    data = {"mnist": rn.datasets.mnist, "fashion-mnist": rn.datasets.fashion_mnist}[name](DATA / name)
    train, test = (part.reshape(-1, 784) / np.float32(255) for part in (data.images, data.test_images))
    return train, data.labels, test, data.test_labels


def binarised(rows):
    return (np.random.default_rng(0).random(rows.shape, np.float32) < rows).astype(np.float32)


def race():
    train, _, test, _ = greys("mnist")
    train, test = binarised(train), binarised(test)
    judge, results = rn.RBM(500, n_iter=0, random_state=0).fit(train), []
    header("Model", "Best test log-likelihood", "At epoch", "Seconds to there")
    for rate, size in (0.1, 10), (0.01, 10), (0.1, 100), (0.03, 100):
        peer, spent, scores = BernoulliRBM(500, learning_rate=rate, batch_size=size, random_state=0), 0.0, []
        for epoch in range(1, 21):  # The same updates as its fit makes, with a look after every second epoch.
            start = time.perf_counter()
            if epoch == 1:
                peer.set_params(n_iter=1).fit(train)
                rng = np.random.RandomState(1)
            else:
                for first in range(0, len(train), size):
                    peer._fit(train[first : first + size], rng)
            spent += time.perf_counter() - start
            if epoch % 2 == 0:
                for name in "components_", "intercept_hidden_", "intercept_visible_":
                    setattr(judge, name, getattr(peer, name).copy())
                scores.append((judge.score(test), epoch, spent))
        results.append(max(scores))
        row(f"BernoulliRBM, rate {rate}, batch {size}", *results[-1])
    for count in 1, 2, 3, 4, 6, 8, 12, 20:
        model = rn.RBM(500, n_iter=count, random_state=0)
        spent = once(lambda model=model: model.fit(train))
        row("RBM, defaults", score := model.score(test), count, spent)
        if score > max(results)[0]:
            break


def likelihoods():
    train, _, test, _ = greys("mnist")
    header("Model", "Test log-likelihood", "Seconds")
    for model, rows, held in (
        (rn.RBM(16, n_iter=30, random_state=0), train > 0.5, test > 0.5),
        (rn.RBM(500, random_state=0), train, binarised(test)),
        (rn.RBM(500, n_iter=100, gibbs_steps=5, weight_decay=1e-4, random_state=0), train, binarised(test)),
    ):
        spent = once(lambda model=model, rows=rows: model.fit(rows))
        row(model, model.likelihood(held, chains=256, steps=20_000), spent)


def classifiers():
    header("Data", "Pre-training", "Test error", "Seconds")
    for name in "mnist", "fashion-mnist":
        train, labels, test, answers = greys(name)
        for pretraining in "auto", 0:
            model = rn.DBNClassifier(pretrain_iter=pretraining, random_state=0)
            spent = once(lambda m=model, X=train, y=labels: m.fit(X, y))
            row(name, pretraining, f"{1 - model.score(test, answers):.2%}", spent)


def digits():
    X, y = load_digits(return_X_y=True)
    header("Features for logistic regression", "Accuracy, 5 folds")
    for title, steps, rows in (
        ("Raw pixels / 16", [], X / 16),
        ("BernoulliRBM, defaults", [BernoulliRBM(random_state=0)], X / 16),
        ("RBM, defaults", [rn.RBM(random_state=0)], X / 16),
        ("RBM, defaults, on 0..16 (Gaussian units)", [rn.RBM(random_state=0)], X),
    ):
        row(title, cross_val_score(make_pipeline(*steps, LogisticRegression(max_iter=2000)), rows, y).mean())


if __name__ == "__main__":
    show_blas()
    rn.RBM(500, n_iter=1).fit(np.eye(784))  # Loads the kernels.
    for part in race, digits, likelihoods, classifiers:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()

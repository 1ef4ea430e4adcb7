"""Saving, loading and predicting one row

Each entry is the ratio against scikit-learn's nearest model and pickle, and the target is 1. Both are fitted
to 5,000 × 10, and both files are synced to disk. Each loaded model must predict as its original does. Unlike
pickle, diglot verifies a checksum, and the type of every value and the range of every index that it loads.
"""

import os
import pickle
import tempfile
from pathlib import Path

import diglot as dg
from harness import Cell, duration, ratio_cell, timed
from peers import PAIRS, simulated

SECONDS = 0.2


def save_pickle(model, path):
    """As safely as diglot saves: a failure leaves the older file whole."""
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        pickle.dump(model, file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def cells(folder, X, y, pair):
    fit, peer, row = pair.fit(X, y), pair.peer.fit(X, y), X[:1]
    our_file, their_file = folder / "ours", folder / "theirs"
    contests = {
        "Save": (lambda: dg.save(fit, our_file), lambda: save_pickle(peer, their_file), [None, None]),
        "Load and predict": (
            lambda: pair.predict(dg.load(our_file), row),
            lambda: pickle.loads(their_file.read_bytes()).predict(row),
            [pair.predict(fit, row), peer.predict(row)],
        ),
        "Predict again": (lambda: pair.predict(fit, row), lambda: peer.predict(row), None),
    }
    for column, (*contestants, expected) in contests.items():
        (ours, theirs), answers = zip(*(timed(run, True, SECONDS) for run in contestants), strict=True)
        assert expected in (None, list(answers)), f"{pair.name}: {answers} after loading, {expected} before"
        yield ratio_cell(pair.name, column, theirs / ours)
        if column == "Load and predict":
            yield Cell(f"`{pair.name}`", "Its time", duration(ours), True)


def races():
    X, scores = simulated(5000, 10, classes=2)
    with tempfile.TemporaryDirectory() as folder:
        for pair in PAIRS:
            yield from cells(Path(folder), X, pair.response(scores), pair)

"""Loading a model and predicting one row

From a file, against unpickling scikit-learn's nearest model. Both are fitted to 5,000 × 10, and each loaded model is
checked against its own original.
"""

import pickle
import tempfile
from pathlib import Path

import numpy as np
from harness import Peer, race
from sklearn import (
    discriminant_analysis,
    ensemble,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    svm,
    tree,
)

import diglot as dg

# The model, whether it is a classifier, its options, and its peer.
PAIRS = [
    ("lm", False, {}, linear_model.LinearRegression()),
    ("ridge", False, {"penalty": 1}, linear_model.Ridge()),
    ("bayes_lm", False, {}, linear_model.BayesianRidge()),
    ("glm", True, {"family": "binomial"}, linear_model.LogisticRegression()),
    ("multinom", True, {}, linear_model.LogisticRegression()),
    ("lda", True, {}, discriminant_analysis.LinearDiscriminantAnalysis()),
    ("qda", True, {}, discriminant_analysis.QuadraticDiscriminantAnalysis()),
    ("naive_bayes", True, {}, naive_bayes.GaussianNB()),
    ("knn", True, {"k": 5}, neighbors.KNeighborsClassifier()),
    ("svm", True, {}, svm.SVC()),
    ("tree", True, {"cp": 0}, tree.DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7)),
    ("forest", True, {"n_trees": 100}, ensemble.RandomForestClassifier()),
    ("boost", True, {}, ensemble.HistGradientBoostingClassifier()),
    ("perceptron", True, {}, linear_model.Perceptron()),
    ("mlp", True, {"max_iter": 20}, neural_network.MLPClassifier(max_iter=20)),
]


def load_and_predict(folder, X, y, name, options, peer):
    fit, row = getattr(dg, name)(X, y, **options), X[:1]
    dg.save(fit, folder / "ours")
    (folder / "theirs").write_bytes(pickle.dumps(peer.fit(X, y)))

    def as_before(ours, theirs):
        return ours == fit.predict(row) and theirs == peer.predict(row)

    return race(
        f"`{name}`",
        lambda: dg.load(folder / "ours").predict(row),
        Peer(
            type(peer).__name__,
            lambda: pickle.loads((folder / "theirs").read_bytes()).predict(row),
            1,
            as_before,
        ),
    )


def races():
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 10))
    number = X @ random.normal(size=10) + random.normal(size=len(X))
    with tempfile.TemporaryDirectory() as folder:
        for name, classifies, options, peer in PAIRS:
            yield load_and_predict(Path(folder), X, number > 0 if classifies else number, name, options, peer)

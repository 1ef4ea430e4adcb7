"""Each model beside scikit-learn's nearest one, at equal settings."""

from dataclasses import dataclass, field

import numpy as np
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


@dataclass(frozen=True)
class Pair:
    name: str
    peer: object
    options: dict = field(default_factory=dict)
    classes: int | None = None  # the most that it takes; 0 for a regression

    def fit(self, X, y):
        return getattr(dg, self.name)(X, y, **self.options)

    def predict(self, fit, X):
        return fit.predict(X, "response" if self.classes == 0 else "class")

    def as_accurate(self, ours, theirs, truth):
        def error(predicted):
            predicted = np.asarray(predicted)
            return (
                np.mean((predicted - truth) ** 2) / truth.var()
                if self.classes == 0
                else np.mean(predicted != truth)
            )

        return error(ours) <= 1.1 * error(theirs) + 0.03

    def response(self, scores):
        """From a column of scores for each class."""
        return scores[:, 0] if self.classes == 0 else scores[:, : self.classes].argmax(axis=1).astype(str)


def simulated(rows, columns, classes=3):
    """Predictors, and noisy scores that depend on the first five."""
    random = np.random.default_rng(rows)
    X = random.normal(size=(rows, columns))
    signal = X[:, :5] @ random.normal(size=(5, classes))
    return X, signal + random.gumbel(size=signal.shape)


PAIRS = [
    Pair("lm", linear_model.LinearRegression(), classes=0),
    Pair("ridge", linear_model.Ridge(), {"penalty": 1, "standardize": False}, classes=0),
    Pair("bayes_lm", linear_model.BayesianRidge(), classes=0),
    Pair(
        "glm",
        linear_model.LogisticRegression(C=1e12, tol=1e-8, solver="newton-cholesky"),
        {"family": "binomial"},
        2,
    ),
    Pair("multinom", linear_model.LogisticRegression(C=1e12, tol=1e-8, solver="newton-cholesky")),
    Pair("lda", discriminant_analysis.LinearDiscriminantAnalysis()),
    Pair("qda", discriminant_analysis.QuadraticDiscriminantAnalysis(tol=1e-12)),
    Pair("naive_bayes", naive_bayes.GaussianNB()),
    Pair("knn", neighbors.KNeighborsClassifier(), {"k": 5}),
    Pair("svm", svm.SVC(gamma="auto"), {"scale": False}),
    Pair(
        "tree",
        tree.DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7),
        {"cp": 0, "xval": 0, "max_surrogate": 0},
    ),
    Pair("forest", ensemble.RandomForestClassifier(50, n_jobs=-1), {"n_trees": 50}),
    Pair(
        "boost", ensemble.HistGradientBoostingClassifier(max_iter=30, early_stopping=False), {"n_trees": 30}
    ),
    Pair(
        "perceptron",  # averaged, since a plain one's last epoch is too noisy to compare
        linear_model.SGDClassifier(
            "perceptron", penalty=None, learning_rate="constant", eta0=1, average=True, max_iter=10, tol=None
        ),
        {"max_iter": 10, "averaged": True},
    ),
    Pair(
        "mlp",
        # Seeded, and with a longer step, since ten epochs of 100 rows end near where chance starts them.
        neural_network.MLPClassifier(max_iter=10, learning_rate_init=0.003, random_state=0),
        {"solver": "adam", "max_iter": 10, "batch_size": 200, "step": 0.003, "seed": 0},
    ),
]

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score

import diglot as dg
from diglot.core.registry import model_class, model_names

QUICK = {
    "forest": {"n_trees": 10},
    "boost": {"n_trees": 10},
    "mlp": {"hidden": 3},
    "perceptron": {"averaged": True},
    "knn": {"k": 5},
}
TASKS = [(name, task) for name in model_names() for task in model_class(name).tasks]


@pytest.mark.parametrize("terms", ["a + b + g", "scale(a) + poly(b, 2) + I(a > median(a))"])
@pytest.mark.parametrize(("name", "task"), TASKS)
def test_every_model_predicts_as_its_refits_do(frame, refitted, name, task, terms):
    numeric = task == "regression"
    options = {"family": "binomial"} if name == "glm" and not numeric else QUICK.get(name, {})
    fit = getattr(dg, name)(f"{'y' if numeric else 'two'} ~ {terms}", frame, **options)
    found = dg.cv(fit, folds=3, seed=1)
    expected = refitted(fit, frame, found.folds, "response" if numeric else "class")

    pd.testing.assert_series_equal(found.predictions, expected, rtol=1e-9)  # the layout of X may differ
    losses = (frame.y - expected) ** 2 if numeric else frame.two != expected
    assert found.score == pytest.approx(losses.mean(), rel=1e-9)


@pytest.mark.parametrize("name", [name for name, task in TASKS if task == "classification"])
def test_every_classifier_ranks_rows_the_right_way_round(frame, name):
    options = {"family": "binomial"} if name == "glm" else QUICK.get(name, {})
    fit = getattr(dg, name)("two ~ a + abs(b / 10) + g", frame, **options)

    assert dg.cv(fit, 3, "auc", seed=1).score > 0.6


def test_fold_scores_are_scikit_learns(frame):
    X, y = frame[["a", "b"]].to_numpy(), frame.y.to_numpy()
    found = dg.cv(dg.lm(X, y), 5, ["r_squared", "rmse", "mae"], seed=1)
    names = ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"]
    scores = [
        cross_val_score(LinearRegression(), X, y, cv=PredefinedSplit(found.folds), scoring=s) for s in names
    ]
    expected = np.column_stack(scores) * [1, -1, -1]

    np.testing.assert_allclose(found.by_fold, expected, rtol=1e-10)
    np.testing.assert_allclose(found.table.score, expected.mean(axis=0), rtol=1e-10)
    np.testing.assert_allclose(found.table.std_error, expected.std(axis=0, ddof=1) / np.sqrt(5), rtol=1e-10)


def test_weighted_unequal_folds_give_cv_glmnets_estimate_and_error(r, frame):
    folds = np.resize([1, 1, 2, 3, 3, 3, 4], len(frame))
    code = """fit <- glmnet::cv.glmnet(cbind(d$a, d$b), d$y, weights = d$w, foldid = f, lambda = c(1, 0),
      control = list(thresh = 1e-20)); unname(c(fit$cvm[2], fit$cvsd[2]))"""
    found = dg.cv(dg.lm("y ~ a + b", frame, weights="w"), folds)

    # glmnet iterates to its threshold.
    np.testing.assert_allclose([found.score, found.std_error], r(code, d=frame, f=folds), rtol=1e-7)


@pytest.mark.parametrize("offset", ["a", "vector"])
@pytest.mark.parametrize("terms", ["b", "scale(b)"])
def test_weights_offsets_and_dropped_rows_follow_their_rows(frame, terms, offset):
    frame.loc[frame.index[[2, 40]], "b"] = np.nan
    given = {"weights": "w", "offset": "a"} if offset == "a" else {"weights": frame.w, "offset": frame.a}
    folds = np.arange(len(frame)) % 3
    found = dg.cv(dg.lm(f"y ~ {terms}", frame, na_action="exclude", **given), folds)
    parts = [
        dg.lm("y ~ b", frame[folds != k], weights="w", offset="a").predict(frame[folds == k])
        for k in range(3)
    ]

    pd.testing.assert_series_equal(found.predictions, pd.concat(parts).loc[frame.index], rtol=1e-10)


def test_a_logistic_model_of_numbers_is_a_classifier_and_counts_are_scored_as_shares(frame, refitted):
    frame = frame.assign(hit=1 * (frame.y > 1), wins=np.arange(90) % 4, losses=np.arange(90) % 3 + 1)
    fit = dg.glm("hit ~ scale(a)", frame, family="binomial")
    found = dg.cv(fit, 3, "log_loss", seed=1)
    assert found.score == pytest.approx(dg.log_loss(frame.hit, refitted(fit, frame, found.folds, "prob")))

    fit, trials = dg.glm("cbind(wins, losses) ~ a", frame, family="binomial"), frame.wins + frame.losses
    found = dg.cv(fit, 3, seed=1)
    expected = dg.mse(frame.wins / trials, refitted(fit, frame, found.folds, "response"), weights=trials)
    assert found.score == pytest.approx(expected)


@pytest.mark.parametrize("form", ["formula", "columns"])
def test_a_level_that_a_fold_lacks_is_named_and_its_rows_are_not_scored(frame, form):
    frame.loc["row0", "g"] = "alone"  # the baseline, which every other level is coded against
    fit = dg.lm("y ~ a + g", frame) if form == "formula" else dg.lm(frame[["a", "g"]], frame.y)
    folds = np.arange(len(frame)) % 3
    with pytest.warns(dg.DiglotWarning) as caught:
        found = dg.cv(fit, folds)
    others = frame[folds == 0][1:]

    assert "In 1 of 3 refits: `g` is never `alone`" in str(caught[0].message)
    assert "1 row" in str(caught[1].message)
    assert np.isnan(found.predictions["row0"])
    np.testing.assert_allclose(
        found.predictions[others.index], dg.lm("y ~ a + g", frame[folds != 0]).predict(others)
    )
    assert found.score == pytest.approx(((found.predictions - frame.y) ** 2).mean())


@pytest.mark.parametrize("terms", ["a", "scale(a)"])
def test_a_class_that_a_fold_lacks_counts_as_a_mistake(frame, terms):
    frame.loc[["row0", "row3"], "two"] = "maybe"
    with pytest.warns(dg.DiglotWarning, match="In 1 of 3 refits: The training rows have no `maybe`"):
        found = dg.cv(dg.lda(f"two ~ {terms}", frame), np.arange(90) % 3, ["error_rate", "log_loss"])

    assert found.score == pytest.approx((found.predictions != frame.two).mean())
    assert (found.class_scores.maybe[::3] == 0).all()
    np.testing.assert_allclose(found.class_scores.sum(axis=1), 1)


def test_a_fold_that_cannot_be_fitted_is_named(frame):
    with pytest.raises(dg.DiglotError, match="In fold 1: The response `two` has only one class"):
        dg.cv(dg.lda("two ~ a", frame), folds=frame.two)


def test_classes_that_depend_on_the_rows_are_refused(frame):
    with pytest.raises(dg.DiglotError, match="Make the response a column"):
        dg.cv(dg.lda("cut(y, 2) ~ a", frame), seed=1)


def test_a_metric_that_a_fold_lacks_is_left_out_of_the_mean(frame):
    folds = np.where(np.arange(90) < 2, 0, np.arange(90) % 2 + 1)
    frame.loc[["row0", "row1"], "two"] = "no"
    with pytest.warns(dg.DiglotWarning, match="`auc` is undefined in 1 of 3 folds"):
        found = dg.cv(dg.lda("two ~ a", frame), folds, "auc")

    assert found.score == pytest.approx(found.by_fold.auc[1:].mean())


@pytest.mark.parametrize("name", ["knn", "svm"])
def test_precomputed_columns_are_those_of_the_folds_own_rows(frame, name):
    X = frame[["a", "w"]].to_numpy()
    if name == "knn":
        fits = dg.knn(X, frame.two), dg.knn(cdist(X, X), frame.two, metric="precomputed")
    else:
        fits = (
            dg.svm(X, frame.two, kernel="linear", scale=False),
            dg.svm(X @ X.T, frame.two, kernel="precomputed"),
        )

    np.testing.assert_array_equal(*(dg.cv(fit, 3, seed=1).predictions for fit in fits))


@given(
    sizes=st.lists(st.integers(4, 30), min_size=2, max_size=4),
    count=st.integers(2, 7),
    seed=st.integers(0, 99),
)
def test_stratified_folds_share_out_every_class_evenly(sizes, count, seed):
    y = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes)).astype(str)
    table = pd.crosstab(dg.cv(dg.knn(np.arange(len(y)), y), count, seed=seed).folds, y).to_numpy()

    assert len(table) == count
    assert np.ptp(table, axis=0).max() <= 1
    assert np.ptp(table.sum(axis=1)) <= 1


@pytest.mark.parametrize("folds", [4, "loo"])
def test_a_group_is_never_split(frame, folds):
    found = dg.cv(dg.lda("two ~ a", frame), folds, groups="site", seed=1)

    assert (found.folds.groupby(frame.site).nunique() == 1).all()
    assert found.folds.nunique() == (12 if folds == "loo" else 4)
    assert np.ptp(found.folds.value_counts()) <= frame.site.value_counts().max()


def test_the_recorded_seed_repeats_the_folds(frame):
    fit = dg.lm("y ~ a", frame)
    first = dg.cv(fit)

    assert dg.cv(fit, seed=first.seed).folds.equals(first.folds)
    assert not dg.cv(fit, seed=first.seed + 1).folds.equals(first.folds)
    assert dg.cv(fit, first.folds).score == first.score


def test_the_same_seed_gives_the_same_rows_in_r(r, rscript):
    iris = r.data("iris").assign(site=np.resize(list("bAcaBCd"), 150))
    printed = rscript("""
    d <- transform(iris, site = rep_len(c("b", "A", "c", "a", "B", "C", "d"), 150))
    fit <- dg_lda(Species ~ Sepal.Width, d)
    cat(dg_cv(fit, seed = 3)$folds, "\\n", dg_cv(fit, 3, groups = "site", seed = 3)$folds, "\\n")
    cat(as.integer(row.names(dg_split(d, stratify = "site", seed = 3)$test)) - 1)
    """)
    fit = dg.lda("Species ~ Sepal.Width", iris)
    ours = dg.cv(fit, seed=3).folds, dg.cv(fit, 3, groups="site", seed=3).folds
    expected = [*map(list, ours), list(dg.split(iris, stratify="site", seed=3).test.index)]

    assert [list(map(int, line.split())) for line in printed.strip().splitlines()] == expected


def test_tasks_and_their_results_can_be_pickled_for_other_workers(frame):
    class Pickling(ThreadPoolExecutor):
        def submit(self, *task):
            function, fold = pickle.loads(pickle.dumps(task))
            return super().submit(lambda: pickle.loads(pickle.dumps(function(fold))))

    for terms in ("a + g", "scale(a) + g"):
        fit = dg.knn(f"three ~ {terms}", frame)
        with Pickling(2) as executor:
            spread = dg.tune(fit, {"k": [1, 5]}, seed=1, executor=executor)
        pd.testing.assert_frame_equal(spread.table, dg.tune(fit, {"k": [1, 5]}, seed=1).table)
    assert pickle.loads(pickle.dumps(spread)).best == spread.best


def test_a_loaded_fit_needs_data_and_then_gives_the_same(frame, tmp_path):
    fit = dg.lm("y ~ poly(a, 2)", frame, weights="w")
    dg.save(fit, tmp_path / "fit")
    with pytest.raises(dg.DiglotError, match="pass `data`"):
        dg.cv(dg.load(tmp_path / "fit"))

    assert dg.cv(dg.load(tmp_path / "fit"), data=frame, seed=1).score == dg.cv(fit, seed=1).score


def test_a_function_may_be_the_metric(frame):
    fit = dg.lda("three ~ a", frame)
    found = dg.cv(fit, metric=[lambda truth, predicted: np.mean(truth != predicted), "error_rate"], seed=1)

    assert found.table.score.loss == found.table.score.error_rate > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 to 90"),
        ({"folds": 91}, "from 2 to 90"),
        ({"folds": "ten"}, "must be a whole number"),
        ({"folds": [[1], [2, 3]]}, "`folds`"),
        ({"folds": [1, 2]}, "needs one for each of 90"),
        ({"folds": np.ones(90)}, "same fold"),
        ({"folds": np.arange(90) % 2, "groups": "site"}, "leave out `groups`"),
        ({"folds": 13, "groups": "site"}, "has 12 groups"),
        ({"groups": "sight"}, "no column `sight`"),
        ({"groups": [None, *"ab" * 44, "a"]}, "1 missing value"),
        ({"metric": "auc"}, "for numbers it must be"),
        ({"metric": "rsme"}, "Did you mean `rmse`"),
        ({"metric": lambda truth, predicted: truth}, "must return one number"),
        ({"positive": "a"}, "holds numbers"),
        ({"seed": -1}, "`seed` must be at least 0"),
        ({"stratify": "g"}, "True or False"),
    ],
)
def test_bad_arguments_are_named(frame, options, message):
    with pytest.raises(dg.DiglotError, match=message):
        dg.cv(dg.lm("y ~ a", frame), **options)


@pytest.mark.parametrize("model", [dg.lm, dg.tree])
@pytest.mark.parametrize("name", ["price €", "a-b", "2020"])
def test_the_names_of_columns_change_nothing(frame, model, name):
    renamed = frame.rename(columns={"y": name, "a": f"{name} (x)"})

    found = dg.cv(model(f"`{name}` ~ `{name} (x)` + b", renamed), seed=1)

    assert found.score == dg.cv(model("y ~ a + b", frame), seed=1).score


def test_a_dot_keeps_its_columns_on_other_data(frame, tmp_path):
    fit = dg.lm("y ~ . + I(b^2)", frame[["y", "a", "b"]])
    dg.save(fit, tmp_path / "fit.diglot")
    loaded, wider = dg.load(tmp_path / "fit.diglot"), frame.assign(leak=frame.y)

    assert dg.cv(fit, data=wider, seed=1).score == dg.cv(fit, seed=1).score
    assert dg.cv(loaded, data=wider, seed=1).score == dg.cv(fit, seed=1).score
    assert loaded.update(data=wider).coef.equals(fit.coef)
    with pytest.raises(dg.DiglotError, match="pass them as `data`"):
        dg.cv(fit, frame)


def test_series_in_another_order_than_the_rows_are_refused(frame):
    fit, site = dg.lm("y ~ a", frame), frame.site[::-1]
    for call in (
        lambda: dg.cv(fit, groups=site),
        lambda: dg.cv(fit, folds=site),
        lambda: dg.split(frame, stratify=site),
        lambda: dg.split((frame, site)),
    ):
        with pytest.raises(dg.DiglotError, match="row labels in another order"):
            call()


@pytest.mark.parametrize(("name", "option"), [("boost", "validation"), ("lasso", "folds")])
def test_an_option_by_row_follows_its_rows(name, option):
    random = np.random.default_rng(0)
    d = pd.DataFrame({"x": random.normal(size=90), "mark": random.integers(2, size=90)})
    d["y"] = (d.x + random.normal(size=90)).mask(d.index % 9 == 0)
    options = {option: "mark"} | ({"patience": 2} if name == "boost" else {})
    fitter, folds, whole = partial(getattr(dg, name), "y ~ x", **options), np.arange(90) % 2, d.dropna()
    fit = fitter(d)

    np.testing.assert_array_equal(fit.predict(d), fitter(whole).predict(d))
    held_out = whole[folds[whole.index] == 0]
    expected = fitter(whole.drop(held_out.index)).predict(held_out)
    np.testing.assert_allclose(dg.cv(fit, folds).predictions[held_out.index], expected)
    np.testing.assert_allclose(fit.update(data=d[::-1], **options).predict(d), fit.predict(d))
    for other in (lambda: fit.update(data=d[::-1]), lambda: dg.cv(fit, data=d[::-1])):
        with pytest.raises(dg.DiglotError, match=f"`{option}` belongs to its training rows"):
            other()

"""SHAP values against Shapley's formula over every subset, and as users call for them."""

import json
from dataclasses import replace
from itertools import combinations
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import diglot as dg
from diglot.api.inputs import new_rows
from diglot.core.registry import model_tasks

ROUNDING = {"rtol": 0, "atol": 1e-10}


def enumerated(worth, count):
    """Shapley's formula, with the features on the last axis."""
    subsets = [known for size in range(count + 1) for known in combinations(range(count), size)]
    worths = {frozenset(known): worth(known) for known in subsets}
    values = [
        sum((worths[s | {j}] - worths[s]) / count / comb(count - 1, len(s)) for s in worths if j not in s)
        for j in range(count)
    ]
    return np.stack(values, axis=-1)


def branch_taken(nodes, node, x):
    splits = nodes.splits
    for split in range(nodes.split_start[node], nodes.split_start[node + 1]):
        value, routes = x[splits.column[split]], splits.routes_of(split)
        if not len(routes) and not np.isnan(value):
            return int((value >= splits.threshold[split]) != splits.flipped[split])
        if value < len(routes) and routes[int(value)] >= 0:
            return routes[int(value)]
    return nodes.missing[node]


def expected_value(nodes, counts, node, x, known):
    """Follow the row at splits on the known columns, and the training weight at the others."""
    if not counts[node]:
        return nodes.value[node]
    children = nodes.child[node] + np.arange(counts[node])
    if nodes.splits.column[nodes.split_start[node]] in known:
        branch = branch_taken(nodes, node, x)
        return nodes.value[node] if branch < 0 else expected_value(nodes, counts, children[branch], x, known)
    shares = nodes.cover[children] / nodes.cover[node if nodes.missing[node] < 0 else children].sum()
    below = [expected_value(nodes, counts, child, x, known) for child in children]
    return shares @ below + (1 - shares.sum()) * nodes.value[node]


def with_gaps(table):
    return table.assign(a=table.a.mask(table.index % 7 == 0), g=table.g.mask(table.index % 5 == 0))


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        ("tree", "y ~ a + b + c + g", {"cp": 0.001, "min_split": 6}),
        ("forest", "y ~ a + b + c + g", {"n_trees": 3, "seed": 1}),
        ("boost", "y ~ a + b + c + g", {"n_trees": 3, "min_bucket": 3, "seed": 1}),
        ("boost", "y ~ a + log(a) + b + g + c", {"n_trees": 3, "min_bucket": 3, "seed": 1}),
    ],
)
def test_tree_shap_is_shapleys_formula(table, model, formula, options):
    rows = with_gaps(table)
    fit = getattr(dg, model)(formula, rows, **options)
    inner, shap = fit._record.fit, dg.shap_values(fit, rows[:8])
    nodes = replace(inner.nodes, cover=inner.weight) if model == "tree" else inner.nodes.expanded()
    owners = [fit.columns.index(name.removeprefix("log(").rstrip(")")) for name in inner.schema.columns]
    counts, X = nodes.child_counts(), new_rows(fit._record, rows[:8]).data.X

    def worth(known):
        columns = [j for j, owner in enumerate(owners) if owner in known]
        return np.array(
            [sum(expected_value(nodes, counts, r, x, columns)[0] for r in nodes.roots) for x in X]
        )

    np.testing.assert_allclose(
        shap.values, enumerated(worth, 4) / (3 if model == "forest" else 1), **ROUNDING
    )
    pd.testing.assert_series_equal(shap.predictions, fit.predict(rows[:8]), **ROUNDING)


@pytest.mark.parametrize("response", ["two", "three"])
@pytest.mark.parametrize(
    ("model", "options", "type"),
    [
        ("tree", {}, "prob"),
        ("forest", {"n_trees": 5}, "prob"),
        ("boost", {"n_trees": 5}, "decision"),
        ("boost", {"n_trees": 5, "algorithm": "adaboost"}, "decision"),
    ],
)
def test_trees_of_classes_add_up(table, response, model, options, type):
    fit = getattr(dg, model)(f"{response} ~ a + b + c + g", with_gaps(table), seed=1, **options)
    expected = fit.predict(type=type)

    expected = expected["yes"] if response == "two" else expected
    np.testing.assert_allclose(dg.shap_values(fit).predictions, expected, **ROUNDING)


def test_a_tree_of_many_branches_adds_up_where_rows_end_early(table):
    rows = with_gaps(table).assign(h=pd.cut(table.b, 4, labels=list("klmn")), i=table.c > 2)
    fit = dg.tree("three ~ g + h + i", rows, algorithm="id3")

    np.testing.assert_allclose(dg.shap_values(fit, rows).predictions, fit.predict(rows, "prob"), **ROUNDING)


def interventional(predict, rows, background, names):
    pairs = rows.loc[rows.index.repeat(len(background))].reset_index(drop=True)
    others = pd.concat([background] * len(rows), ignore_index=True)

    def worth(known):
        mixed = others.assign(**{names[j]: pairs[names[j]] for j in known})
        return np.reshape(np.asarray(predict(mixed)), (len(rows), -1)).mean(axis=1)

    return enumerated(worth, len(names))


@pytest.mark.parametrize(
    "formula",
    ["y ~ poly(a, 2) + log(a) + g", "y ~ a * b * g + I(b / c)", "y ~ a + g:b + offset(log(a + c))"],
)
def test_linear_values_are_shapleys_formula(table, formula):
    fit = dg.lm(formula, table)
    shap = dg.shap_values(fit, table[:4])

    np.testing.assert_allclose(
        shap.values, interventional(fit.predict, table[:4], table, fit.columns), **ROUNDING
    )
    assert shap.baseline == pytest.approx(fit.predict().mean())
    assert shap.seed is None


def test_additive_values_are_rs_terms(r, table):
    formula = "y ~ poly(a, 3) + log(b) + g"
    expected = r("predict(lm(as.formula(f), d), type = 'terms')", f=formula, d=table)

    np.testing.assert_allclose(dg.shap_values(dg.lm(formula, table)).values, expected, **ROUNDING)


def test_sampling_nears_shapleys_formula(table):
    fit = dg.qda("two ~ a + b + c", table)
    expected = interventional(lambda d: fit.predict(d, "prob")["yes"], table[:3], table[:10], fit.columns)

    def sampled(**options):
        return dg.shap_values(fit, table[:3], background=table[:10], samples=4000, **options)

    # A step is under 1, so the standard error of 8,000 is under 0.01.
    np.testing.assert_allclose(sampled(seed=1).values, expected, atol=0.02)
    drawn = sampled()
    pd.testing.assert_frame_equal(sampled(seed=drawn.seed).values, drawn.values)
    first = sampled(seed=1, positive="no")
    np.testing.assert_allclose(first.predictions, fit.predict(table[:3], "prob")["no"], **ROUNDING)


@pytest.mark.filterwarnings("ignore::diglot.DiglotWarning")
@pytest.mark.parametrize(("model", "task"), [(m, t) for m, tasks in model_tasks().items() for t in tasks])
def test_every_supervised_model_is_explained(table, model, task):
    response = "y" if task == "regression" else "two"
    options = {"family": "binomial"} if response == "two" and model in ("glm", "lasso", "elastic_net") else {}
    fit = getattr(dg, model)(f"{response} ~ a + b", table, **options)
    shap = dg.shap_values(fit, table[:3], seed=1)

    type = {"probability": "prob", "response": "response"}.get(shap.scale, "decision")
    expected = np.asarray(fit.predict(table[:3], "response" if response == "y" else type)).reshape(3, -1)[
        :, -1
    ]
    expected = (
        -expected if (model, type) == ("svm", "decision") else expected
    )  # its own favour the first class
    np.testing.assert_allclose(shap.baseline + shap.values.sum(axis=1), expected, **ROUNDING)
    assert len(dg.partial_dependence(fit, "a", resolution=3).table) == 3
    assert set(dg.permutation_importance(fit, table, repeats=1).table.index) == {"a", "b"}


def test_several_classes_have_a_table_each(table):
    fit = dg.multinom("three ~ a + g", table)
    shap = dg.shap_values(fit)

    assert list(shap.values) == ["low", "mid", "high"]
    odds = np.exp(shap.predictions)
    np.testing.assert_allclose(odds.div(odds.sum(axis=1), axis=0), fit.predict(type="prob"), **ROUNDING)
    pd.testing.assert_frame_equal(dg.shap_values(fit, positive="mid").values, shap.values["mid"])
    assert len(shap.plot().axes) == len(shap.plot(row=2).axes) == 3


def test_every_kind_of_input_gives_one_answer(table, tmp_path):
    X, expected = table[["a", "b"]], dg.shap_values(dg.lm("y ~ a + b", table)).values
    dg.save(dg.lm("y ~ a + b", table), tmp_path / "fit")
    loaded, polars = dg.load(tmp_path / "fit"), pl.from_pandas(table[["y", "b", "a"]])

    for fit in (dg.lm(X, table.y), dg.lm(X.to_numpy(), table.y.to_numpy()), dg.lm("y ~ a + b", polars)):
        np.testing.assert_allclose(dg.shap_values(fit).values, expected, **ROUNDING)
    assert isinstance(dg.shap_values(loaded, polars, background=table).values, pl.DataFrame)
    with pytest.raises(dg.DiglotError, match="pass `background`"):
        dg.shap_values(loaded, table)


def test_rows_with_gaps_keep_their_places(table):
    rows = with_gaps(table)
    fit = dg.lm("y ~ a * g", rows, offset="c")
    shap = dg.shap_values(fit, rows.assign(g=rows.g.astype(object)))

    assert list(shap.values) == ["a", "g", "(offset)"]
    pd.testing.assert_series_equal(shap.predictions, fit.predict(rows), **ROUNDING)
    pd.testing.assert_frame_equal(dg.shap_values(fit).values, shap.values.dropna(), **ROUNDING)
    boosted = dg.boost("y ~ I(a * b) + g", rows, offset="c", n_trees=3, seed=1)
    assert list(dg.shap_values(boosted).values) == ["I(a * b)", "g", "(offset)"]
    np.testing.assert_allclose(dg.shap_values(boosted).predictions, boosted.predict(), **ROUNDING)


def test_what_cannot_be_honoured_is_refused(table):
    tree, qda = dg.tree("y ~ a", table), dg.qda("two ~ a", table)
    for call, words in [
        (lambda: dg.shap_values(tree, background=table), "no `background`"),
        (lambda: dg.shap_values(qda, method="exact"), "no exact"),
        (lambda: dg.shap_values(qda, positive="maybe"), "`positive`"),
        (lambda: dg.shap_values(qda, table[:0]), "no rows"),
        (lambda: dg.shap_values(tree).plot(row=90), "`row`"),
        (lambda: dg.shap_values(dg.lm("y ~ 1", table)), "no predictors"),
        (lambda: dg.shap_values(dg.pca(table[["a", "b"]])), "no response"),
    ]:
        with pytest.raises(dg.DiglotError, match=words):
            call()


@pytest.mark.parametrize("name", ["boost-label", "boost-number", "forest-label", "forest-number"])
def test_ensembles_stored_by_release_0_1_0_are_sampled(name):
    path = Path(__file__).parents[2] / "stored" / "format-1" / f"{name}.diglot"
    fit, then = dg.load(path), json.loads(path.with_suffix(".json").read_text())
    rows, predicted = pd.DataFrame(then["rows"]), np.array(then["predicted"]).reshape(4, -1)
    found = dg.shap_values(fit, rows, background=rows, positive=fit.classes and fit.classes[0], seed=1)

    def worth(known):
        mixed = rows.iloc[[0] * 4].assign(**{c: rows[c].array for j, c in enumerate(names) if j not in known})
        return np.asarray(fit.predict(mixed, then["type"])).reshape(4, -1)[:, 0].mean()

    names = list(found.values)
    assert found.method == "sampling"
    np.testing.assert_allclose(found.predictions, predicted[:, 0], **ROUNDING)
    # 200 orders leave an error only from interactions of three features or more.
    np.testing.assert_allclose(
        found.values.iloc[0], enumerated(worth, len(names)), atol=0.02 * np.ptp(predicted[:, 0])
    )
    with pytest.raises(dg.DiglotError, match="no exact SHAP values"):
        dg.shap_values(fit, rows, method="exact")

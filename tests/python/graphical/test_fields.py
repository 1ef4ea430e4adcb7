"""Markov random fields: from factors, fitted to tables, and on grids."""

import sys

import numpy as np
import pandas as pd
import pytest

import diglot as dg

PAIRS = ["Hair:Eye", ("Hair", "Sex"), ["Eye", "Sex"]]


@pytest.fixture(scope="module")
def students(r):
    return r.data("HairEyeColor")


def test_the_loop_of_four_has_its_published_values():
    alike, unlike = [[100, 1], [1, 100]], [[1, 100], [100, 1]]
    field = dg.markov_field({"A:B": [[30, 5], [1, 10]], "B:C": alike, "C:D": unlike, ("D", "A"): alike})

    assert field.partition_function() == pytest.approx(7201840, rel=1e-13)
    assert field.query("B")["1"] == pytest.approx(0.73613271, abs=1e-8)
    assert field.markov_blanket("A") == ["B", "D"]
    assert dg.markov_field(list(field.factors.values())).partition_function() == field.partition_function()


def test_every_form_of_counts_gives_the_converged_loglin(students):
    counts = students.set_index(["Hair", "Eye", "Sex"])["Freq"]
    rows = (
        students.loc[students.index.repeat(students.Freq.astype(int))]
        .drop(columns="Freq")
        .assign(id=range(592))
    )

    for table in (counts, counts.unstack("Sex"), rows):
        fit = dg.markov_field(table, PAIRS)
        assert (fit.deviance, fit.df, fit.nobs) == (pytest.approx(6.7612504, abs=1e-7), 9, 592)
    assert (report := dg.parity(fit)), report
    assert fit.partition_function() == pytest.approx(1)
    assert fit.log_lik == pytest.approx(fit.probability(rows.drop(columns="id"), log=True).sum())
    with pytest.raises(dg.DiglotError, match="`Freq` looks like a column of counts"):
        dg.markov_field(students, PAIRS)
    with pytest.warns(dg.DiglotWarning, match="after 2 iterations"):
        assert not dg.parity(dg.markov_field(counts, PAIRS, max_iter=2))


def test_a_margin_with_empty_cells_agrees_with_loglin(r):
    counts = r.data("Titanic").set_index(["Class", "Sex", "Age", "Survived"])["Freq"]

    fit = dg.markov_field(counts, ["Class:Sex:Age", "Survived:Class", "Survived:Sex", "Age:Survived"])

    assert (report := dg.parity(fit)), report
    with pytest.raises(dg.DiglotError, match="impossible"):
        fit.query("Survived", {"Class": "Crew", "Age": "Child"})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([{"a:b": [[1, -1], [1, 1]]}], "zero or more"),
        ([{"a:b": np.ones((2, 2)), "b": [1, 2, 3]}], "3 levels for `b`"),
        ([{"a:a": np.ones((2, 2))}], "each once"),
        ([{"a": {"x": 1, "y": 2}, "a:b": {"x": [1, 2], "z": [1, 2]}}], "`x` and `z` for `a`"),
        ([pd.DataFrame({"a": list("xy")}).to_numpy()], "give its `cliques`"),
        ([pd.DataFrame({"a": list("xy")})], "give its `cliques`"),
        ([pd.DataFrame({"a": list("xy")}), ["a:b"]], "no column `b`"),
    ],
)
def test_what_is_no_field_is_refused(arguments, words):
    with pytest.raises(dg.DiglotError, match=words):
        dg.markov_field(*arguments)


def test_a_grid_is_the_field_of_its_factors():
    random = np.random.default_rng(0)
    unary, pairwise = random.normal(size=(3, 4, 3)), 0.3 * random.normal(size=(3, 3))
    factors = {f"{i + 1},{j + 1}": np.exp(unary[i, j]) for i, j in np.ndindex(3, 4)}
    factors |= {f"{i + 1},{j + 1}:{i + 2},{j + 1}": np.exp(pairwise) for i, j in np.ndindex(2, 4)}
    factors |= {f"{i + 1},{j + 1}:{i + 1},{j + 2}": np.exp(pairwise) for i, j in np.ndindex(3, 3)}
    grid, field = dg.grid_field(unary, pairwise), dg.markov_field(factors)
    exact = field.marginals()["estimate"].to_numpy()

    assert grid.partition_function() == pytest.approx(field.partition_function())
    assert grid.most_probable().ravel().tolist() == list(field.most_probable().values())
    np.testing.assert_allclose(grid.denoise("gibbs", "prob", 20_000, seed=1).ravel(), exact, atol=0.01)
    loopy = field.approximate(method="loopy").table["estimate"]
    np.testing.assert_allclose(grid.denoise(type="prob", tol=1e-8).ravel(), loopy, atol=1e-6)
    mode = dict(zip(field.nodes, grid.denoise("icm").ravel(), strict=True))
    for pixel in mode:
        assert (
            field.query(pixel, {name: mode[name] for name in mode if name != pixel}).argmax() == mode[pixel]
        )


@pytest.mark.parametrize("options", [{}, {"method": "icm"}, {"method": "gibbs", "seed": 1}])
def test_each_method_removes_most_of_the_noise(options):
    random, (row, column) = np.random.default_rng(0), np.indices((120, 90))
    clean = np.where((row - 60) ** 2 + (column - 30) ** 2 < 900, 1, -1)
    noisy = np.where(random.random(clean.shape) < 0.1, -clean, clean).astype(float)
    noisy[5, 5] = np.nan

    assert (dg.grid_field(noisy).denoise(**options) != clean).mean() < 0.01


def test_a_million_pixels_need_no_object_each_and_exact_queries_are_refused():

    before, grid = sys.getallocatedblocks(), dg.grid_field(np.tri(1000))

    assert len(grid._record.fit.factor_graph.offsets) == 2_998_000
    for call in (grid.most_probable, grid.partition_function, grid.marginals, lambda: grid.query("1,1")):
        with pytest.raises(dg.DiglotError, match=r"10\^301 cells.*`denoise`"):
            call()
    assert sys.getallocatedblocks() - before < 100_000


TYPED = pd.DataFrame(
    {"size": [100000, 100000, 5, 5, 5], "ok": [True, True, False, False, True], "rate": 0.0001}
)


@pytest.mark.parametrize("data", [TYPED, TYPED.astype("category"), TYPED.value_counts()])
def test_a_fitted_field_keeps_the_types_of_its_levels(data):
    field = dg.markov_field(data, "size:ok:rate")

    assert field.levels == {"size": [5, 100000], "ok": [False, True], "rate": [0.0001]}
    assert field.predict(TYPED, "size").tolist() == [100000, 100000, 5, 5, 100000]
    assert field.most_probable({"size": 100000})["ok"] is True


@pytest.mark.parametrize("name", ["N", "size", "len"])
def test_rows_that_were_counted_already_are_refused(name):
    with pytest.raises(dg.DiglotError, match=f"`{name}` looks like a column of counts"):
        dg.markov_field({"ok": [False, True], name: [2, 3]}, "ok")
    assert dg.markov_field(TYPED[["ok", "size"]], "ok").nobs == 5

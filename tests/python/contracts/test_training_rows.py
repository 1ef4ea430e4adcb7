"""A fit's training rows cannot change under it, and what is stored holds only those that it used."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import diglot as dg
from contracts.cases import each, frame, lenient
from diglot.api.results import restore
from diglot.record import file

pytestmark = lenient
MARK = 7654321.125


def polars(data):
    """Make a polars frame. `./dev windows` has no polars."""
    return pytest.importorskip("polars").DataFrame(data)


def containers(x, y):
    """Ways of giving the arrays `x` and `y`, most of them without a copy."""
    return {
        "arrays": lambda: (x, y),
        "strided": lambda: (x[::-1], y[::-1]),
        "dict": lambda: ("y ~ x", {"x": x, "y": y}),
        "pandas": lambda: ("y ~ x", pd.DataFrame({"x": x, "y": y}, copy=False)),
        "Series": lambda: (pd.DataFrame({"x": x}, copy=False), pd.Series(y, copy=False)),
        "polars": lambda: ("y ~ x", polars({"x": x, "y": y})),
        "Arrow": lambda: ("y ~ x", pa.table({"x": x, "y": y})),
    }


def unchanged_or_refused(fit, edit):
    before = np.array(fit.cooks_distance())
    edit()
    try:
        return np.array_equal(fit.cooks_distance(), before)
    except dg.DiglotError as error:
        return "changed in place" in str(error)


@pytest.mark.parametrize("kind", containers(None, None))
@pytest.mark.parametrize("edited", range(4), ids=["x", "y", "weights", "offset"])
def test_an_edit_to_one_cell_of_many_changes_nothing_or_is_refused(kind, edited):
    arrays = x, y, weights, offset = np.random.default_rng(0).random((4, 300_000))
    fit = dg.lm(*containers(x, y)[kind](), weights=weights, offset=offset)

    assert unchanged_or_refused(fit, lambda: arrays[edited].put(123_457, 9))


@pytest.mark.parametrize(
    ("make", "edit"),
    [
        (dict, lambda d: d["x"].reverse()),
        (dict, dict.clear),
        (pd.DataFrame, lambda d: d.__setitem__("x", 0)),
        (polars, lambda d: d.__setitem__((0, "x"), 99)),
        (polars, lambda d: d.extend(d.clone())),
        (polars, lambda d: d.drop_in_place("x")),
    ],
)
def test_an_edit_to_the_container_changes_nothing(make, edit):
    data = make({"x": [1, 2, 3, 4, 6], "y": [5.0, 3, 4, 1, 2]})
    fit = dg.lm("y ~ x", data)
    before = np.array(fit.residuals())

    edit(data)

    np.testing.assert_array_equal(fit.residuals(), before)


@pytest.mark.parametrize("edit", [lambda d: d["x"].__imul__(2), lambda d: d["g"].put([0, 2, 4], "c")])
def test_an_edit_that_leaves_the_design_matrix_alone_is_refused(edit):
    data = {"x": np.arange(5.0), "g": np.array(list("babab")), "y": np.array([5.0, 3, 4, 1, 2])}
    fit = dg.lm("y ~ scale(x) + g", data)

    edit(data)

    with pytest.raises(dg.DiglotError, match="changed in place"):
        fit.update()


def planted(case):
    """Rows in which all that a model does not need is marked."""
    data = frame(130).assign(unused=MARK, ssn="SECRET column")
    data["g"] = data.g.cat.add_categories(["SECRET level", "SECRET row"])
    data["label"] = data.label.cat.add_categories(["SECRET class"])
    data.loc[[3, 7], ["b", "g", "text", case.response]] = [MARK, "SECRET row", "SECRET text", np.nan]
    data.loc[120:, ["b", "text"]] = [MARK, "SECRET slice"]
    return data


TABLES = {
    "pandas": lambda d: d.set_axis([f"SECRET {i}" for i in range(len(d))])[:120],
    "pandas by id": lambda d: d.set_axis(np.arange(len(d)) + 7654321)[:120],
    "polars": lambda d: polars(d)[:120],
    "Arrow": lambda d: pa.Table.from_pandas(d).slice(0, 120),
}


def marks_in(content):
    marks = [b"SECRET", "SECRET".encode("utf-32-le"), b"7654321", np.float64(MARK), np.int64(7654325)]
    return [mark for mark in marks if bytes(memoryview(mark)) in content]


@each()
@pytest.mark.parametrize("kind", TABLES)
def test_what_is_stored_holds_nothing_that_the_model_did_not_use(case, kind, tmp_path):
    other = "label" if case.response == "number" else "number"
    table = TABLES[kind](planted(case))
    fit = case.fit(f"{case.response} ~ . - unused - ssn - {other}", table)
    dg.save(fit, tmp_path / "fit.diglot")

    content = pickle.dumps(fit)

    assert len(marks_in(pickle.dumps(planted(case)))) >= 2  # the search can find them
    assert marks_in((tmp_path / "fit.diglot").read_bytes()) == []
    assert marks_in(content) == []
    np.testing.assert_array_equal(pickle.loads(content).fitted(), fit.fitted())


@pytest.mark.parametrize("as_array", [True, False])
def test_a_pickle_of_x_and_y_holds_only_the_rows_used(as_array):
    data = frame().set_axis([f"SECRET {i}" for i in range(120)])
    data.iloc[3, [0, 1, 4]] = [np.nan, MARK, MARK]
    X = data[["a", "b"]]
    fit = dg.lm(X.to_numpy() if as_array else X, data.number, weights=data.b, na_action="exclude")

    content = pickle.dumps(fit)

    assert marks_in(content) == []
    np.testing.assert_array_equal(pickle.loads(content).cooks_distance(), fit.cooks_distance())


@pytest.mark.parametrize(
    "formula",
    [
        "number ~ scale(a) + poly(b, 2)",  # which learn from the dropped rows too
        "number ~ b + a + a:b + text - text",
        "number ~ as.integer(label) + C(g, sum) + offset(log(b))",
        "number ~ factor(id) + day + flag + count",
    ],
)
def test_an_unpickled_fit_gives_what_the_live_one_gives(formula):
    data, rows = frame(), np.arange(120)
    data = data.assign(
        number=data.number.mask(data.a > 1),
        label=data.label.cat.set_categories(["none", *data.label.cat.categories]),
        id=2**60 + rows % 3,
        day=pd.date_range("2020-01-01", periods=120, tz="Asia/Tokyo"),
        flag=rows % 7 == 0,
        count=rows % 5,
    )
    fit = dg.lm(formula, data, weights="b")

    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(fit))))

    assert copy.residuals().equals(fit.residuals())
    assert copy.update().coef.equals(fit.coef)
    assert dg.cv(copy, rows % 4).score == dg.cv(fit, rows % 4).score
    with pytest.raises(dg.DiglotError, match="lacks the rows"):
        copy.update(". ~ 1")


def test_an_unpickled_fit_s_rows_cannot_be_mistaken_for_the_user_s():
    data = frame().sample(frac=1, random_state=0)

    residuals = pickle.loads(pickle.dumps(dg.lm("number ~ a", data))).residuals()

    assert residuals.index.intersection(data.index).empty


def test_the_rows_in_a_pickle_of_the_first_release_come_back():
    data = frame().set_index("text")
    fit = dg.lm("number ~ a", data)
    kept = {"first": "number ~ a", "second": data, "weights": None, "offset": None, "na_action": "omit"}

    assert restore(file.to_bytes(fit._trained), {}, kept).residuals().equals(fit.residuals())

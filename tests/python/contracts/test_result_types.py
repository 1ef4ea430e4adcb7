"""What Python gets back: the kind of table that it gave, with probabilities under the labels themselves."""

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import diglot as dg
from contracts.cases import LEVELS, each, frame, lenient

pl = pytest.importorskip("polars")  # `./dev windows` has none
pytestmark = lenient
DATA = frame()
NEW = frame(12, seed=1).assign(b=lambda d: d.b.mask(d.index == 3))


def as_polars(data):
    return pl.from_pandas(data).with_columns(pl.col("label").cast(pl.String).cast(pl.Enum(LEVELS)))


@each()
def test_predictions_go_back_into_a_polars_frame(case):
    fit, new = case.fit(f"{case.response} ~ a + b", as_polars(DATA)), as_polars(NEW)
    expected = fit.predict(NEW)

    predicted = new.with_columns(p=fit.predict(new))["p"]

    assert predicted.dtype == new[case.response].dtype
    assert predicted.is_null().to_list() == expected.isna().tolist()
    assert predicted.drop_nulls().to_list() == expected.dropna().tolist()
    assert isinstance(fit.fitted(), pl.Series)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize(
    "labels",
    [DATA.label.astype(str), DATA.number > 2, DATA.label.cat.codes * 10],
    ids=["text", "logical", "integer"],
)
def test_tables_and_labels_come_back_in_the_library_given(convert, labels):
    fit, new = dg.lda("y ~ a + b", convert(DATA.assign(y=labels))), convert(NEW)

    predicted, probabilities = fit.predict(new), fit.predict(new, "prob")

    assert type(probabilities) is type(dg.augment(fit, new)) is type(new)
    np.testing.assert_array_equal(nw.from_native(probabilities).to_numpy(), fit.predict(NEW, "prob"))
    expected = [None if pd.isna(label) else label for label in fit.predict(NEW)]
    assert nw.from_native(predicted, series_only=True).to_list() == expected
    assert len(fit.predict(new[:0])) == 0


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(LEVELS)])
def test_predictions_can_be_compared_with_a_polars_response(dtype):
    data = as_polars(DATA).cast({"label": pl.String}).cast({"label": dtype})
    fit = dg.lda("label ~ a + b", data)

    assert (fit.predict(data) != data["label"]).mean() == pytest.approx(dg.score(fit))


def test_an_arrow_dictionary_keeps_its_order():
    table = pa.Table.from_pandas(DATA.assign(label=DATA.label.cat.as_ordered()))
    fit = dg.lda("label ~ a + b", table)

    column = table.append_column("p", fit.predict(table))["p"]

    assert column.to_pandas().equals(fit.predict(DATA))


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (0, 1), (0.5, 2.0)])
def test_probabilities_are_selected_by_the_label_itself(labels):
    y = pd.Series(np.where(DATA.number > 2, labels[1], labels[0]))

    probabilities = dg.lda(DATA[["a", "b"]], y).predict(DATA, "prob")

    assert probabilities.columns.tolist() == list(labels)
    assert dg.auc(y, probabilities) == dg.auc(y, probabilities[labels[1]]) > 0.7


def test_a_glm_of_zeros_and_ones_labels_its_training_rows_probabilities_as_it_does_new_ones():
    data = DATA.assign(y=(DATA.number > 2).astype(int))
    fit = dg.glm("y ~ a", data, family="binomial")

    assert fit.predict(type="prob")[1].equals(fit.predict(data, "prob")[1])

"""R as the oracle: values go in by name, and come back as numpy and pandas objects with R's names."""

import numpy as np
import pandas as pd
from rpy2 import rinterface as ri
from rpy2 import robjects

_EVALUATE = robjects.r(
    "function(code, values)"
    " suppressWarnings(eval(str2expression(code), list2env(values, parent = globalenv())))"
)


class LiveR:
    def __call__(self, code, **values):
        """Evaluate `code` with `values` bound in an environment of its own."""
        return from_r(_EVALUATE(code, _named_list(values)))

    def data(self, name, package="datasets"):
        return self(
            "as.data.frame(get(data(list = n, package = p, envir = environment())))", n=name, p=package
        )


def _named_list(values):
    result = ri.ListSexpVector([to_r(value) for value in values.values()])
    result.names = ri.StrSexpVector([str(name) for name in values])
    return result


def to_r(value):
    if value is None:
        return ri.NULL
    if isinstance(value, ri.Sexp):
        return value
    if isinstance(value, dict):
        return _named_list(value)
    if isinstance(value, pd.DataFrame):
        frame = ri.baseenv["list2DF"](_named_list(dict(value.items())))
        if value.index.dtype.kind == "O" and value.index.is_unique:
            frame = ri.baseenv["row.names<-"](frame, to_r(value.index))
        return frame
    if np.ndim(value) == 2:
        matrix = np.asarray(value)
        return ri.baseenv["matrix"](to_r(matrix.ravel(order="F")), *matrix.shape)
    column = pd.Series([value] if np.ndim(value) == 0 else value)
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = to_r([str(level) for level in column.cat.categories])
        return ri.baseenv["factor"](
            to_r(column.astype(object).map(str, na_action="ignore")), levels, ordered=bool(column.cat.ordered)
        )
    kind = pd.api.types.infer_dtype(column)
    vector, gap, cast = {
        "boolean": (ri.BoolSexpVector, ri.NA_Logical, bool),
        "integer": (ri.IntSexpVector, ri.NA_Integer, int),
        "string": (ri.StrSexpVector, ri.NA_Character, str),
    }.get(kind, (ri.FloatSexpVector, ri.NA_Real, float))
    return vector(
        [gap if missing else cast(item) for item, missing in zip(column, column.isna(), strict=True)]
    )


def from_r(value):
    def base(name, *arguments):
        return ri.baseenv[name](value, *arguments)

    def texts(names):
        return (
            None
            if names is ri.NULL
            else [None if name is ri.NA_Character else name for name in ri.StrSexpVector(names)]
        )

    if value is ri.NULL or value.typeof == ri.RTYPES.NILSXP:
        return None
    if value.typeof == ri.RTYPES.VECSXP:
        items, names = [from_r(item) for item in ri.ListSexpVector(value)], texts(base("names"))
        if "data.frame" not in value.rclass:
            return dict(zip(names, items, strict=True)) if names else items
        columns = {
            name: item if isinstance(item, pd.Categorical) else np.atleast_1d(item)
            for name, item in zip(names, items, strict=True)
        }
        return pd.DataFrame(
            columns, index=texts(base("row.names")) if base(".row_names_info")[0] > 0 else None
        )
    if "factor" in value.rclass:
        codes = np.maximum(np.array(base("as.integer").memoryview()).astype(np.int64) - 1, -1)
        return pd.Categorical.from_codes(codes, texts(base("levels")), ordered="ordered" in value.rclass)
    if value.typeof == ri.RTYPES.STRSXP:
        array = np.array(texts(base("as.vector")), dtype=object)
    elif value.typeof in (ri.RTYPES.REALSXP, ri.RTYPES.INTSXP, ri.RTYPES.LGLSXP):
        array = np.array(list(base("as.double")), dtype=float)
        if value.typeof != ri.RTYPES.REALSXP and not np.isnan(array).any():
            array = array.astype(bool if value.typeof == ri.RTYPES.LGLSXP else np.int64)
    else:
        return value
    if (shape := base("dim")) is not ri.NULL and len(shape) > 1:
        array = array.reshape(tuple(shape), order="F")
        if array.ndim > 2 or base("dimnames") is ri.NULL:
            return array
        return pd.DataFrame(array, texts(base("rownames")), texts(base("colnames")))
    if names := texts(base("names")):
        return pd.Series(array, names)
    return array.item() if array.size == 1 else array

"""Values on their way from R, and back to it."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ..formula.from_r import frame_from_r
from ..numeric.arrays import Array
from ..numeric.sparse import SparseMatrix, canonical, is_sparse
from ..output.arrays import Crosstab
from ..output.report import Report
from ..output.values import Classes, Labels, Named
from ..record.records import Record
from .records import held, opened

AS_THEY_ARE = frozenset({str, float, bool, type(None)})
# reticulate makes R's integers of C's int, but doubles of C's long, which is what np.int32 is on Windows.
R_INTEGER: type[np.integer[Any]] = np.intc


def from_r(value: Any) -> Any:
    """Read a value that R's `to_engine` sent. The key "@" says what a list of parts stands for."""
    if isinstance(value, list):
        return [from_r(item) for item in value]
    if not isinstance(value, dict):
        return value
    match value.get("@"):
        case "fit":
            return opened(value)
        case "labels":
            return Labels(np.asarray(value["codes"], dtype=np.intp), classes_from_r(value))
        case "named":
            return Named(from_r(value["values"]), value["rows"], value["columns"])
        case "sparse":
            return _sparse_from_r(value)
        case "crosstab":
            return Crosstab(value["values"], {name: tuple(own) for name, own in value["levels"].items()})
        case "frame":
            frame = frame_from_r(value)
            frame.row_names = value["row_names"]
            return frame
    return {name: from_r(item) for name, item in value.items()}


def _sparse_from_r(given: Mapping[str, Any]) -> SparseMatrix:
    from scipy.sparse import csc_array

    X = csc_array(tuple(given["shape"]))
    X.data, X.indices, X.indptr = given["values"], given["rows"], given["starts"]  # `canonical` checks them
    return canonical(X)


def classes_from_r(given: Mapping[str, Any]) -> Classes:
    names = tuple(given["levels"])
    return Classes(
        names, tuple(name == "TRUE" for name in names) if given["logical"] else names, given["kind"]
    )


def to_r(value: Any) -> Any:
    """What reticulate can convert. A dataclass becomes a list that names its type, for R's `from_engine`."""
    if type(value) in AS_THEY_ARE:
        return value
    if isinstance(value, np.ndarray):
        return _array_to_r(value)
    if is_sparse(value):
        X = value.tocsc()
        parts = {"values": X.data, "rows": X.indices, "starts": X.indptr, "shape": np.array(X.shape)}
        return {"type": "Sparse", **to_r(parts)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return to_r(value._asdict())
    if isinstance(value, tuple | list):
        return [item if type(item) is str else to_r(item) for item in value]
    if isinstance(value, Record):
        return {"type": "Trained", **held(value)}
    if isinstance(value, Report):
        return {"type": "Report", "text": value.text(), "values": to_r(value.values)}
    if isinstance(value, Labels):
        return {"type": "Labels", "codes": _factor_codes(value.codes), "classes": to_r(value.classes)}
    if is_dataclass(value):
        parts = {field.name: to_r(getattr(value, field.name)) for field in fields(value)}
        return parts | {"type": type(value).__name__}
    if isinstance(value, dict):
        return {str(name): to_r(item) for name, item in value.items()}
    value = value.item() if isinstance(value, np.generic) else value
    return float(value) if type(value) is int and abs(value) >= 2**31 else value


def _factor_codes(codes: Array) -> Array:
    """Count from 1, with R's NA for missing. R would need several slow passes to do so."""
    counted = np.add(codes, 1, dtype=np.intc, casting="unsafe")
    if codes.min(initial=0) < 0:
        counted[codes < 0] = np.iinfo(np.intc).min
    return counted


def _array_to_r(values: Array) -> Any:
    kind = values.dtype.kind
    if kind in "OUb":
        return values if kind == "b" else values.tolist()
    small = kind in "iu" and (values.size == 0 or max(-int(values.min()), int(values.max())) < 2**31)
    # astype(copy=False) would keep a type of the same size, so integers are always copied.
    return values.astype(R_INTEGER) if small else values.astype(np.float64, copy=False)

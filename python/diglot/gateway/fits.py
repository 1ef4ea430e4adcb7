"""What R asks of fits and other objects: making, calling, saving and loading them."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import distributed
from ..core.clusters import Clustered, ClusteredRows, RowReader
from ..core.data import Data
from ..core.registry import configure, model_class
from ..core.validation import prepare, seeded
from ..formula.from_r import design_from_r, frame_from_r
from ..messages import DiglotError
from ..numeric.arrays import Mask
from ..output.numbers import chosen_digits
from ..record import file
from ..record.records import Record, unwrapped
from ..record.trained import Origin, Trained
from .records import Need, held, opened, refit
from .rows import encoded, given_rows, training_schema
from .values import from_r, to_r

TRAITS = (
    "input", "tasks", "encoding", "keeps_missing", "skips_unseen_levels", "sparse_design", "row_options",
)  # fmt: skip


def fit(name: str, options: Any, rows: Any, origin: Any, dropped: Any) -> Any:
    """`dropped` holds the positions, from 1, of any rows that R's na.action has left out."""
    options = {option: unwrapped(value) for option, value in (from_r(options) or {}).items()}
    model, early = seeded(configure(name, options)), None
    data = encoded(rows, training_schema(rows))
    if dropped is not None:
        early = np.zeros(len(data) + len(dropped), dtype=bool)
        early[dropped - 1] = True
    data, missing = prepare(model, data, early)
    reply = held(distributed.solve(name, model, data, Origin(**origin), missing))
    return reply if missing is early else reply | {"missing": _positions(missing)}


def fit_dataset(**recipe: Any) -> Any:
    return received(refit(**recipe | {"options": from_r(recipe["options"])}))


def _positions(rows: Mask | None) -> Any:
    return None if rows is None else to_r(np.flatnonzero(rows) + 1)


def call(fit: Any, method: str, options: Any, rows: Any = None, complete: bool = False) -> Any:
    """With `complete`, rows with missing values are dropped as in training, and R is told which."""
    trained, missing = opened(fit), None

    def data() -> Data | None:
        nonlocal missing
        if rows is None:
            raise Need("rows")
        if rows is False:
            return None
        given = given_rows(trained, rows)
        if complete and (missing := given.missing_rows(not trained.model.keeps_missing)) is not None:
            given = replace(given.take(~missing), bases=given.bases)
        return given

    def clustered(cluster: Any) -> Clustered | None:
        given = data()
        frame = frame_from_r(rows["frame"]) if rows and "frame" in rows else None
        return None if given is None else ClusteredRows.of(given, cluster, frame, missing)

    value = to_r(trained.call(method, from_r(options) or {}, RowReader(data, clustered)))
    return {"value": value, "missing": _positions(missing)}


def attribute(fit: Any, name: str, exposed_only: bool) -> Any:
    record = opened(fit)
    if (read := record.attributes().get(name.replace(".", "_"))) is not None:
        return to_r(read())
    if exposed_only and not {name, name.replace("_", ".")} & record.fit.synonyms.keys():
        return None
    if exposed_only or not hasattr(record.fit, name):
        raise DiglotError(record.absence(name if name in record.fit.synonyms else name.replace("_", ".")))
    return to_r(getattr(record.fit, name))


def describe(fit: Any, digits: int | None = None) -> str:
    record = opened(fit)
    chosen_digits.set(digits)  # each call from R has a context of its own
    return record.describe().text()


def summarise(fit: Any) -> Any:
    return call(fit, "summary", None, False)["value"]


def traits(name: str) -> dict[str, Any]:
    """What R must know to build the named model's frame."""
    model = model_class(name)
    return {trait: getattr(model, trait) for trait in TRAITS}


def portable(fit: Any, description: Any) -> Trained:
    """The fit with R's terms put in a form that needs no R."""
    trained = opened(fit)
    if description is None:
        return trained
    design = design_from_r(description, trained.fit.schema, trained.model)
    return replace(trained, origin=replace(trained.origin, design=design))


def save(fit: Any, description: Any, path: str) -> None:
    record = portable(fit, description)
    file.save(distributed.whole(record) if isinstance(record, Trained) else record, path)


def received(trained: Record) -> Any:
    """A fit from a file or from Python, with what R needs to pass it new data."""
    if not isinstance(trained, Trained):
        return held(trained)
    origin = trained.origin
    inputs = None if origin.design is None else {"columns": list(origin.design.inputs)}
    return held(trained) | {"inputs": inputs, "origin": to_r(replace(origin, design=None))}


def load(path: str) -> Any:
    return received(file.load(path))

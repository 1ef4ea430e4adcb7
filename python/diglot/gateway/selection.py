"""Model selection as the R package calls it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import distributed
from ..api.resampling import inputs_for, resampler_of
from ..core.data import Data
from ..core.rowwise import row_numbers
from ..core.validation import prepare
from ..formula.from_r import frame_from_r
from ..messages import DiglotError
from ..numeric.arrays import Indices
from ..output.values import Positions
from ..record.trained import Origin, Trained
from ..selection import bias_variance, curves, validation
from ..selection.custom_metrics import CustomMetric
from ..selection.resampling import Resampler, supervised
from .fits import received
from .rows import encoded, given_rows, training_schema

_ASSESSMENTS: dict[str, Callable[..., Any]] = {
    "cv": validation.cv,
    "tune": validation.tune,
    "validation_curve": curves.validation_curve,
    "learning_curve": curves.learning_curve,
    "bias_variance": bias_variance.bias_variance,
}


def assess(kind: str, fit: Trained, source: Any, options: Any) -> dict[str, Any]:
    """Resample a fit. `source` holds rows that R has encoded and its encoder of folds, or else a frame."""
    refitted = supervised(fit)[0].for_refits()
    if "frame" in source or source.get("origin"):  # these are not the fit's own rows
        refitted.require_free_of_rows()
    inputs = inputs_for(fit.origin, frame_from_r(source["frame"])) if "frame" in source else None
    resampler = _encoded_by_r(fit, source) if inputs is None else resampler_of(fit, inputs)[0]
    options = options | {"metric": metrics_from_r(options["metric"])} if "metric" in options else options
    result, reply = _ASSESSMENTS[kind](replace(resampler, map=distributed.spread), **options), {}
    if kind == "tune":
        result, model = result
        origin = Origin(**source["origin"]) if source.get("origin") else fit.origin
        origin = origin if inputs is None else inputs.encode(model)[0]
        reply["fit"] = received(distributed.solve(fit.name, model, resampler.data, origin, resampler.dropped))
    missing = None if resampler.dropped is None else Positions(np.flatnonzero(resampler.dropped))
    return reply | {"result": result, "missing": missing}


def score(fit: Trained, rows: Any, metric: Any, positive: Any, training: bool, weights: Any) -> Any:
    data = weighted(given_rows(fit, rows), weights)
    missing = data.missing_rows(not fit.model.keeps_missing)
    complete = data if missing is None else data.take(~missing)
    dropped = 0 if training else len(data) - len(complete)
    return validation.score(fit, complete, dropped, metrics_from_r(metric), positive)


def weighted(data: Data, weights: Any) -> Data:
    """Give the rows any `weights` that the user passed beside them."""
    if weights is None:
        return data
    data = data.extended(row_numbers(weights, "weights", rows=len(data)), None)
    if (weights < 0).any():
        raise DiglotError("`weights` must be zero or more.")
    return data


def metrics_from_r(given: list[Any] | None) -> list[Any] | None:
    """Read R's list of metrics, in which a function comes as the fields of a `CustomMetric`."""
    return given and [CustomMetric(**each) if isinstance(each, dict) else each for each in given]


def _encoded_by_r(fit: Trained, source: Any) -> Resampler:
    def encode(training: Indices, held_out: Indices) -> tuple[Data, Data]:
        parts = source["encode"](training + 1.0, held_out + 1.0)
        if isinstance(parts, str):
            raise DiglotError(parts)
        first = encoded(parts[0], training_schema(parts[0]))
        return first, encoded(parts[1], first.schema)

    rows, dropped = source["rows"], source.get("dropped")
    dropped = None if dropped is None else np.asarray(dropped, np.bool_)
    resampler = Resampler.of(fit, *prepare(fit.model, encoded(rows, training_schema(rows)), dropped))
    if source.get("encode") is None:
        return resampler
    return replace(resampler, encode=encode, learns=source["learns"], factors=source["factors"] or {})

"""The queries that Bayesian networks and Markov random fields both answer."""

import itertools
import math
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from ...core.objects import Object, public
from ...core.options import require_range
from ...core.seeds import chosen_seed
from ...messages import DiglotError, counted, listed, warn
from ...numeric.arrays import Array, Indices, Mask, Matrix, Vector
from ...output.arrays import Seeded
from ...output.report import Report, grid
from ...output.values import Named, PerRow, Table
from ...tables.arrays import require_cells
from ...tables.frames import Frame, as_frame
from ..probability.discrete import Joint
from ..probability.normal import Normal
from .diagram import node_labels
from .inference.approximate import CHAINS, Estimate, LocalInference
from .inference.exact import ExactInference, Factorisation, Posterior, codes_of
from .inference.factor_graph import FactorGraph, Scope
from .variables import Variables

Method = Literal["likelihood_weighting", "gibbs", "loopy"]
_OPTIONS = {
    "likelihood_weighting": ("n", "seed"),
    "gibbs": ("n", "seed"),
    "loopy": ("max_iter", "tol", "damping"),
}
_DRAWS = 10_000
_MOST_PRINTED = 60


@dataclass(frozen=True, kw_only=True)
class GraphicalModel(Object):
    """A distribution that is a product of factors."""

    @property
    @abstractmethod
    def variables(self) -> Variables: ...

    @property
    @abstractmethod
    def factor_graph(self) -> FactorGraph: ...

    def factorisation(self, wanted: frozenset[int] | None) -> Factorisation:
        """Give the factors on which the distribution of the `wanted` variables depends; or with None, all."""
        return Factorisation(self.factor_graph, range(len(self.factor_graph.offsets)))

    @property
    def log_normaliser(self) -> float:
        """The logarithm of the sum of the product of the factors."""
        return 0.0

    @cached_property
    def _plans(self) -> Callable[..., ExactInference]:
        """Make plans, and keep the last few: a loop of like queries needs only one."""

        def plan(wanted: frozenset[int] | None, *rest: Any) -> ExactInference:
            return ExactInference(self.factorisation(wanted), *rest)

        return lru_cache(8)(plan)

    def inference(
        self, X: Matrix, asked: Scope | None, targets: Sequence[Scope] = (), together: Scope = ()
    ) -> ExactInference:
        """Plan for these rows of evidence and the `asked` variables; with None, for all."""
        known = ~np.isnan(X)
        wanted = None if asked is None else frozenset((*asked, *np.flatnonzero(known.any(axis=0)).tolist()))
        observed = frozenset(np.flatnonzero(known.all(axis=0) & known.any(axis=0)).tolist())
        return self._plans(wanted, observed, tuple(targets), together)

    def check_possible(self, X: Matrix, impossible: Mask, table: Frame | None) -> None:
        """Refuse one case that is impossible. In a table such rows have no answer, and the others stand."""
        if not impossible.any():
            return
        if table is None and np.isnan(X).all():
            raise DiglotError("The factors contradict each other: their product is zero everywhere.")
        if table is None:
            given = self.variables.described(X[0])
            raise DiglotError(
                f"The evidence ({given}) is impossible: it has probability 0, so nothing follows."
            )
        count = counted(int(impossible.sum()), "row")
        warn(f"The evidence is impossible (it has probability 0) in {count}, which get no answer.")

    def _summaries(self, X: Matrix, asked: Scope, table: Frame | None) -> list[Matrix]:
        """For each variable, find each row's probabilities of its levels, or its mean and sd."""
        sizes = self.variables.sizes
        discrete = [(variable,) for variable in asked if sizes[variable]]

        def summarise(found: Posterior) -> list[Array]:
            tables = iter(found.tables)
            parts = (next(tables) if sizes[each] else np.column_stack(found.moments(each)) for each in asked)
            return [found.log_total, *parts]

        log_total, *summaries = _stacked(self.inference(X, asked, discrete).answer(X, summarise))
        self.check_possible(X, log_total == -np.inf, table)
        return summaries

    @public
    def query(self, variable: tuple[str, ...], evidence: Any = None) -> Any:
        """The exact distribution of a variable given the evidence, or the joint distribution of several.

        One variable gives the probability of each level, or if it is continuous, its mean and sd. Several
        give a joint table, or a Gaussian; or if they are a mixture, a row for each combination of levels.

        evidence: Known values, by name. A data frame of them gives a row of answers for each of its rows.
        """
        variables, asked = self.variables, self.variables.chosen(variable)
        X, table = variables.evidence(evidence)
        if len(asked) == 1:
            found, names = self._summaries(X, asked, table)[0], variables.level_names(asked[0])
            return Named(found[0], names) if table is None else PerRow(Named(found, columns=names))
        if not variables.sizes[list(asked)].all():
            return self._mixture(variables.case(evidence), asked)
        levels = {variables.names[each]: variables.level_names(each) for each in asked}
        require_cells(shape := tuple(map(len, levels.values())))
        answers = self.inference(X, asked, [asked]).answer(X, lambda found: [found.log_total, *found.tables])
        log_total, cells = _stacked(answers)
        self.check_possible(X, log_total == -np.inf, table)
        if table is None:
            return Joint(table=cells.reshape(shape), levels=levels)
        return PerRow(Named(cells, columns=[", ".join(each) for each in itertools.product(*levels.values())]))

    def _mixture(self, X: Matrix, asked: Scope) -> Normal | Table:
        """Give the mean and covariance of the continuous variables, for each level of the discrete ones."""
        variables = self.variables
        discrete = tuple(each for each in asked if variables.sizes[each])
        continuous = [each for each in asked if each not in discrete]
        names = tuple(variables.names[each] for each in continuous)
        if fixed := [variables.names[each] for each in continuous if not np.isnan(X[0, each])]:
            raise DiglotError(f"The evidence fixes {listed(fixed)}, so leave that out of the query.")
        (answer,) = self.inference(X, asked, together=asked).answer(X, lambda found: found)
        self.check_possible(X, answer.log_total == -np.inf, None)
        block, found, weights = answer.blocks[0]
        shape, columns = variables.sizes[list(discrete)].tolist(), block.columns(continuous)
        weights = weights.reshape(math.prod(shape), -1)  # the block's scope begins with `discrete`
        means = found.mean[:, 0, columns].reshape(*weights.shape, -1)
        roots = found.roots[:, 0, columns].reshape(*means.shape, -1)
        probability = weights.sum(axis=1)
        shares = weights / np.where(probability > 0, probability, np.nan)[:, None]
        mean = np.einsum("gc,gci->gi", shares, means)
        gaps = (means - mean[:, None])[..., None]
        covariance = np.einsum("gc,gcij->gij", shares, roots @ roots.mT + gaps @ gaps.mT)
        if not discrete and np.count_nonzero(weights) == 1:
            return Normal(mu=mean[0], sigma=covariance[0], names=names)
        levels = np.indices(shape).reshape(len(shape), len(mean))
        table = {
            variables.names[j]: variables.column(j, own) for j, own in zip(discrete, levels, strict=True)
        }
        table["probability"] = probability
        for i, name in enumerate(names):
            table |= {f"mean({name})": mean[:, i], f"sd({name})": np.sqrt(covariance[:, i, i])}
        for i, j in itertools.combinations(range(len(names)), 2):
            table[f"cov({names[i]}, {names[j]})"] = covariance[:, i, j]
        return Table({**table})

    def all_marginals(self, evidence: Any) -> list[Vector]:
        X = self.variables.case(evidence)
        return [found[0] for found in self._summaries(X, tuple(range(X.shape[1])), None)]

    @public
    def marginals(self, evidence: Any = None) -> Table:
        """Every variable's exact distribution given the evidence, as `variable`, `level` and `estimate`.

        The estimate is the level's probability. A continuous variable has a row for its mean and its sd.
        """
        found = self.all_marginals(evidence)
        return Table(self._labels(range(len(found))) | {"estimate": np.concatenate(found)})

    def node_boxes(self, marginals: bool, evidence: Any) -> tuple[list[str], list[int]]:
        """Give each variable's text in a plot, and its colour: for discrete, observed or continuous."""
        found = self.all_marginals(evidence) if marginals or evidence is not None else None
        observed = ~np.isnan(self.variables.case(evidence)[0])
        colours = np.where(observed, 1, np.where(self.variables.sizes, 0, 2))
        return node_labels(self.variables, found), colours.tolist()

    def _labels(self, asked: Sequence[int]) -> dict[str, Any]:
        names, levels = self.variables.names, self.variables.level_names
        return {
            "variable": [names[each] for each in asked for _ in levels(each)],
            "level": [level for each in asked for level in levels(each)],
        }

    def log_totals(self, X: Matrix) -> Vector:
        """For each row, sum the product of the factors over all that agrees with it. Gives logarithms."""
        return np.concatenate(self.inference(X, ()).answer(X, lambda found: found.log_total))

    @public
    def probability(self, evidence: Any, log: bool = False) -> Any:
        """The probability of the evidence, or of each row of a data frame. With numbers in it, a density."""
        X, table = self.variables.evidence(evidence)
        logs = self.log_totals(X) - self.log_normaliser
        values = logs if log else np.exp(logs)
        return float(values[0]) if table is None else PerRow(values)

    @public
    def most_probable(self, evidence: Any = None) -> Any:
        """The most probable explanation: the likeliest values of all variables together, given the evidence.

        In a mixed network the levels are the likeliest with the continuous variables integrated out.
        A data frame of evidence gives a data frame.
        """
        X, table = self.variables.evidence(evidence)
        best = self.inference(X, None).complete(X)[:, 0]
        self.check_possible(X, np.isnan(best[:, 0]), table)
        return self.variables.assignment(best[0]) if table is None else PerRow(self.variables.table(best.T))

    @public
    def predict(
        self,
        new: Frame | Matrix | dict[str, Any],
        variable: str | None = None,
        type: Literal["response", "class", "prob"] | None = None,
    ) -> Any:
        """Predict a variable from whatever else each row of `new` has. With none named, fill in every gap.

        A prediction is the likeliest level, or the mean. Columns may be absent, and values missing. A
        matrix needs a column for each variable, in order.

        type: "prob" gives the probability of each level.
        """
        variables = self.variables
        if isinstance(new, np.ndarray):
            if new.ndim != 2 or new.shape[1] != len(variables.names):
                raise DiglotError(f"A matrix needs a column for each of {listed(variables.names)}.")
            new = dict(zip(variables.names, new.T, strict=True))
        if isinstance(new, dict):  # a matrix, or a Series that is one row: neither has labels for its rows
            return self.predict(as_frame(new), variable, type).value
        self._check_columns(new)
        X = variables.rows(new, without=variable)
        gaps = np.isnan(X)
        asked = (
            tuple(np.flatnonzero(gaps.any(axis=0)).tolist())
            if variable is None
            else variables.chosen([variable])
        )
        if type in ("class", "prob") and not (variable is not None and variables.sizes[asked[0]]):
            raise DiglotError(f'Type "{type}" needs `variable` to name a discrete variable.')
        rows = gaps[:, asked].any(axis=1)
        summaries = self._summaries(X[rows], asked, new)
        if type == "prob":
            return PerRow(Named(summaries[0], columns=variables.level_names(asked[0])))
        for each, found in zip(asked, summaries, strict=True):
            best = np.where(np.isnan(found[:, 0]), np.nan, found.argmax(axis=1))
            X[gaps[:, each], each] = (best if variables.sizes[each] else found[:, 0])[gaps[rows, each]]
        return PerRow(
            variables.table(X.T) if variable is None else variables.column(asked[0], X[:, asked[0]])
        )

    def _check_columns(self, new: Frame) -> None:
        """An absent column is unobserved, so catch the two ways in which one would be so by mistake."""
        names, others = self.variables.names, {name for name in new.names if name not in self.variables}
        for name in (name for name in names if "(" in name and name not in new):
            if inputs := others.intersection(re.findall(r"[\w.]+", name)):
                raise DiglotError(
                    f"The model has the variable `{name}`, and the data has {listed(sorted(inputs))}. "
                    f"Compute a column named `{name}`."
                )
        if len(others) == len(new.names):
            raise DiglotError(f"The data has none of the model's variables, which are {listed(names)}.")

    def draws(self, X: Matrix, n: int, seed: int) -> Sequence[Array]:
        """Draw each variable `n` times given one case of evidence, through the junction tree."""
        found = self.inference(X, None).sample(X, max(n, 1), seed)
        self.check_possible(X, np.isnan(found[:1, 0]), None)
        return list(found[:n].T)

    @public
    def sample(self, n: int, evidence: Any = None, seed: int | None = None) -> Seeded:
        """A data frame of `n` exact, independent draws given any evidence. Its attributes hold the seed."""
        X = self.variables.case(evidence)
        require_range("n", n, at_least=0, at_most=2**31 // X.shape[1])
        seed = chosen_seed(seed)
        return Seeded(self.variables.table(self.draws(X, n, seed)), seed)

    def likelihood_weighting(self, X: Matrix, asked: Scope, n: int, seed: int) -> Estimate:
        raise DiglotError('Likelihood weighting needs a Bayesian network. Use the method "gibbs" or "loopy".')

    def gibbs_starts(self, X: Matrix, seed: int) -> Callable[[np.random.Generator], Indices]:
        """Make the function that gives a chain its first state."""
        return lambda random: random.integers(self.factor_graph.sizes)

    @property
    def default_method(self) -> Method:
        return "gibbs"

    @public
    def approximate(
        self,
        variable: tuple[str, ...] | None = None,
        evidence: Any = None,
        method: Method | None = None,
        n: int | None = None,
        seed: int | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        damping: float | None = None,
    ) -> Report:
        """Approximate the marginal of some variables, or of all, where an exact answer would be too large.

        The report has a `table` like that of `marginals`, with any Monte Carlo `error`; for one variable, its
        `estimate` and `error` by level; and the method's own diagnostics.

        method: "likelihood_weighting" (the default for a network), "gibbs" (for a field) or "loopy".
        n: The number of draws or of Gibbs sweeps: 10,000.
        max_iter, tol, damping: Loopy propagation stops after 200 sweeps, or when no message would change by
            1e-8 of itself. A message keeps the share `damping`, by default 0, of its old value.
        """
        variables, method = self.variables, method or self.default_method
        given = {"n": n, "seed": seed, "max_iter": max_iter, "tol": tol, "damping": damping}
        refuse_unused(method, _OPTIONS[method], given)
        require_range("n", n, at_least=2 * CHAINS, at_most=10**8)
        X = variables.case(evidence)
        asked = tuple(range(X.shape[1])) if variable is None else variables.chosen(variable)
        if method != "likelihood_weighting" and not variables.sizes.all():
            raise DiglotError(f'The method "{method}" needs discrete variables. Use "likelihood_weighting".')
        values: dict[str, Any] = {"method": method}
        if method == "loopy":
            found = self._local(X).loopy(*loopy_settings(max_iter, 1e-8 if tol is None else tol, damping))
        else:
            values["seed"] = seed = chosen_seed(seed)
            if method == "gibbs":
                found = self._local(X).gibbs(self.gibbs_starts(X, seed), n or _DRAWS, seed)
            else:
                found = self.likelihood_weighting(X, asked, n or _DRAWS, seed)
        return self._report(found, asked, values | found.diagnostics)

    def _local(self, X: Matrix) -> LocalInference:
        return LocalInference(self.factor_graph, codes_of(X, self.factor_graph.sizes)[0])

    def _report(self, found: Estimate, asked: Scope, values: dict[str, Any]) -> Report:
        columns, sizes = self._labels(asked), self.variables.sizes[list(asked)]
        used = np.arange(found.values.shape[1]) < np.where(sizes, sizes, 2)[:, None]
        for name, numbers in {"estimate": found.values, "error": found.errors}.items():
            if numbers is not None:
                columns[name] = numbers[list(asked)][used]
                values |= {name: Named(columns[name], columns["level"])} if len(asked) == 1 else {}
        shown = Table({name: column[:_MOST_PRINTED] for name, column in columns.items()})
        cut = f"The first {_MOST_PRINTED} rows:" * (len(columns["level"]) > _MOST_PRINTED)
        return Report([found.verdict, grid(cut, shown)], {"table": Table(columns), **values})


def refuse_unused(method: str, used: Sequence[str], given: dict[str, Any]) -> None:
    if unused := [name for name, value in given.items() if value is not None and name not in used]:
        raise DiglotError(f'{listed(unused)} cannot be used with "{method}", which takes {listed(used)}.')


def loopy_settings(max_iter: int | None, tol: float, damping: float | None) -> tuple[int, float, float]:
    require_range("max_iter", max_iter, at_least=1)
    require_range("tol", tol, above=0)
    require_range("damping", damping, at_least=0, below=1)
    return max_iter or 200, tol, damping or 0.0


def _stacked(chunks: list[list[Array]]) -> list[Array]:
    return chunks[0] if len(chunks) == 1 else [np.concatenate(parts) for parts in zip(*chunks, strict=True)]

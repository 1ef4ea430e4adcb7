"""Association rules with one consequent, as R's arules has them."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ...core.objects import public
from ...core.options import require_range
from ...messages import DiglotError, counted, listed, warn
from ...numeric.arrays import Indices, Mask, Vector
from ...numeric.threads import checkpoint, spans
from ...output.figure import Bars, ColourScale, Figure, Panel, Points
from ...output.report import Report
from ...output.values import Table
from ...tags import stored
from .baskets import read_baskets
from .listing import Listing
from .mining import Miner, least_count
from .sets import Sets, item_mask

Measure = Literal["support", "confidence", "coverage", "lift"]
_MOST_POINTS = 20_000
_CELLS = 1 << 23  # pairs of a basket and a rule that are matched at a time


def association_rules(
    baskets: Any,
    support: float = 0.1,
    confidence: float = 0.8,
    *,
    min_length: int = 1,
    max_length: int | None = None,
    lhs: Any = None,
    rhs: Any = None,
    basket: str | None = None,
    item: str | None = None,
) -> "AssociationRules":
    """Rules that baskets with some items hold another too, from the highest lift, as R's arules finds them.

    baskets, basket, item: As for `itemsets`.
    support: The least share of the baskets that hold both sides.
    confidence: The least share, of the baskets that hold the left side, that hold the right side too.
    min_length, max_length: Limits on the number of items on both sides. A rule of one has an empty left side.
    lhs, rhs: The items that may stand on each side. A side that is not given takes all the other items.
    """
    from .kernels import find_redundant

    require_range("confidence", confidence, at_least=0, at_most=1)
    require_range("min_length", min_length, at_least=1, at_most=max_length)
    read = read_baskets(baskets, basket, item)
    left, right = _sides(read.names, lhs, rhs)
    miner, total = Miner(read, "frequent", 1, max_length, left | right), read.holds.shape[0]
    found = miner.mine(least_count(support, total))
    # Each item of each set is the consequent of one rule.
    sets, lengths, subsets = found.sets, found.sets.lengths, _subsets(found.sets, len(read.names))
    rows = np.repeat(np.arange(len(sets), dtype=np.int32), lengths)
    covered = np.append(found.counts, np.int32(total))[subsets]
    best = found.counts[rows] / covered
    wanted = (best >= confidence * (1 - 1e-14)) & (lengths >= min_length)[rows]
    if lhs is not None or rhs is not None:
        strays = sets.matrix(len(left)) @ (~left).astype(np.int32)
        wanted &= right[sets.items] & (strays[rows] == ~left[sets.items])
    best *= wanted
    find_redundant(
        sets.starts, np.argsort(lengths), subsets, best, redundant := np.empty(len(best), np.bool_)
    )
    kept, item_counts = np.flatnonzero(wanted), np.diff(read.holds.indptr)
    lifts = _lift(found.counts[rows[kept]], covered[kept], item_counts[sets.items[kept]], total)
    kept = kept[np.argsort(-lifts, stable=True)]
    with_empty = Sets(np.append(sets.starts, len(sets.items)), sets.items)  # which the subset -1 finds
    return AssociationRules(
        names=read.names,
        breaks=read.breaks,
        baskets=total,
        item_counts=item_counts,
        antecedents=with_empty.take(subsets[kept]),
        consequents=sets.items[kept],
        counts=found.counts[rows[kept]],
        covered=covered[kept],
        redundant=redundant[kept],
    )


def _lift(both: Indices, left: Indices, right: Indices, total: int) -> Vector:
    return both * float(total) / (left * right.astype(np.float64))  # one division, so equal ratios tie


def _sides(names: tuple[str, ...], lhs: Any, rhs: Any) -> tuple[Mask, Mask]:
    if lhs is None and rhs is None:
        return np.ones(len(names), np.bool_), np.ones(len(names), np.bool_)
    left = ~item_mask(names, rhs, "rhs") if lhs is None else item_mask(names, lhs, "lhs")
    return left, ~left if rhs is None else item_mask(names, rhs, "rhs")


def _subsets(sets: Sets, items: int) -> Indices:
    from .kernels import find_subsets

    subsets = np.empty(len(sets.items), np.int32)
    for seed in itertools.count():  # two sets share a key about once in a million of the largest searches
        codes = np.random.default_rng(seed).integers(-(2**63), 2**63 - 1, items)
        slots = np.full(2 << len(sets).bit_length(), -1, np.int32)
        if find_subsets(sets.starts, sets.items, codes, np.zeros(len(sets), np.int64), slots, subsets):
            break
    return subsets


@stored("association_rules")
@dataclass(frozen=True, kw_only=True)
class AssociationRules(Listing):
    """Rules of the form {antecedents} => {consequent}.

    Attributes: table (lhs, rhs, support, confidence, coverage, lift and count), redundant (whether a rule
    was found that has the same right side and part of the left, and is as confident), size and baskets.
    """

    breaks: dict[str, Vector]
    item_counts: Indices
    antecedents: Sets
    consequents: Indices
    counts: Indices  # of the baskets that hold both sides
    covered: Indices  # and the left side
    redundant: Mask

    title = "Association rules"
    exposed = ("table", "redundant", "size", "baskets")

    def validate(self) -> None:
        by_rule = self.consequents, self.counts, self.covered, self.redundant
        if not (
            self.antecedents.is_sound(len(self.names))
            and all(each.shape == (self.size,) for each in by_rule)
            and self._right.is_sound(len(self.names))
            and self.item_counts.shape == (len(self.names),)
            and all(cut.ndim == 1 and len(cut) > 1 for cut in self.breaks.values())
            and self.baskets > 0
        ):
            raise DiglotError("Its rules do not match its items and counts.")

    @property
    def size(self) -> int:
        return len(self.antecedents)

    @property
    def _right(self) -> Sets:
        return Sets(np.arange(self.size + 1), self.consequents)

    @property
    def _measures(self) -> dict[str, Vector]:
        return {
            "support": self.counts / self.baskets,
            "confidence": self.counts / self.covered,
            "coverage": self.covered / self.baskets,
            "lift": _lift(self.counts, self.covered, self.item_counts[self.consequents], self.baskets),
        }

    @property
    def table(self) -> Table:
        """A row for each rule, with arules' columns."""
        right = np.array([f"{{{name}}}" for name in self.names], object)[self.consequents]
        sides = {"lhs": self.antecedents.texts(self.names), "rhs": right}
        return Table({**sides, **self._measures, "count": self.counts})

    def take(self, rows: Indices) -> "AssociationRules":
        parts = {
            name: getattr(self, name)[rows] for name in ("consequents", "counts", "covered", "redundant")
        }
        return replace(self, antecedents=self.antecedents.take(rows), **parts)

    @public
    def sort(self, by: Measure = "lift", decreasing: bool = True) -> "AssociationRules":
        """The rules in the order of a measure. Ties keep theirs."""
        return self.take(np.argsort(self._measures[by] * (-1 if decreasing else 1), stable=True))

    @public
    def subset(self, lhs: Any = None, rhs: Any = None, min_lift: float = 0.0) -> "AssociationRules":
        """The rules with all of `lhs` on the left, one of `rhs` on the right, and at least this lift."""
        kept = self._measures["lift"] >= min_lift
        if lhs is not None:
            kept &= self.antecedents.holding(item_mask(self.names, lhs, "lhs"))
        if rhs is not None:
            kept &= item_mask(self.names, rhs, "rhs")[self.consequents]
        return self.take(np.flatnonzero(kept))

    @public
    def prune(self) -> "AssociationRules":
        """The rules that are not `redundant`."""
        return self.take(np.flatnonzero(~self.redundant))

    @public
    def predict(self, baskets: Any, basket: str | None = None, item: str | None = None) -> Table:
        """The items that the rules would add to new baskets, each by its most confident rule.

        baskets, basket, item: As for `itemsets`, or the items of one basket. Baskets keep their ids or
            their pandas index, and are otherwise numbered from 1.
        """
        baskets = baskets.tolist() if isinstance(baskets, np.ndarray) and baskets.ndim == 1 else baskets
        alone = isinstance(baskets, str) or (
            isinstance(baskets, list | tuple | set | frozenset)
            and all(isinstance(each, str) or not np.iterable(each) for each in baskets)
        )
        one = [[baskets] if isinstance(baskets, str) else baskets]
        new = read_baskets(one if alone else baskets, basket, item, self.breaks, self.names)
        holds = self._in_own_columns(new)
        rules = self.sort("confidence")
        left, found = rules.antecedents.matrix(len(self.names)), [np.zeros((2, 0), np.intp)]
        for own in spans(holds.shape[0], _CELLS // max(self.size, len(self.names), 1) + 1):
            held = holds[own].toarray().astype(np.int32)
            fires = (rules.antecedents.lengths == (left @ held.T).T) & (held[:, rules.consequents] == 0)
            row, rule = np.nonzero(fires)
            firsts = np.sort(np.unique(row * len(self.names) + rules.consequents[rule], return_index=True)[1])
            found.append(np.array([row[firsts] + own.start, rule[firsts]]))
            checkpoint()
        row, rule = np.concatenate(found, axis=1)
        columns = rules.take(rule).table.columns
        items = np.array(self.names, object)[rules.consequents[rule]]
        shown = {name: columns[name] for name in ("confidence", "lift", "support", "lhs")}
        return Table({"basket": new.ids_of(row), "item": items, **shown})

    def _in_own_columns(self, new: Any) -> Any:
        places = {name: place for place, name in enumerate(self.names)}
        own = np.array([places.get(name, -1) for name in new.names], np.intp)
        if (unseen := np.flatnonzero((own < 0) & (np.diff(new.holds.indptr) > 0))).size:
            warn(f"No basket of the rules' own held {listed([new.names[i] for i in unseen], last='or')}.")
        known = Sets(np.append(0, (own >= 0).cumsum()), own[own >= 0])
        return (new.holds.astype(np.int32) @ known.matrix(len(self.names))).tocsr()

    def describe(self) -> Report:
        return self.report(f"{self.size:,}")

    def tidy(self) -> Table:
        """A row for each item of each rule, with its `side`. Rules are numbered from 1."""
        rules = np.append(np.repeat(np.arange(self.size), self.antecedents.lengths), np.arange(self.size))
        order = np.argsort(rules, stable=True)
        items = np.array(self.names, object)[np.append(self.antecedents.items, self.consequents)[order]]
        sides, rules = np.where(order < len(self.antecedents.items), "lhs", "rhs"), rules[order]
        measures = {name: values[rules] for name, values in self._measures.items()}
        return Table({"rule": rules + 1, "side": sides, "item": items, **measures})

    def statistics(self) -> dict[str, Any]:
        return {"rules": self.size, "redundant": int(self.redundant.sum()), "nobs": self.baskets}

    @public
    def figure(self, which: Literal["scatter", "top"] = "scatter", n: int | None = None) -> Figure:
        """Draw a "scatter" of the first `n` rules, by default 20,000; or the lift of the "top" 20."""
        shown = self.head((20 if which == "top" else _MOST_POINTS) if n is None else n)
        if not shown.size:
            raise DiglotError("There are no rules to draw.")
        if which == "top":
            sides = zip(shown.antecedents.texts(self.names), shown._right.texts(self.names), strict=True)
            return Figure([Panel([Bars(list(map(" => ".join, sides)), shown._measures["lift"])], "Lift")])
        values = shown.sort(decreasing=False)._measures  # so that the strongest are on top
        scale = ColourScale.spanning(values["lift"], "Lift")
        points = Points(values["support"], values["confidence"], values=values["lift"], scale=scale)
        title = f"The first {shown.size:,} of " * (shown.size < self.size) + counted(self.size, "rule")
        return Figure([Panel([points], "Support", "Confidence", title)])

import itertools
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import diglot as dg
from contracts.examples.patterns import BASKETS

QUIET = "control = list(verbose = FALSE)"
some_baskets = st.lists(st.sets(st.sampled_from("abcdefg")), min_size=1, max_size=12)


@pytest.fixture(scope="module")
def groceries(r):
    held = r("""data(Groceries, package = "arules"); loadNamespace("arules")
             data.frame(basket = rep(1:9835, diff(Groceries@data@p)),
                        item = factor(Groceries@data@i, 0:168, Groceries@itemInfo$labels))""")
    return held.reset_index(drop=True)


def by_name(table, keys):
    table = table.astype(dict.fromkeys(keys, str))
    return table.replace({key: {" *([,}])": r"\1"} for key in keys}, regex=True).set_index(keys).sort_index()


def assert_same(ours, theirs, keys):
    theirs = theirs.rename(columns=str.lower)[ours.columns]
    pd.testing.assert_frame_equal(by_name(ours, keys), by_name(theirs, keys), check_dtype=False, rtol=1e-12)


@pytest.mark.parametrize(
    ("target", "name", "count"),
    [
        ("frequent", "frequent itemsets", 13_492),
        ("closed", "closed frequent itemsets", 13_464),
        ("maximal", "maximally frequent itemsets", 7_794),
    ],
)
def test_itemsets_equal_arules(r, groceries, target, name, count):
    code = f"""data(Groceries, package = "arules")
        arules::DATAFRAME(arules::apriori(Groceries, list(support = 0.001, target = name), {QUIET}))"""
    found = dg.itemsets(groceries, 0.001, target=target)

    assert found.size == count
    assert_same(found.table, r(code, name=name), ["items"])


@pytest.mark.parametrize(
    ("options", "theirs"),
    [
        ({}, "list(support = 0.001, confidence = 0.5)"),
        (
            {"min_length": 3, "max_length": 4},
            "list(support = 0.001, confidence = 0.5, minlen = 3, maxlen = 4)",
        ),
        ({"rhs": "whole milk"}, "list(support = 0.001, confidence = 0.5), list(rhs = 'whole milk')"),
        (
            {"lhs": ["butter", "curd"]},
            "list(support = 0.001, confidence = 0.5), list(lhs = c('butter', 'curd'))",
        ),
    ],
)
def test_rules_equal_arules(r, groceries, options, theirs):
    code = f"""data(Groceries, package = "arules"); rules <- arules::apriori(Groceries, {theirs}, {QUIET})
        cbind(arules::DATAFRAME(rules), redundant = arules::is.redundant(rules))"""
    rules = dg.association_rules(groceries, 0.001, 0.5, **options)

    assert rules.size
    assert_same(rules.table.assign(redundant=rules.redundant), r(code), ["lhs", "rhs"])


def test_a_table_at_default_arguments_equals_arules(r):
    table = r("transform(airquality, Month = factor(Month), Hot = Temp > 80, Day = Day %/% 4, Dry = TRUE)")
    theirs = r(f"suppressWarnings(arules::DATAFRAME(arules::apriori(d, {QUIET})))", d=table)
    with pytest.warns(dg.DiglotWarning, match="cut into thirds"):
        rules = dg.association_rules(table)

    assert_same(rules.table, theirs, ["lhs", "rhs"])
    assert "Hot" in rules.predict(pd.DataFrame({"Temp": [95]}))["item"].tolist()


def by_enumeration(baskets, least):
    items = sorted(set().union(*baskets))
    every = (set(own) for size in range(1, len(items) + 1) for own in itertools.combinations(items, size))
    counts = {frozenset(own): sum(own <= basket for basket in baskets) for own in every}
    return {own: count for own, count in counts.items() if count >= least}


def as_counts(found):
    return {frozenset(own["item"]): own["count"].iloc[0] for _, own in found.tidy().groupby("itemset")}


@settings(max_examples=120)
@given(
    baskets=some_baskets,
    least=st.integers(1, 3),
    target=st.sampled_from(["frequent", "closed", "maximal"]),
    lengths=st.sampled_from([(1, None), (1, 1), (2, 3)]),
    copies=st.sampled_from([1, 13]),  # so that the bits fill several words
)
def test_itemsets_equal_an_enumeration(baskets, least, target, lengths, copies):
    least = min(least, len(baskets))
    frequent = by_enumeration(baskets, least)
    rules_out = {"frequent": lambda *_: False, "closed": np.equal, "maximal": lambda *_: True}[target]
    expected = {
        own: count * copies
        for own, count in frequent.items()
        if lengths[0] <= len(own) <= (lengths[1] or 7)
        and not any(own < other and rules_out(count, frequent[other]) for other in frequent)
    }
    options = {"target": target, "min_length": lengths[0], "max_length": lengths[1]}

    assert as_counts(dg.itemsets(baskets * copies, least / len(baskets), **options)) == expected


@given(baskets=some_baskets, top=st.integers(1, 30), target=st.sampled_from(["frequent", "closed"]))
def test_the_top_sets_are_the_first_of_all(baskets, top, target):
    every = dg.itemsets(baskets, 0, target=target).table

    assert (
        dg.itemsets(baskets, top=top, target=target).table["count"].tolist() == every["count"][:top].tolist()
    )


def test_thresholds_are_inclusive():
    baskets = [["a", "b"]] * 7 + [["a"]] * 93

    assert dg.association_rules(baskets, 0.07, 0.07, rhs="b").table["lhs"].tolist() == ["{}", "{a}"]


LONG = pd.Series(BASKETS).explode().rename("product").reset_index()
WIDE = pd.crosstab(LONG["index"], LONG["product"]).reindex(range(5), fill_value=0)
FORMS = {
    "sets": lambda: dg.itemsets(map(set, BASKETS)),
    "typed": lambda: dg.itemsets([(", ".join(own * 2) + ",").split(",") for own in BASKETS]),
    "padded": lambda: dg.itemsets(np.array([own + [None] * (3 - len(own)) for own in BASKETS])),
    "series": lambda: dg.itemsets(pd.Series(BASKETS)),
    "polars lists": lambda: dg.itemsets(pl.Series(BASKETS)),
    "arrow lists": lambda: dg.itemsets(pl.Series(BASKETS).to_arrow()),
    "long": lambda: dg.itemsets(LONG[::-1], basket="index", item="product"),
    "long polars": lambda: dg.itemsets(pl.from_pandas(LONG), basket="index", item="product"),
    "zeros and ones": lambda: dg.itemsets(WIDE),
    "truth values": lambda: dg.itemsets(WIDE > 0),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_sets(form):
    assert as_counts(FORMS[form]()) == by_enumeration(list(map(set, BASKETS)), 1)


@pytest.mark.parametrize("make", [np.array, sparse.coo_array, np.ndarray.tolist])
def test_the_columns_of_a_matrix_are_numbered_from_one(make):
    numbered = WIDE.set_axis(["1", "2", "3", "4"], axis=1)

    assert as_counts(dg.itemsets(make(WIDE.to_numpy()))) == as_counts(dg.itemsets(numbered))


def test_rules_are_sorted_limited_pruned_and_applied(groceries):
    rules = dg.association_rules(groceries, 0.001, 0.5)
    table, basket = rules.table, {"butter", "curd", "yogurt"}
    sides = table["lhs"].map(lambda text: set(text[1:-1].split(",")))
    firing = table[(sides <= basket) & ~table["rhs"].str[1:-1].isin(basket)]
    added = rules.predict([[], basket])

    assert table["lift"].is_monotonic_decreasing
    assert rules.sort("support", decreasing=False).table["support"].is_monotonic_increasing
    assert rules.prune().size == 5668 - 572
    assert rules.subset(["butter", "curd"], "yogurt").size == sum(
        (sides >= {"butter", "curd"}) & (table["rhs"] == "{yogurt}")
    )
    assert added["basket"].unique().tolist() == [2]
    assert added["confidence"].tolist() == sorted(firing.groupby("rhs")["confidence"].max(), reverse=True)
    with pytest.warns(dg.DiglotWarning, match="held `buter`"):
        rules.predict(["buter"])


def test_too_low_a_support_is_refused_with_one_that_fits():
    baskets = np.random.default_rng(0).random((100, 200)) < 0.3
    with pytest.raises(dg.DiglotError, match="the limit is 5,000,000") as refusal:
        dg.itemsets(baskets, 0.01)

    assert dg.itemsets(baskets, float(re.search(r"of (\S+) would fit", str(refusal.value))[1])).size > 1000
    assert dg.itemsets([range(200)] * 3, target="closed").size == 1  # of 2^200 frequent sets


def test_no_rules_are_an_empty_table():
    rules = dg.association_rules(BASKETS, 1)

    assert (rules.table.shape, len(rules.predict("milk")), len(rules.tidy())) == ((0, 7), 0, 0)


@pytest.mark.parametrize(
    ("mine", "message"),
    [
        (lambda: dg.itemsets(["bread,milk", "eggs"]), "Split text"),
        (lambda: dg.itemsets([]), "no baskets"),
        (lambda: dg.itemsets(np.array([[3, 7], [7, 9]])), "list of baskets"),
        (lambda: dg.itemsets(BASKETS, 20), "`support` must be at most 1"),
        (lambda: dg.itemsets(BASKETS, item="product"), "not a table"),
        (lambda: dg.itemsets(LONG, basket="index"), "no column `item`"),
        (lambda: dg.association_rules(BASKETS, rhs="mikl"), "Did you mean `milk`"),
    ],
)
def test_a_fault_is_named(mine, message):
    with pytest.raises(dg.DiglotError, match=message):
        mine()


def test_predictions_name_baskets_as_the_user_does():
    rules = dg.association_rules([["a", "b"], ["a", "b"], ["c"]], min_length=2)
    long = pd.DataFrame({"basket": [7, 2, 3], "item": ["a", "b", "c"]})
    days = pd.to_datetime(["2020-01-07", "2020-01-02", "2020-01-03"])

    def added(baskets):
        return dict(rules.predict(baskets)[["item", "basket"]].to_numpy())

    assert added(long) == added(long.set_index("basket")["item"].map(list)) == {"b": 7, "a": 2}
    assert added(pd.get_dummies(long.set_index("basket")["item"])) == {"b": 7, "a": 2}
    assert added(long.assign(basket=days)) == {"b": "2020-01-07", "a": "2020-01-02"}
    assert "{2020-01-07}" in dg.itemsets(long.assign(item=days)).table["items"].tolist()


def test_new_numbers_are_read_as_the_rules_own_columns_were():
    table = pd.DataFrame({"floor": pd.Categorical([0, 0, 1, 1, 2, 2]), "tea": [1, 1, 0, 0, 0, 0]})
    rules = dg.association_rules(table.assign(room=list("aabbcc")), rhs=["room=a", "room=b", "room=c"])

    def added(**columns):
        return rules.predict(pd.DataFrame(columns))["item"].tolist()

    assert added(floor=[2, 1, 0]) == ["room=c", "room=b", "room=a"]
    assert added(floor=[0.0, np.nan]) == added(tea=[3, 0]) == ["room=a"]
    with pytest.warns(dg.DiglotWarning, match="held `Floor=2`"):
        added(Floor=[2])


def test_an_array_of_items_is_one_basket_and_an_iterator_is_refused():
    rules = dg.association_rules([["a", "b"], ["a", "b"], ["c"]])

    assert rules.predict(np.array(["a"]))["item"].tolist() == ["b"]
    with pytest.raises(dg.DiglotError, match="must be a list of items"):
        dg.itemsets([["a"], iter("ab")])

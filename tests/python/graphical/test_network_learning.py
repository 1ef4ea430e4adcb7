"""Fitting Bayesian networks and learning their structure, against bnlearn and the definitions."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import diglot as dg

unseen = pytest.mark.filterwarnings("ignore:.*See `unseen`:diglot.DiglotWarning")


@pytest.fixture(scope="module")
def data(r):
    sets = {
        "learning": "learning.test",
        "gaussian": "gaussian.test",
        "mixed": "clgaussian.test",
        "alarm": "alarm",
    }
    return {name: r.data(theirs, "bnlearn") for name, theirs in sets.items()}


@pytest.mark.parametrize(
    ("name", "structure", "parameters", "score"),
    [
        ("learning", "[A][C][F][B|A][D|A:C][E|B:F]", 41, -24006.7342325),
        ("gaussian", "[A][B][E][G][C|A:B][D|B][F|A:D:E:G]", 21, -53221.3477884),
        ("mixed", "[A][B][C][H][D|A:H][F|B:C][E|B:D][G|A:D:E:F]", 51, -20291.3218873),
    ],
)
def test_the_defaults_give_bnlearn_s_published_networks(data, name, structure, parameters, score):
    fit = dg.bayes_net(data[name])

    assert (fit.structure, fit.parameters) == (structure, parameters)
    assert [fit.network_score, -fit.bic / 2] == pytest.approx([score, score], abs=1e-6)


@unseen
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("alarm", {}),
        ("alarm", {"score": "bde", "iss": 5, "max_parents": 2, "method": "bayes"}),
        ("learning", {"score": "aic", "required": [("F", "A")], "forbidden": [("A", "B"), ("C", "D")]}),
        ("learning", {"algorithm": "tabu"}),
        ("learning", {"algorithm": "pc", "test": "x2"}),
        ("alarm", {"algorithm": "pc"}),
        ("gaussian", {"score": "bge"}),
        ("gaussian", {"score": "bge", "iss": 3, "required": ("G", "A")}),
        ("gaussian", {"algorithm": "pc", "alpha": 0.01, "max_given": 2}),
        ("gaussian", {"algorithm": "tabu", "score": "aic"}),
        ("mixed", {"score": "aic"}),
        ("mixed", {"structure": "[A][B][C|B:A][F][H][D|H:B:A][E|H:D][G|F:E:A:D]", "method": "bayes"}),
    ],
)
def test_it_agrees_with_bnlearn(data, name, options):
    rows = data[name].iloc[:1500, ::-1]  # ties between equivalent graphs go by the order of the columns

    report = dg.parity(dg.bayes_net(rows, **options))

    assert set(report.table["verdict"]) == {"agrees"}, report


@unseen
def test_tabu_search_passes_the_top_of_the_hill_as_bnlearn_s_does(r):
    rows = r.data("insurance", "bnlearn")[:3000]  # which needs the steps of the climb to be remembered too

    fit = dg.bayes_net(rows, algorithm="tabu")

    assert fit.network_score > dg.bayes_net(rows).network_score
    assert set((report := dg.parity(fit)).table["verdict"]) == {"agrees"}, report


@unseen
def test_pc_finds_the_equivalence_class_and_keeps_to_its_constraints(data):
    found = dg.bayes_net(data["learning"], algorithm="pc").equivalence_class()
    limited = dg.bayes_net(data["mixed"], algorithm="pc", required=("C", "H"), forbidden=("H", "D"))

    assert found.to_numpy().tolist() == [[a, b, a + b != "AB"] for a, b in ("AB", "AD", "BE", "CD", "FE")]
    assert "C" in limited.parents["H"] and "H" not in limited.parents["D"]


@pytest.mark.parametrize(
    ("name", "columns", "test", "theirs"),
    [
        ("learning", "AE", None, "mi"),
        ("learning", "AEBF", "x2", "x2"),
        ("learning", "CFAB", None, "mi"),
        ("gaussian", "CDAB", None, "cor"),
        ("mixed", "BDAH", None, "mi-cg"),
        ("mixed", "HEBD", None, "mi-cg"),
    ],
)
def test_independence_tests_agree_with_ci_test(r, data, name, columns, test, theirs):
    rows, (x, y, *others) = data[name][:400].copy(), columns
    rows.loc[rows.index[::9], x] = None
    code = "bnlearn::ci.test(v[1], v[2], if (length(v) > 2) v[-(1:2)] else character(), na.omit(d), test)"
    expected = r(
        f"unlist({code}[c('statistic', 'parameter', 'p.value')])", v=list(columns), d=rows, test=theirs
    )

    found = dg.independence_test(rows, x, y, others, test)

    np.testing.assert_allclose([found.statistic, found.df, found.p_value], expected, rtol=1e-8)


def test_two_discrete_causes_of_a_number_are_dependent_only_given_it():
    random = np.random.default_rng(0)
    a, b = random.random((2, 600)) < 0.5
    rows = {"a": a, "b": b, "z": 2.0 * (a ^ b) + random.normal(size=600), "noise": random.normal(size=600)}

    assert dg.independence_test(rows, "a", "b", "z").p_value < 1e-10
    assert dg.independence_test(rows, "a", "b", "noise").p_value > 0.01


def random_graph(seed):
    random, names = np.random.default_rng(seed), list("abcdef")
    parents = {name: [other for other in names[:k] if random.random() < 0.4] for k, name in enumerate(names)}
    tables = {name: {"coef": random.uniform(1, 2, len(own) + 1), "sd": 1} for name, own in parents.items()}
    return dg.make_bayes_net(parents, tables), random


@given(st.integers(0, 10**6))
def test_d_separation_is_zero_partial_covariance(seed):
    network, random = random_graph(seed)
    x, y, z, *others = random.permutation(network.nodes).tolist()
    known = others[: random.integers(4)]
    covariance = network.query([x, y, z], dict.fromkeys(known, 0)).covariance
    blanket = network.markov_blanket(x)

    assert network.d_separated(x, [y, z], known) == (covariance.loc[x, [y, z]].abs().max() < 1e-10)
    for other in set(network.nodes) - {x}:
        assert network.d_separated(x, other, list(set(network.nodes) - {x, other})) == (other not in blanket)


def test_the_equivalence_class_agrees_with_cpdag(r):
    for seed in range(40):
        network = random_graph(seed)[0]
        code = "with(as.data.frame(bnlearn::directed.arcs(bnlearn::cpdag(bnlearn::model2network(s)))), "
        expected = r(code + "paste(c('', sort(paste0(from, to))), collapse = ''))", s=network.structure)

        directed = network.equivalence_class().query("directed")

        assert "".join(sorted(map("".join, zip(directed["from"], directed["to"], strict=True)))) == expected


def test_an_unseen_configuration_is_reported():
    rows = pd.DataFrame(
        {"a": list("xxxxyyy"), "b": list("uuuvuuu"), "c": list("pqppqqp"), "n": [1, 2, 4, 3, 5, 7, 9.0]}
    )

    with pytest.warns(dg.DiglotWarning, match="3 configurations of the parents of `c` and `n`"):
        fit = dg.bayes_net(rows, structure="[a][b][c|a:b][n|a:b]")

    assert fit.unseen.to_numpy().tolist() == [
        ["c", "a = y, b = v"],
        ["n", "a = x, b = v"],
        ["n", "a = y, b = v"],
    ]
    assert fit.query("c", {"a": "y", "b": "v"}).tolist() == [0.5, 0.5]
    assert fit.query("n", {"a": "y", "b": "v"}).tolist() == pytest.approx([rows.n.mean(), rows.n.std()])
    assert "unseen" in repr(fit)


def test_em_reaches_the_maximum_of_the_likelihood_of_what_was_observed():
    random = np.random.default_rng(0)
    g = random.random(400) < 0.4
    h, x = g ^ (random.random(400) < 0.2), random.normal(size=400)
    whole = pd.DataFrame({"g": g, "h": h, "x": x, "y": 2 * g + (1 + g) * x + random.normal(size=400)})
    rows = whole.astype({"g": "boolean", "h": "boolean"}).mask(random.random(whole.shape) < 0.25)
    values = rows.astype(float).to_numpy().T

    def minus_log_lik(p):
        (g, h, x, y), total = values, 0
        for k in (0, 1):
            prior, share = stats.logistic.cdf([p[0] * (2 * k - 1), p[1 + k]])
            (mean, log_sd), (a, b, log_own) = p[3:5], p[5 + 3 * k : 8 + 3 * k]
            spread = np.hypot(np.exp(log_own), b * np.exp(log_sd) * np.isnan(x))
            parts = [h * share + (1 - h) * (1 - share), stats.norm.pdf(x, mean, np.exp(log_sd))]
            parts.append(stats.norm.pdf(y, a + b * np.nan_to_num(x, nan=mean), spread))
            total = total + (g != 1 - k) * prior * np.nanprod(parts, axis=0)
        return -np.log(total).sum()

    best = optimize.minimize(lambda p: minus_log_lik(p) / 400, np.zeros(11), tol=1e-7)
    fit = dg.bayes_net(rows, structure="[g][h|g][x][y|g:x]")

    # EM and the optimiser each stop within about 1e-4. The sds then take lm's divisor, which costs a little.
    np.testing.assert_allclose(fit.tables["y"]["coef"].T, best.x[5:].reshape(2, 3)[:, :2], atol=1e-3)
    assert fit.tables["h"]["TRUE"].tolist() == pytest.approx(stats.logistic.cdf(best.x[1:3]), abs=1e-3)
    assert -400 * best.fun - 0.02 < fit.log_lik <= -400 * best.fun
    assert fit.log_lik == pytest.approx(fit.probability(rows, log=True).sum())
    assert fit.nobs == 400 and fit.converged
    with pytest.warns(dg.DiglotWarning, match="EM stopped after 2"):
        fit.update(max_iter=2)


@pytest.mark.parametrize("algorithm", ["hc", "pc"])
def test_a_structure_is_learned_when_few_rows_are_complete(data, algorithm):
    rows = data["learning"].mask(np.random.default_rng(0).random((5000, 6)) < 0.2)

    assert dg.bayes_net(rows, algorithm=algorithm).structure == "[A][C][F][B|A][D|A:C][E|B:F]"


def test_gaussian_nodes_equal_lm_whatever_the_units(data):
    rows = data["gaussian"].assign(A=lambda d: 1e6 + d.A, B=lambda d: 1e-9 * d.B)
    aliased = rows.assign(twice=2 * rows.B)[["A", "B", "twice", "C"]]

    with pytest.warns(dg.DiglotWarning, match="Aliased parents: `twice of C`"):
        node = dg.bayes_net(aliased, structure="[A][B][twice][C|A:B:twice]").tables["C"]
    with pytest.warns(dg.DiglotWarning, match="Aliased columns"):
        expected = dg.lm("C ~ .", aliased)

    np.testing.assert_allclose([*node["coef"], node["sd"]], [*expected.coef, expected.sigma], rtol=1e-8)
    assert dg.bayes_net(rows).structure == dg.bayes_net(data["gaussian"]).structure
    assert "B" not in dg.bayes_net(aliased).parents["twice"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"structure": "[A|D][D]"}, "`A` is discrete.*continuous `D`"),
        ({"structure": "[A|D][D|A]"}, "cycle: . -> . -> ."),
        ({"structure": "[A]"}, "no node for `D`"),
        ({"structure": "[A][D|Z]"}, "no such node"),
        ({"structure": "A -> D"}, "model string"),
        ({"structure": "[A][D]", "score": "aic"}, "`score` would have no effect"),
        ({"algorithm": "pc", "max_parents": 1}, "`max_parents` would have no effect"),
        ({"iss": 3}, "`iss` would have no effect"),
        ({"score": "bde"}, "needs discrete columns"),
        ({"required": ("A", "D"), "forbidden": ("A", "D")}, "both required and forbidden"),
        ({"required": ("A", "D"), "max_parents": 0}, "more parents"),
        ({"whitelist": ("A", "D")}, "`required`"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(data, options, words):
    with pytest.raises(dg.DiglotError, match=words):
        dg.bayes_net(data["mixed"][["A", "D"]], **options)


@pytest.mark.parametrize(
    ("column", "words"), [(1.0, "`odd` has no variance"), (np.nan, "missing values is in `odd`")]
)
@pytest.mark.parametrize("algorithm", ["hc", "tabu", "pc"])
def test_a_column_that_says_nothing_is_refused(data, column, words, algorithm):
    with pytest.raises(dg.DiglotError, match=words):
        dg.bayes_net(data["mixed"][:200].assign(odd=column), algorithm=algorithm)


def test_a_computed_node_is_not_silently_unobserved(data):
    fit = dg.bayes_net("~ log(abs(D)) + A", data["mixed"])

    with pytest.raises(dg.DiglotError, match="Compute a column named"):
        fit.predict(data["mixed"], "A")


def test_a_fit_s_tables_build_the_same_network(data):
    rows = data["mixed"].assign(A=lambda d: d.A.cat.reorder_categories(["b", "a"]))
    fit = dg.bayes_net(rows)

    copy = dg.make_bayes_net(fit.structure, fit.tables)

    assert copy.levels == fit.levels
    assert copy.probability(rows, log=True).sum() == pytest.approx(fit.log_lik)


def test_every_form_of_table_gives_one_network():
    array = np.array([[[0.9, 0.8], [0.7, 0.1]], [[0.1, 0.2], [0.3, 0.9]]])
    levels = {"a": ["x", "y"], "b": [False, True], "c": ["on", "off"]}
    rows = dict(zip(itertools.product(levels["a"], levels["b"]), array.reshape(2, 4).T.tolist(), strict=True))
    nested = {a: {b: {"off": rows[a, b][1], "on": rows[a, b][0]} for b in (True, False)} for a in "yx"}
    frame = pd.DataFrame(rows, pd.Index(levels["c"], name="c")).rename_axis(columns=["a", "b"])

    def network(table):
        return dg.make_bayes_net("[a][b][c|a:b]", {"a": [0.5, 0.5], "b": [0.5, 0.5], "c": table}, levels)

    for table in (array, rows, nested, frame, frame.T):
        assert network(table).tables["c"].tolist() == array.ravel().tolist()
    for table, words in [
        (array.T, "must sum to 1"),
        (array[:, 0], "an axis for each"),
        (-array, "from 0 to 1"),
    ]:
        with pytest.raises(dg.DiglotError, match=words):
            network(table)


@pytest.mark.parametrize("marginals", [False, True])
def test_the_plot_has_parents_above_children_and_no_boxes_that_overlap(shared_data, marginals):
    network = dg.read_bif(shared_data / "networks" / "alarm.bif")

    (figure := network.plot(marginals)).canvas.draw()

    texts = [each for each in figure.axes[0].texts if each.get_text()]
    boxes = {each.get_text().split("\n")[0]: each.get_bbox_patch().get_window_extent() for each in texts}
    assert all(boxes[parent].y0 > boxes[child].y1 for parent, child in network.arcs.to_numpy())
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes.values(), 2))


def test_a_network_fitted_to_a_matrix_predicts_from_one(data):
    rows = data["gaussian"]
    fit = dg.bayes_net(X := rows.to_numpy())

    np.testing.assert_allclose(fit.predict(X[:5], "x3"), dg.bayes_net(rows).predict(rows[:5], "C"))


@unseen
@pytest.mark.parametrize("algorithm", ["hc", "tabu"])
@pytest.mark.parametrize("rows", [50, 5000])
def test_searches_of_the_sprinkler_network_end_where_bnlearn_does(r, algorithm, rows):
    wet = [[[0.99, 0.9], [0.9, 0]], [[0.01, 0.1], [0.1, 1]]]
    tables = {"C": [0.5, 0.5], "S": [[0.1, 0.5], [0.9, 0.5]], "R": [[0.8, 0.2], [0.2, 0.8]], "W": wet}
    drawn = dg.make_bayes_net("[C][S|C][R|C][W|S:R]", tables, ["yes", "no"]).sample(rows, seed=1)

    for order in ("CSRW", "WRSC", "SWCR"):
        fit = dg.bayes_net(d := drawn[list(order)], algorithm=algorithm)
        same = f"isTRUE(all.equal(bnlearn::{algorithm}(d), bnlearn::model2network(ours)))"
        assert r(same, d=d, ours=fit.structure)


@pytest.mark.parametrize("levels", [[100000, 200000], [1e5, 2e5], ["1e+05", "2e+05"]])
def test_a_round_number_finds_its_level_however_that_is_spelt(levels):
    net = dg.bayes_net({"price": pd.Categorical.from_codes([0, 1, 1, 1], levels)})

    for prices in ([100000, 200000], pd.Categorical([100000, 200000])):
        assert net.probability({"price": prices}).tolist() == pytest.approx([0.25, 0.75])


def test_a_series_is_one_row(data):
    net, rows = dg.bayes_net(data["learning"]), data["learning"].iloc[[7]]
    row = rows.iloc[0, ::-1]

    assert list(net.predict(row, "B")) == list(net.predict(rows, "B"))
    np.testing.assert_array_equal(net.predict(row, "B", "prob"), net.predict(rows, "B", "prob"))


def test_labels_within_a_nested_table_are_matched():
    wet = {"yes": pd.Series({"wet": 0.9, "dry": 0.1}), "no": pd.Series({"dry": 0.8, "wet": 0.2})}
    net = dg.make_bayes_net("[rain][lawn|rain]", {"rain": {"yes": 0.5, "no": 0.5}, "lawn": wet})

    assert net.query("lawn", {"rain": "no"}).to_dict() == pytest.approx({"wet": 0.2, "dry": 0.8})


def test_times_are_refused_as_evidence_since_their_unit_is_unknown():
    days = np.arange(20)
    rows = pd.DataFrame({"when": pd.to_datetime(days, unit="D"), "y": days + np.sin(days)})
    net = dg.bayes_net(rows, structure="[when][y|when]")

    for ask in (lambda: net.query("y", {"when": rows["when"][9].date()}), lambda: net.predict(rows, "y")):
        with pytest.raises(dg.DiglotError, match="`when` holds dates, times or durations"):
            ask()

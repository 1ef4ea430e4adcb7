import numpy as np
import pytest

import diglot as dg

METHODS = ["gd", "newton", "cg", "bfgs", "nelder_mead"]


def banana(p):
    return 100 * (p[1] - p[0] ** 2) ** 2 + (1 - p[0]) ** 2


def banana_slope(p):
    return [-400 * p[0] * (p[1] - p[0] ** 2) - 2 * (1 - p[0]), 200 * (p[1] - p[0] ** 2)]


def bowl(p):
    return p[0] ** 2 + 2 * p[1] ** 2


@pytest.mark.parametrize("gradient", [None, banana_slope])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_rosenbrock_s_minimum(method, gradient):
    found = dg.optimize(banana, [-1.2, 1], gradient=gradient, method=method)

    # The least curvature there is 0.4, and central differences are good to about 1e-8.
    np.testing.assert_allclose(found.par, [1, 1], atol=1e-6)
    assert found.converged
    assert list(found.path[0]) == [-1.2, 1]
    assert list(found.history) == [banana(point) for point in found.path]


@pytest.mark.parametrize("method", METHODS)
def test_a_likelihood_with_a_boundary_agrees_with_optim(r, method):
    x = r("precip").to_numpy()
    expected = r(
        "optim(c(30, 10), function(p) -sum(dnorm(precip, p[1], p[2], log = TRUE)), method = 'BFGS',"
        " control = list(reltol = 1e-15, ndeps = c(1e-5, 1e-5)))$par"
    )

    def loss(p):
        return len(x) * np.log(p[1]) + ((x - p[0]) ** 2).sum() / (2 * p[1] ** 2) if p[1] > 0 else np.nan

    found = dg.optimize(loss, {"mean": 5, "sd": 60}, method=method)

    # Values alone locate a minimum to the square root of their rounding, on both sides.
    np.testing.assert_allclose(found.par[["mean", "sd"]], expected, rtol=1e-6)


def test_fixed_steps_reproduce_grad_desc_from_r_s_animation_package():
    """It stops at the first step that changes the value by 0.001 or less, and gives the point before."""
    found = dg.optimize(bowl, [-3, 3], gradient=lambda p: [2 * p[0], 4 * p[1]], method="gd", step=0.05)

    stop = np.flatnonzero(np.abs(np.diff(found.history)) <= 0.001)[0]

    assert stop == 36
    np.testing.assert_allclose(found.path[stop], [-0.0675851986, 0.000973555661], rtol=1e-9)  # as recorded
    np.testing.assert_allclose(found.history[stop], 0.004569654696, rtol=1e-9)


def test_newton_takes_one_step_on_a_quadratic_and_leaves_a_ridge_downhill():
    exact = {"gradient": lambda p: [2 * p[0], 4 * p[1]], "hessian": lambda p: np.diag([2, 4])}

    assert dg.optimize(bowl, [-3, 3], method="newton", **exact).iterations == 1
    assert dg.optimize(lambda p: np.cos(p[0]), 0.1, method="newton").value == pytest.approx(-1)


@pytest.mark.parametrize("method", ["gd", "newton", "bfgs", "nelder_mead"])
def test_a_function_in_tiny_units_is_not_mistaken_for_flat(method):
    found = dg.optimize(lambda p: 1e-12 * bowl(p - 1), [5, 5], method=method)

    np.testing.assert_allclose(found.par, [1, 1], atol=1e-6)


@pytest.mark.parametrize(
    "fn, options, message",
    [
        *((banana, {"method": method, "max_iter": 3}, "iteration limit") for method in METHODS),
        (bowl, {"gradient": lambda p: -p}, "`gradient` does not match"),
        (lambda p: float(p[0]), {"method": "gd"}, "no minimum"),
    ],
)
def test_stopping_short_is_reported(fn, options, message):
    with pytest.warns(dg.DiglotWarning, match=message):
        assert not dg.optimize(fn, [-1.2, 1], **options).converged


@pytest.mark.parametrize(
    "fn, start, options, message",
    [
        (bowl, [1, 1], {"method": "gd", "step": 1}, r"diverged.*Lower `step` \(now 1\)"),
        (bowl, [1, np.nan], {}, "`start` must be"),
        (bowl, [1, 1], {"step": 0.1}, "`step` has no effect"),
        (bowl, [1, 1], {"method": "BFGS"}, "`method` must be one of"),
        (bowl, [1, 1], {"gradient": bowl}, "`gradient` must return 2 numbers"),
        (lambda p: None, [1], {}, "`fn` must return 1 number"),
        (lambda p: np.inf, [1], {}, "not finite at `start`"),
        ([1, 1], bowl, {}, "`fn` must be a function"),
    ],
)
def test_bad_input_names_its_cause(fn, start, options, message):
    with pytest.raises(dg.DiglotError, match=message):
        dg.optimize(fn, start, **options)


@pytest.mark.parametrize("size, label", [(1, "Value"), (2, "x2"), (3, "Value")])
def test_the_plot_suits_the_dimension(size, label):
    [axes] = dg.optimize(lambda p: p @ p, np.ones(size)).plot().axes

    assert axes.get_ylabel() == label

import numpy as np
import pandas as pd
import pytest

import diglot as dg


def test_a_cube_of_that_edge_holds_the_fraction():
    dimensions = np.array([1, 2, 10, 100])

    np.testing.assert_allclose(dg.edge_length(0.01, dimensions) ** dimensions, 0.01)
    assert dg.edge_length(0.25, 2) == 0.5


def test_distances_concentrate_as_theory_says():
    table = dg.distance_concentration(seed=0).set_index("dimensions")

    assert table["ratio"].is_monotonic_increasing
    # Exact on a line, and the limits for many dimensions. 500 points leave a few percent of noise.
    np.testing.assert_allclose(table.loc[1, ["mean", "farthest"]], [1 / 3, 3 / 4], rtol=0.05)
    np.testing.assert_allclose(table.loc[1000, ["mean", "sd"]], np.sqrt([1000 / 6, 7 / 120]), rtol=0.05)


def test_r_gets_the_same_draws_from_one_seed(rscript):
    printed = rscript(
        "cat(format(c(dg_distance_concentration(c(2, 40), 30, seed = 7)$nearest,"
        " dg_sample(dg_gaussian(c(1, 2), diag(2) + 1), 2, seed = 7)), digits = 17))"
    )
    nearest = dg.distance_concentration([2, 40], 30, seed=7)["nearest"]
    draws = dg.gaussian([1, 2], np.eye(2) + 1).sample(2, seed=7)

    np.testing.assert_array_equal(np.array(printed.split(), float), [*nearest, *draws.to_numpy().ravel("F")])


def test_a_drawn_seed_is_recorded():
    table = dg.distance_concentration([3], 10)

    pd.testing.assert_frame_equal(dg.distance_concentration([3], 10, table.attrs["seed"]), table)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dg.edge_length(1.5, 2), "from 0 to 1"),
        (lambda: dg.edge_length(0.5, 0), "whole numbers"),
        (lambda: dg.edge_length([0.1, 0.2], [1, 2, 3]), "same length"),
        (lambda: dg.distance_concentration(points=10**6), "at most 5000"),
        (lambda: dg.distance_concentration([]), "at least 1"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(dg.DiglotError, match=message):
        call()

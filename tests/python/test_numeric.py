import _thread
import re
import signal
import threading

import numpy as np
import pytest
from numba.core import event
from threadpoolctl import threadpool_info, threadpool_limits

import diglot as dg
from diglot.numeric.checksum import checksum
from diglot.numeric.compiled import kernel
from diglot.numeric.moments import moments
from diglot.numeric.quartiles import five_numbers
from diglot.numeric.threads import parallel, serial_blas
from diglot.numeric.triangles import tall_qr


def swap_rows(X):
    X[[3, 4]] = X[[4, 3]]


def negate_column(X):
    X[:, 1] *= -1


def nudge_last(X):
    X[-1, -1] = np.nextafter(X[-1, -1], np.inf)


@pytest.mark.parametrize("change", [swap_rows, negate_column, nudge_last, lambda X: X[:, 0].sort()])
@pytest.mark.parametrize("shape", [(10, 2), (1018, 16), (20, 509), (5001, 3)])
@pytest.mark.parametrize("order", "CF")
def test_a_checksum_notices_a_change_in_place(change, shape, order):
    X = np.asarray(np.random.default_rng(0).normal(size=shape), order=order)
    before = checksum(X)
    assert checksum(X.copy(order)) == before

    change(X)

    assert checksum(X) != before


@pytest.mark.parametrize("shape", [(3, 5), (40, 5), (2050, 5), (3000, 120)])
def test_tall_qr_gives_an_orthonormal_basis_even_for_dependent_columns(shape):
    A = np.random.default_rng(0).normal(size=shape)
    A[:, 2] = A[:, 0] - A[:, 1]

    basis, triangle = tall_qr(A)

    # Householder's errors are a small multiple of epsilon times a column's length.
    np.testing.assert_allclose(basis.T @ basis, np.eye(min(shape)), atol=1e-14)
    np.testing.assert_allclose(basis @ np.triu(triangle), A, atol=1e-12)


def test_blas_gets_its_threads_back():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2):
        with serial_blas, serial_blas:
            assert threads() == {1}
        assert threads() == {2}


@pytest.fixture
def wide():
    X = np.random.default_rng(0).normal(size=(130, 10_000))
    return X, X[:, 0]


@pytest.fixture
def interruptible():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores the signal
    yield
    signal.signal(signal.SIGINT, before)


def test_an_interrupt_stops_every_thread_but_not_the_compiler(interruptible, monkeypatch, tmp_path):
    release, started = threading.Event(), []

    class Stall(event.Listener):
        def on_start(self, compiling):
            started.append(threading.current_thread())
            _thread.interrupt_main()
            release.wait(60)

        def on_end(self, compiling):
            pass

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    double = kernel(lambda x: 2 * x)
    with event.install_listener("numba:compile", Stall()), pytest.raises(KeyboardInterrupt):
        parallel(double, [1, 2])
    assert not double.signatures
    release.set()
    started[0].join()

    assert double.signatures
    assert parallel(double, [1.5, 2.5]) == [3, 5]


@pytest.mark.parametrize("work", ["fit", "cv", "tune"])
def test_an_interrupt_does_not_wait_for_a_long_factorisation(work, wide, monkeypatch, interruptible):
    fit = dg.ridge(*wide)
    again = {"fit": fit.update, "cv": lambda: dg.cv(fit), "tune": lambda: dg.tune(fit, {"penalty": [1, 2]})}
    release, seen, eigh = threading.Event(), [], np.linalg.eigh

    def blocked_eigh(matrix):
        seen.append(threading.current_thread())
        _thread.interrupt_main()
        release.wait(60)
        seen.append("went on")
        return eigh(matrix)

    monkeypatch.setattr(np.linalg, "eigh", blocked_eigh)
    with pytest.raises(KeyboardInterrupt):
        again[work]()
    release.set()
    seen[0].join()

    assert "went on" not in seen


def test_a_long_factorisation_shows_its_seconds_and_then_erases_them(wide, monkeypatch):
    shown, lines, eigh = threading.Event(), [], np.linalg.eigh
    monkeypatch.setattr("diglot.messages.tell", lambda text: (lines.append(text), shown.set()))
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: (shown.wait(60), eigh(matrix))[1])

    dg.ridge(*wide)

    assert re.fullmatch(r"\rFitting: \d+ s", lines[0])
    assert lines[-1].isspace()


def test_a_wide_fit_warns_at_the_call(wide):
    with pytest.warns(dg.DiglotWarning, match="aliased") as caught:
        dg.ridge(*wide, penalty=0)

    assert caught[0].filename == __file__


@pytest.mark.parametrize("before", [0, 1, 3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("stray", [0, 1e-3, 1], ids=["indicators", "a fraction", "two ones"])
def test_moments_of_many_rows_with_a_factor_are_those_of_the_definition(before, weighted, stray):
    random = np.random.default_rng(0)
    indicators = 1.0 * (random.integers(41, size=(5000, 1)) == np.arange(1, 41))
    indicators[indicators[:, 5].argmax(), 0] += stray
    A = np.hstack([random.normal(9, size=(5000, before)), indicators, random.normal(size=(5000, 1 + before))])
    weights = random.integers(3, size=5000) * 1.0 if weighted else None

    found = moments(A[:, :-1], A[:, -1], weights, slice(before, before + 40))

    # Sums of 5,000 numbers in different orders.
    np.testing.assert_allclose(found.mean, np.average(A, 0, weights), atol=1e-12)
    np.testing.assert_allclose(
        found.scatter / found.weight, np.cov(A.T, aweights=weights, ddof=0), atol=1e-12
    )


@pytest.mark.parametrize("count", [1, 2, 7, 20_002, 300_003])
@pytest.mark.parametrize("pattern", ["random", "sorted", "tied", "in step with the sample"])
def test_five_numbers_are_the_quantiles(count, pattern):
    noise = np.random.default_rng(0).normal(size=count)
    beat = np.arange(count) % max(count // 4096, 1) == 0
    values = {"random": noise, "sorted": np.sort(noise), "tied": noise.round()}.get(
        pattern, noise + 50 * beat
    )

    # Only the interpolation between two neighbours can round differently.
    np.testing.assert_allclose(five_numbers(values), np.quantile(values, [0, 0.25, 0.5, 0.75, 1]), rtol=1e-14)

"""Races between diglot and its peers. A module of benchmarks lists its races in a generator, `races`.

    def races():
        yield race("Fit, 1,000 × 5", lambda: dg.lm(X, y).coef, Peer("statsmodels", their_coef, target=3))
        yield race_in_r("Fit from R", "d <- ...", "coef(dg_lm(y ~ x, d))", Peer("lm", "coef(lm(y ~ x, d))"))

Each contestant returns its answer, and a race fails unless the answers agree.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SECONDS_EACH = 0.7  # a contestant repeats for this long, and its median run counts
SETTLE = 0.15  # lets the last contestant's threads stop spinning
QUICK = 0.005  # seconds; a call quicker than this needs no tuning, and so has no target


def close(tolerance):
    """Agreement to within `tolerance` of the largest entry."""

    def agree(ours, theirs):
        ours, theirs = (np.asarray(answer, dtype=float).ravel() for answer in (ours, theirs))
        gaps = np.where(np.isnan(ours) & np.isnan(theirs), 0, np.abs(ours - theirs))
        return bool(gaps.max() <= tolerance * np.nanmax(np.abs(theirs)))

    return agree


TO_ROUNDING = close(1e-8)


@dataclass(frozen=True)
class Peer:
    name: str
    run: Callable | str  # a function, or R code in `race_in_r`
    target: float = 1  # the least acceptable ratio of its time to diglot's
    agree: Callable | None = TO_ROUNDING  # of (our answer, its answer); None for a floor such as one X'X


@dataclass(frozen=True)
class Row:
    case: str
    ours: str
    peer: str
    theirs: str
    ratio: float
    target: float


@dataclass(frozen=True)
class Cell:
    """One entry of a grid. A module yields these in place of races where rows would be too many."""

    row: str
    column: str
    text: str
    met: bool


def ratio_cell(model, column, ours, theirs):
    """The ratio of two times, with a target of 1."""
    ratio = theirs / ours
    text = f"{ratio:.2f}" if ratio < 1 else two_digits(ratio)
    return Cell(f"`{model}`", column, text, ratio >= 1 or ours < QUICK)


def two_digits(number):
    return f"{number:.1f}" if number < 9.95 else f"{number:,.0f}"


def timed(function, always_warm=False, seconds=SECONDS_EACH):
    """The median time of a call, and its answer. The first call warms up, unless it is too slow to repeat."""
    time.sleep(SETTLE)
    times = []
    while not times or ((times[0] < 3 or always_warm) and sum(times[1:]) < seconds):
        start = time.perf_counter()
        answer = function()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), answer


def _rows(case, peers, results):
    (our_time, our_answer), *others = results
    rows = []
    for peer, (seconds, answer) in zip(peers, others, strict=True):
        if peer.agree and not peer.agree(our_answer, answer):
            raise AssertionError(f"{case}: {peer.name} gave {answer!r:.300}, and diglot {our_answer!r:.300}")
        rows.append(
            Row(case, duration(our_time), peer.name, duration(seconds), seconds / our_time, peer.target)
        )
    return rows


def race(case, ours, *peers, seconds=SECONDS_EACH):
    return _rows(
        case, peers, [timed(ours, True, seconds), *(timed(peer.run, False, seconds) for peer in peers)]
    )


def race_in_r(case, setup, ours, *peers):
    return _rows(case, peers, timed_in_r(setup, [ours, *(peer.run for peer in peers)]))


def timed_in_r(setup, contestants, seconds=SECONDS_EACH):
    """`timed` in a new R process with diglot attached. Each piece of code gives numbers as its answer."""
    with tempfile.TemporaryDirectory() as name:
        codes = [setup, *contestants]
        for number, code in enumerate(codes):
            Path(name, f"{number}.R").write_text(code)
        # Each run installs the package afresh, so keep its compiled kernels elsewhere.
        cache = {"NUMBA_CACHE_DIR": str(Path(os.environ["R_LIBS"]).with_name("numba"))}
        script = Path(__file__).with_name("race.R")
        arguments = [name, len(contestants), seconds, SETTLE]
        subprocess.run(["Rscript", script, *map(str, arguments)], check=True, env=os.environ | cache)
        results = [np.fromfile(Path(name, f"{number}.out")) for number in range(1, len(codes))]
    return [(result[0], result[1:]) for result in results]


def new_process(code, *arguments, **variables):
    """A function that runs Python code in a new process, in this folder."""
    command = [sys.executable, "-c", code, *arguments]
    return lambda: subprocess.run(command, check=True, cwd=Path(__file__).parent, env=os.environ | variables)


def peak_bytes(function):
    """The most that a call has allocated at once through Python and numpy."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def memory(case, ours, bound_name, bound):
    """A call's peak memory against a bound in bytes."""
    peak = peak_bytes(ours)
    return [Row(case, f"{peak / 1e6:.0f} MB", bound_name, f"{bound / 1e6:.0f} MB", bound / peak, 1)]


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.0009995 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"

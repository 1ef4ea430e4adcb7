"""Threads for work that releases the GIL: kernels, BLAS and large numpy operations.

A pool lives only as long as the call that needs it, so a process can fork at any other time.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_in_task: ContextVar[bool] = ContextVar("in_task", default=False)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class _Abandoned(BaseException):
    pass


def thread_count() -> int:
    """DIGLOT_NUM_THREADS, else OMP_NUM_THREADS, else the cores this process may use. One inside a task."""
    if _in_task.get():
        return 1
    setting = os.environ.get("DIGLOT_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    if setting.isdecimal() and int(setting) > 0:
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spans(length: int, size: int) -> list[slice]:
    """Cut range(length) into pieces of `size`. Choose it without `thread_count`, so that rounding is too."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@cache
def _blas_libraries(scipy_loaded: bool) -> Any:
    """Finding them takes milliseconds, so look again only when scipy has brought its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _SerialBlas:
    """Holds BLAS to one thread. The limit is process-wide, so the last holder lifts it."""

    def __init__(self) -> None:
        self.lock, self.holders, self.before = threading.Lock(), 0, list[tuple[Any, int]]()

    def __enter__(self) -> None:
        with self.lock:
            if self.holders == 0:
                libraries = _blas_libraries("scipy.linalg" in sys.modules)
                self.before = [(library, library.num_threads) for library in libraries]
                for library in libraries:
                    library.set_num_threads(1)
            self.holders += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                for library, threads in self.before:
                    library.set_num_threads(threads)


serial_blas = _SerialBlas()


@contextmanager
def workers() -> Iterator[ThreadPoolExecutor]:
    """Keep one pool for every `parallel` call inside. Put it around a loop of short parallel steps."""
    if (pool := _pool.get()) is not None:
        yield pool
        return
    with serial_blas, ThreadPoolExecutor(max(thread_count() - 1, 1)) as pool:
        token = _pool.set(pool)
        try:
            yield pool
        finally:
            _pool.reset(token)


@contextmanager
def one_thread() -> Iterator[None]:
    """For a task of another scheduler, which keeps the cores busy itself."""
    token = _in_task.set(True)
    try:
        with serial_blas:
            yield
    finally:
        _in_task.reset(token)


def checkpoint() -> None:
    """Call between the pieces of a long item. It ends the item once another has failed, or at Ctrl-C."""
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise _Abandoned


def stoppable(
    work: Callable[[], Outcome], finish: bool = False, waiting: Callable[[], None] = lambda: None
) -> Outcome:
    """`work` on another thread, so that Ctrl-C need not wait for a long call, to LAPACK or the compiler.

    The interrupt is passed on, and ends the work once that call returns, unless the work must `finish`.
    """
    pool = ThreadPoolExecutor(1)
    thread = pool.submit(threading.get_ident).result()
    running = pool.submit(copy_context().run, work)
    try:
        while not running.done():
            wait([running], timeout=0.1)  # not every platform lets a signal cut a wait short
            checkpoint()
            waiting()
        return running.result()
    finally:
        if not (running.cancel() or running.done() or finish):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Abandoned))
        pool.shutdown(wait=running.done())


def parallel(work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """[work(item) for item in items], on threads. An error or Ctrl-C stops it after the current items."""
    if len(items) <= 1 or _in_task.get():
        return [work(item) for item in items]
    outcomes: list[Any] = [None] * len(items)
    waiting, abandoned = iter(range(len(items))), threading.Event()

    def drain() -> None:
        _in_task.set(True)
        _abandoned.set(abandoned)
        try:
            for index in waiting:
                checkpoint()
                outcomes[index] = work(items[index])
        except _Abandoned:
            pass
        except BaseException:
            abandoned.set()
            raise

    with workers() as pool:
        others = [pool.submit(copy_context().run, drain) for _ in range(min(thread_count(), len(items)) - 1)]
        try:
            copy_context().run(drain)
            for other in others:
                other.result()
        finally:
            abandoned.set()  # Ctrl-C reaches only this thread
    return outcomes

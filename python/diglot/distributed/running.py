"""Graphs of tasks, and running them: on the user's cluster if there is one, else on Dask's threads."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial, reduce
from itertools import islice
from typing import Any
from uuid import uuid4

import dask
from dask.callbacks import Callback
from dask.delayed import Delayed, delayed

from ..messages import DiglotError, Progress, collected_warnings, is_interactive, warn
from ..numeric.blas import serial_blas
from ..numeric.threads import spans, thread_count
from .clients import running_client
from .shipping import REFUSAL, RemoteFunction, deserialised, version_check

FAN_IN = 8  # statistics that one task merges. It is fixed, so that rounding is the same on any cluster.
WithWarnings = tuple[Any, list[str]]  # a value, and the warnings given on the way to it


def in_graph(function: Callable[..., Any]) -> Delayed:
    remote = RemoteFunction(function)
    if running_client() is not None:
        remote.serialise()  # here, where a failure can be explained
    return delayed(remote, name=f"function-{remote.token}", traverse=False)


def task(function: Callable[..., Any], name: str = "partition") -> Callable[..., Delayed]:
    """Delay a function as `dask.delayed` does, but put it in the graph once, however often it is called."""
    once, call = in_graph(function), delayed(operator.call)
    return lambda *arguments: call(once, *arguments, dask_key_name=f"{name}-{uuid4().hex}")


def with_warnings(function: Callable[..., Any], *arguments: Any) -> WithWarnings:
    """Call a function, and return its warnings beside its value, so that they can leave a worker."""
    with collected_warnings() as warnings:
        return function(*arguments), warnings


def replay_warnings(results: Sequence[WithWarnings]) -> list[Any]:
    """Give each distinct warning here, and return the values."""
    for message in dict.fromkeys(message for _, messages in results for message in messages):
        warn(message)
    return [value for value, _ in results]


def merge_task(merge: Callable[..., Any], shared: int) -> Callable[..., Delayed]:
    """Make a task that merges values with warnings. Its first `shared` arguments go to each `merge`."""

    def merged(*arguments: Any) -> WithWarnings:
        results = arguments[shared:]
        return with_warnings(lambda: reduce(partial(merge, *arguments[:shared]), replay_warnings(results)))

    return task(merged, "merge")


def tree_reduce(merge: Callable[..., Delayed], leaves: list[Delayed], *shared: Delayed) -> Delayed:
    while len(leaves) > 1:
        leaves = [merge(*shared, *leaves[group]) for group in spans(len(leaves), FAN_IN)]
    return leaves[0]


def busy_count() -> int:
    """Count the tasks that keep every thread busy nearly to the end."""
    client = running_client()
    return 4 * (thread_count() if client is None else sum(client.nthreads().values()))


def compute(tasks: Sequence[Delayed], label: str = "", steps: Sequence[Delayed] = ()) -> list[Any]:
    """Run tasks for their values. Progress counts `steps`, which are among the tasks or lead to them."""
    client = running_client()
    with Progress(label, len(steps)) as progress, _translated_errors():
        run = _locally if client is None else partial(_on_cluster, client)
        return [deserialised(value) for value in run(tasks, steps, progress)]


def _locally(tasks: Sequence[Delayed], steps: Sequence[Delayed], progress: Progress) -> Sequence[Any]:
    keys = {step.key for step in steps}
    counting = Callback(posttask=lambda key, *_: progress.advance(key in keys))
    # Dask's own pool would outlive the call, and hang a process forked later.
    with counting, serial_blas, ThreadPoolExecutor(thread_count()) as pool:
        return dask.compute(*tasks, **({} if dask.base.get_scheduler() else {"pool": pool}))


def _on_cluster(client: Any, tasks: Sequence[Delayed], steps: Sequence[Delayed], progress: Progress) -> Any:
    from distributed import as_completed

    for address, fault in sorted(client.run(version_check(), on_error="ignore").items()):
        if fault:
            raise DiglotError(f"The worker at {address} {fault}")
    # A future for a step itself would keep its value in memory until the end.
    ticks = list(map(delayed(bool), steps)) if is_interactive() else []
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):  # a forest's rows
        futures = client.compute([*tasks, *ticks])
    try:
        for tick in as_completed(futures[len(tasks) :], loop=client.loop) if ticks else ():
            if tick.status == "error":
                break
            progress.advance()
        return client.gather(futures[: len(tasks)])
    finally:
        client.cancel(futures)


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        text = str(error)
        if error.args[:1] == (REFUSAL,):
            raise DiglotError(error.args[1]) from None
        if isinstance(error, DiglotError):
            raise DiglotError(text) from None  # without the worker's traceback
        if any(sign in text for sign in ("not in index", "are in the [columns]", "Metadata mismatch")):
            raise DiglotError(f"The partitions' columns disagree. Dask says: {text}") from error
        if type(error).__name__ == "KilledWorker":
            raise DiglotError(
                "Every worker that tried one of the tasks died, most likely for lack of memory. Make the "
                "partitions smaller, or give the workers more memory."
            ) from error
        raise


def map_on_cluster(work: Callable[[Any], Any], items: Sequence[Any], label: str = "") -> list[Any]:
    """Apply `work` to each item, as a task. They travel in one pickle, so what they share is sent once."""
    tasks = list(map(task(lambda index: with_warnings(work, items[index]), "piece"), range(len(items))))
    return replay_warnings(compute(tasks, label, tasks))


def map_in_batches(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Map a few items for each of the cluster's threads at a time, since each may hold its own rows."""
    waiting, size = iter(items), max(busy_count(), 16)
    while batch := list(islice(waiting, size)):
        yield from map_on_cluster(work, batch)

"""How numba kernels are compiled, and how they are spread over the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from treecompile.errors import log

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

_WORTH_THREADS = 100_000  # array elements; below this, starting threads costs more than it saves
_TASKS_PER_THREAD = 4


# Compiled code never allocates, so it can do without reference counts, which threads fight over.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. With no Python wrapper it compiles faster."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def in_parallel(task: Callable[[int, int], object], items: int, work: int) -> None:
    """Call `task(start, stop)` over slices of `range(items)`.

    These are plain threads, because numba's own pool breaks under `fork` and when two threads
    call it at once. `NUMBA_NUM_THREADS` still sets their number.
    """
    threads = min(numba.config.NUMBA_NUM_THREADS, items)
    if threads < 2 or work < _WORTH_THREADS:
        task(0, items)
        return
    tasks = min(items, threads * _TASKS_PER_THREAD)
    bounds = [items * index // tasks for index in range(tasks + 1)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(task, bounds, bounds[1:]))


def map_in_parallel(task: Callable[[Any], Result], items: Sequence[Any], work: int) -> list[Result]:
    results: list[Any] = [None] * len(items)

    def run(start: int, stop: int) -> None:
        results[start:stop] = [task(item) for item in items[start:stop]]

    in_parallel(run, len(items), work)
    return results


class _SayWhyWeWait(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].__module__.startswith("treecompile."):
            self.said = True
            log.warning("Compiling to machine code for this computer. This happens only once.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _SayWhyWeWait())

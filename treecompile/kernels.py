"""How numba kernels are compiled, and how they are spread over the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

from treecompile.errors import log

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

_WORTH_THREADS = 100_000  # array elements; below this, waking threads costs more than it saves
_TASKS_PER_THREAD = 4

# Set on a thread of a database engine, which already keeps every core busy.
stays_on_its_thread = ContextVar("stays_on_its_thread", default=False)


# Compiled code never allocates, so it can do without reference counts, which threads fight over.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache can be written to
        compiled.enable_caching()
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. With no Python wrapper it compiles faster."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a helper that is called for every row, so that it is merged into its caller."""
    compiled = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    return cast(Function, compiled)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, `prefetch(array, index)` starts to load `array.flat[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        read, keep, is_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, read, keep, is_data])

    return numba.void(array, numba.int64), generate


def in_parallel(task: Callable[[int, int], object], items: int, work: int) -> None:
    """Call `task(start, stop)` over slices of `range(items)`.

    These are plain threads, because numba's own pool breaks under `fork` and when two threads
    call it at once. `NUMBA_NUM_THREADS` still sets their number.
    """
    threads = min(numba.config.NUMBA_NUM_THREADS, items)
    if threads < 2 or work < _WORTH_THREADS or stays_on_its_thread.get():
        task(0, items)
        return
    tasks = min(items, threads * min(_TASKS_PER_THREAD, work // _WORTH_THREADS))
    slices = pairwise([items * index // tasks for index in range(tasks + 1)])

    def drain() -> None:
        for start, stop in slices:
            task(start, stop)

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(threads - 1)]
    try:
        drain()
    finally:
        for future in helpers:
            if not future.cancel():
                future.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads, so each process has its own pool."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS - 1)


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
            self._say(is_kept=compilation.data["dispatcher"].stats.cache_path is not None)

    def _say(self, is_kept: bool) -> None:
        """Each job compiles only what it needs, so a later one may have to wait too."""
        later = "Later runs reuse it" if is_kept else "To keep it, set NUMBA_CACHE_DIR to a folder"
        log.warning("Compiling a step that is new on this computer to machine code. %s.", later)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _SayWhyWeWait())

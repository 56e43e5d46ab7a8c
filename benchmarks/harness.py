"""Timing us beside a peer, and the tables that the benchmarks share."""

import os
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd


def best_times(*runs, repeat=5, budget=6.0):
    """The least time of each. They take turns, so that a busy moment hits all alike."""
    best, spent = [float("inf")] * len(runs), [0.0] * len(runs)
    for _ in range(repeat):
        for index, run in enumerate(runs):
            if spent[index] < budget:
                start = time.perf_counter()
                run()
                took = time.perf_counter() - start
                best[index], spent[index] = min(best[index], took), spent[index] + took
    return best


def peak_bytes(run):
    """The most that Python and numpy had allocated at once. Our kernels allocate nothing."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def run_source(source):
    module = {"__name__": "generated"}
    exec(source, module)  # noqa: S102
    return module


def seconds(value):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if value >= size:
            return f"{value / size:.3g} {unit}"
    return "0 s"


def report(work, peer, ours, theirs):
    print(
        f"{work:<64} {seconds(ours):>9}  {peer:<14} {seconds(theirs):>9} {theirs / ours:7.2f}x",
        flush=True,
    )
    return theirs / ours


def report_mean(work, ratios):
    print(f"{work + ', geometric mean':<100} {np.exp(np.log(ratios).mean()):7.2f}x", flush=True)


def synthetic(rows, columns=20, classes=2, seed=0):
    """Normal columns, of which five drive a noisy target. Values fit float32, as the peers need."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((columns, rows), np.float32).astype(np.float64)
    signal = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + 0.5 * np.abs(x[4]) + random.normal(size=rows)
    y = pd.qcut(signal, classes, labels=False) if classes else signal
    return pd.DataFrame({f"x{index}": column for index, column in enumerate(x)}), y


def real_tables():
    """Each reference table's name, rows, target and task."""
    if "TREECOMPILE_DATA" not in os.environ:
        sys.exit("Set TREECOMPILE_DATA to the folder of reference tables.")
    folder = Path(os.environ["TREECOMPILE_DATA"]) / "real"
    return {
        entry.name: (pd.read_csv(folder / f"{entry.name}.csv"), entry.target, entry.task)
        for entry in pd.read_csv(folder / "MANIFEST.csv").itertuples()
    }

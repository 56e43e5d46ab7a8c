"""Dealing rows into a holdout or into folds, so that the parts are alike in their targets."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from treecompile.errors import TreecompileError


def held_out(y: NDArray[np.number], share: float, seed: int) -> NDArray[np.bool_]:
    count = round(len(y) * share)
    if not 0 < count < len(y):
        raise TreecompileError(f"A holdout of {share} of {len(y)} rows leaves a side empty.")
    held = np.zeros(len(y), bool)
    held[dealt(y, seed)[((np.arange(count) + 0.5) * len(y) / count).astype(int)]] = True
    return held


def dealt(y: NDArray[np.number], seed: int) -> NDArray[np.intp]:
    """The rows in order of target, and in random order within equal targets."""
    shuffled = np.random.default_rng(seed).permutation(len(y))
    return shuffled[np.argsort(y[shuffled], kind="stable")]


def digest(y: NDArray[np.number]) -> str:
    """Of the targets in their order. By it, rules that have lost their figures know their rows."""
    return hashlib.sha256(np.asarray(y, "<f8").tobytes()).hexdigest()[:16]

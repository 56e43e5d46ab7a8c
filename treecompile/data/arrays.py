"""Inputs and a target that come apart, as scikit-learn takes them."""

import os
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.sources import File, frame_of
from treecompile.errors import TreecompileError


def joined(inputs: Any, target: Any) -> tuple[pd.DataFrame, str]:
    """One table, and the name of its target. Rows are matched by position, and not by index."""
    if isinstance(inputs, str | os.PathLike | File):
        raise TreecompileError("With a file, give the target as the name of one of its columns.")
    frame, values = _inputs(inputs), _target(target)
    if len(values) != len(frame):
        raise TreecompileError(
            f"The inputs have {len(frame):,} rows, but the target has {len(values):,}."
        )
    values.index = frame.index
    name = values.name if isinstance(values.name, str) and values.name else "target"
    frame = frame.rename(columns=str)
    if name in frame.columns and not frame[name].equals(values):
        raise TreecompileError(
            f"The inputs have a column {name!r} that is not the target. Rename one of the two."
        )
    frame[name] = values
    return frame, name


def array_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def is_unnamed(inputs: Any) -> bool:
    """Whether it is an array or a list of lists, whose columns are known by their places."""
    is_nested = isinstance(inputs, list) and all(isinstance(row, list | tuple) for row in inputs)
    return is_nested or isinstance(inputs, np.ndarray)


def _inputs(inputs: Any) -> pd.DataFrame:
    if not is_unnamed(inputs):
        return frame_of(inputs, ())
    if getattr(inputs, "ndim", 2) != 2:
        raise TreecompileError("The inputs must have two dimensions: rows, and then columns.")
    frame = pd.DataFrame(inputs, copy=False)
    return frame.set_axis(array_names(frame.shape[1]), axis=1)


def _target(target: Any) -> "pd.Series[Any]":
    if np.ndim(target) == 0:
        raise TreecompileError(f"The target is a column's name or its values, and not {target!r}.")
    columns = pd.DataFrame(target.to_pandas() if hasattr(target, "to_pandas") else target)
    if columns.shape[1] != 1:
        raise TreecompileError(f"The target must be one column, and has {columns.shape[1]}.")
    return columns.iloc[:, 0]

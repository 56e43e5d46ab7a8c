"""The numbers and texts that a function or a fitted step holds.

A function that treats one value specially, such as -999, nearly always holds that value.
"""

import sys
from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, cast

import numpy as np
import pandas as pd

# Their code holds no value of the user's.
_LIBRARIES = {
    *("numpy", "pandas", "scipy", "sklearn", "category_encoders", "feature_engine"),
    *sys.stdlib_module_names,
}


def constants_in(holder: object) -> tuple[list[float], list[str]]:
    numbers: set[float] = set()
    texts: set[str] = set()
    visited: dict[int, object] = {}  # kept, so that no id is used again
    pending = [holder]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            texts.add(value)
        elif isinstance(value, Real):
            if -1e308 < cast(float, value) < 1e308:
                numbers.add(float(value))
        elif id(value) not in visited:
            visited[id(value)] = value
            pending += _parts(value)
    return sorted(numbers), sorted(texts)


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, range):
        return value[:100_000]
    if isinstance(value, pd.Series | pd.DataFrame):
        return [*value.axes, value.to_numpy()]
    if isinstance(value, np.ndarray | pd.Index):
        return list(np.ravel(value).tolist())
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, CodeType):
        return value.co_consts
    if isinstance(value, FunctionType):
        return [] if _is_of_a_library(value.__module__) else _used_by(value)
    if isinstance(value, ModuleType):
        return []
    if isinstance(value, type):
        return (
            [] if _is_of_a_library(value.__module__) else [*vars(value).values(), value.__bases__]
        )
    return [*getattr(value, "__dict__", {}).values(), type(value)]


def _used_by(function: FunctionType) -> list[Any]:
    """Its code and defaults, and the variables from outside that it names."""
    names, codes = set[str](), [function.__code__]
    for code in codes:
        names.update(code.co_names)
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    used = [function.__globals__.get(name) for name in names]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = [each for each in used if isinstance(each, ModuleType)]
    for module in modules:  # as in settings.NO_ANSWER
        if not _is_of_a_library(module.__name__):
            used += [vars(module).get(name) for name in names]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *used]


def _is_of_a_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES

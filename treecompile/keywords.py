"""Keyword options of the public calls. Each is in its signature, for editors and type checkers."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Literal, ParamSpec, TypeVar

from treecompile.errors import unknown

Algorithm = Literal["cart", "c45", "sdr", "guided"]
Criterion = Literal["gini", "goodness", "entropy", "gain_ratio", "sdr", "sse"]
Branching = Literal["binary", "multiway"]
Prune = Literal["cost-complexity", "error-based", "reduced-error", "none"]
Binning = Literal["width", "frequency"]
Task = Literal["classification", "regression"]
Way = Literal["up", "down"]
Form = Literal["expression", "select", "view", "function", "column", "dbt-macro", "dbt-model"]
Layout = Literal["nested", "flat"]
Columns = str | Sequence[str]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def with_spelling_help(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """An option that the function lacks raises our own error, which suggests the nearest."""
    known = inspect.signature(function).parameters

    @wraps(function)
    def checked(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        for name in options:
            if name not in known:
                raise unknown("option", name, [each for each in known if each != "self"])
        return function(*arguments, **options)

    return checked


def given(arguments: Mapping[str, Any], *but: str) -> dict[str, Any]:
    """From a function's `locals()` on its first line: the arguments that are not None."""
    others = ("self", *but)
    return {name: v for name, v in arguments.items() if v is not None and name not in others}

"""The options of `train`: what they may be, and what each recipe fills in."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, get_args

from treecompile.errors import TreecompileError, unknown
from treecompile.ir.special import MOST_CODES
from treecompile.keywords import Algorithm, Binning, Branching, Criterion, Prune, Task, Way

CHOICES = {
    "algorithm": get_args(Algorithm),
    "criterion": get_args(Criterion),
    "branching": get_args(Branching),
    "prune": get_args(Prune),
    "binning": get_args(Binning),
    "task": get_args(Task),
}
_LEAST = {"max_depth": 0, "min_leaf": 1, "min_split": 2, "max_rules": 1, "bins": 2, "seed": 0}
_BELOW = {"min_gain": math.inf, "min_cv": math.inf, "holdout": 1}
_FOR_NUMBERS = ("sdr", "sse")

_RECIPES: dict[str, dict[str, Any]] = {
    "cart": {"branching": "binary", "prune": "cost-complexity"},
    "c45": {
        "criterion": "gain_ratio",
        "branching": "multiway",
        "prune": "error-based",
        "min_leaf": 2,
    },
    "guided": {"branching": "binary", "prune": "cost-complexity"},
    "sdr": {"criterion": "sdr", "branching": "multiway", "prune": "cost-complexity"},
}


@dataclass(frozen=True)
class Options:
    """An empty text or a zero is left to the recipe."""

    algorithm: str = "cart"
    criterion: str = ""
    branching: str = ""
    prune: str = ""
    task: str = ""
    max_depth: int = 2**31
    min_leaf: int = 0  # under cost-complexity pruning, left to cross-validation
    min_split: int = 2
    min_gain: float = 0
    min_cv: float = 0
    max_rules: int = 0
    bins: int = 0
    binning: str = ""
    rebin: bool = False
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    exact: Sequence[str] = ()
    event: object = None
    ordinal: Mapping[str, Sequence[object]] = field(default_factory=dict)
    directions: Mapping[str, Way] = field(default_factory=dict)
    special: Mapping[str, Sequence[float]] = field(default_factory=dict)
    derive: Mapping[str, str] = field(default_factory=dict)
    weights: Any = None  # a column's name, or a number for each row
    holdout: float = 0
    cross_validate: bool = False  # even if pruning does not
    seed: int = 0

    @property
    def is_c45(self) -> bool:
        return self.algorithm == "c45"

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Options":
        given = {name: _checked(name, value) for name, value in given.items() if value is not None}
        options = cls(**_RECIPES[given.get("algorithm", "cart")] | given)
        if options.criterion in _FOR_NUMBERS and not options.task:
            options = replace(options, task="regression")
        if (options.binning or options.rebin) and not options.bins:
            raise TreecompileError("binning and rebin need bins, the number of bins.")
        if options.criterion == "goodness" and options.branching == "multiway":
            raise TreecompileError("Goodness of split compares two sides: use binary branching.")
        return options

    def for_task(self, is_regression: bool) -> "Options":
        """Fill in what depends on the table, and refuse what does not suit its target."""
        criterion = self.criterion or ("sse" if is_regression else "gini")
        if is_regression:
            task, other = "regression", "classification"
            unsuited = {
                f"criterion {criterion}": criterion not in _FOR_NUMBERS,
                "error-based pruning": self.prune == "error-based",
                "algorithm c45": self.is_c45,
            }
        else:
            task, other = "classification", "regression"
            unsuited = {
                f"criterion {criterion}": criterion in _FOR_NUMBERS,
                "algorithm sdr": self.algorithm == "sdr",
                "min_cv": self.min_cv > 0,
            }
        if wrong := [what for what, applies in unsuited.items() if applies]:
            advice = f"Change it, or set task to {other}."
            raise TreecompileError(f"The task is {task}, but {wrong[-1]} is for {other}. {advice}")
        return replace(
            self,
            task=task,
            criterion=criterion,
            min_leaf=self.min_leaf or (0 if self.prune == "cost-complexity" else 1),
            binning=self.binning or ("width" if self.bins else ""),
        )

    def summary(self) -> dict[str, Any]:
        """The settings in force, for the rules file."""
        usual = Options(algorithm="")
        own = {n: v for n, v in vars(self).items() if n not in ("weights", "cross_validate")}
        settings = {name: value for name, value in own.items() if value != getattr(usual, name)}
        if self.event is not None:
            settings["event"] = str(self.event)
        if self.ordinal:
            settings["ordinal"] = {name: list(map(str, v)) for name, v in self.ordinal.items()}
        if self.weights is not None:
            settings["weights"] = self.weights if isinstance(self.weights, str) else "given"
        return settings


def _checked(name: str, value: Any) -> Any:
    if name in CHOICES and value not in CHOICES[name]:
        raise unknown(name, value, CHOICES[name])
    if name in _LEAST:
        if not isinstance(value, Integral) or not _LEAST[name] <= int(value) < 2**63:
            raise TreecompileError(f"{name} must be a whole number from {_LEAST[name]} up.")
        return int(value)
    if name in _BELOW:
        if not isinstance(value, Real) or not 0 <= float(value) < _BELOW[name]:
            limit = " and below 1" if name == "holdout" else ""
            raise TreecompileError(f"{name} must be a number from 0 up{limit}.")
        return float(value)
    if name in ("exclude", "categorical", "exact"):
        return tuple(map(str, [value] if isinstance(value, str | int) else value))
    if name == "ordinal":
        if not isinstance(value, Mapping) or any(isinstance(v, str) for v in value.values()):
            raise TreecompileError("ordinal must map each column to a list of its levels.")
        return {str(column): list(levels) for column, levels in value.items()}
    if name == "special":
        return {str(column): _codes(codes) for column, codes in _by_column(name, value).items()}
    if name == "directions":
        return {str(column): _way(way) for column, way in _by_column(name, value).items()}
    if name == "derive":
        return _formulas(value)
    return bool(value) if name in ("rebin", "cross_validate") else value


def _by_column(option: str, value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise TreecompileError(f"{option} must be a dict, with a column's name for each key.")
    return value


def _way(given: Any) -> str:
    if str(given).lower() not in ("up", "down"):
        raise unknown("direction", given, ("up", "down"))
    return str(given).lower()


def _codes(given: Any) -> tuple[float, ...]:
    listed: Any = [given] if isinstance(given, Real | str) else given
    try:
        codes = {float(code) + 0.0 for code in listed}
    except (TypeError, ValueError):
        codes = set()
    if not 0 < len(codes) <= MOST_CODES or not all(map(math.isfinite, codes)):
        raise TreecompileError(
            f"A column's special codes are 1 to {MOST_CODES} numbers, such as -999: not {given!r}."
        )
    return tuple(sorted(codes))


def _formulas(given: Any) -> dict[str, str]:
    pairs = _by_column("derive", given).items()
    if not all(isinstance(text, str) and str(name).strip() for name, text in pairs):
        raise TreecompileError("derive gives each new column a name and a formula, as text.")
    return {str(name).strip(): text for name, text in pairs}

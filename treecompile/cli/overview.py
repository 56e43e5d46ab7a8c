"""A new model on one screen: what it is, how good it is, and its strongest rules."""

import math
import shlex
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

from treecompile.cli.app import notes_said
from treecompile.cli.printing import figure, heading, rules_table, say, screen_width

if TYPE_CHECKING:
    from treecompile.ir.model import RuleSet
    from treecompile.ir.summaries import Scores

_SCREEN = 50  # lines
_MOST_COLUMNS, _MOST_STRONG_RULES, _MOST_RULES_TRIED = 5, 5, 20


def say_overview(model: "RuleSet", closing: list[str]) -> None:
    """The rules get the lines that the notes and the `closing` paragraphs leave."""
    from treecompile.ir.bodies import Policy

    opening = [heading(model), _performance(model), _main_columns(model)]
    opening, closing = [*filter(None, opening)], [*filter(None, closing)]
    if isinstance(model.body, Policy):
        used = sum(map(_height, notes_said())) + sum(
            _height(text) + 1 for text in opening + closing
        )
        rules = _rules(model, _SCREEN - used)
        opening += [rules] if rules else []
    say("\n\n".join([*opening, *closing]))


def _height(text: str) -> int:
    return sum(math.ceil(len(line) / screen_width()) or 1 for line in text.split("\n"))


def _performance(model: "RuleSet") -> str:
    from treecompile.rules.results import results

    if not (found := results(model)):
        return ""
    sample, scores = found[0].sample, found[0].scores
    if sample is None:
        where = f"On unseen rows, by {scores.folds}-fold cross-validation"
    elif sample != "development":
        where = f"On {scores.rows:,} unseen rows ({sample})"
    elif model.origin.get("method") == "trained":
        where = "On the rows it learned from, which flatters it"
    else:
        where = f"On the {scores.rows:,} rows given, which it may have learned from"
    metrics = _metrics(scores)
    return f"{where}:\n  {', '.join(metrics)}" if metrics else ""


def _metrics(scores: "Scores") -> list[str]:
    metrics = []
    if scores.accuracy is not None:
        usual = figure("accuracy", scores.usual)
        metrics.append(f"accuracy {scores.accuracy:.1%} (the commonest class alone: {usual})")
    if scores.auc is not None:
        metrics.append(f"AUC {scores.auc:.3f}")
    if scores.ks is not None:
        metrics.append(f"KS {scores.ks:.3f}")
    if scores.error is not None:
        error, spread = figure("rmse", scores.error), figure("rmse", scores.spread)
        metrics.append(f"RMSE {error} (the mean alone: {spread})")
        if scores.spread:
            metrics.append(f"R² {1 - (scores.error / scores.spread) ** 2:z.3f}")
    return metrics


def _main_columns(model: "RuleSet") -> str:
    from treecompile.rules.importance import importances

    shares = [f"{name} {share:.0%}" for name, share in importances(model).items() if share]
    if len(shares) < 2:
        return ""
    others = len(shares) - _MOST_COLUMNS
    rest = f", and {others:,} more" if others > 0 else ""
    return f"Columns, by importance:\n  {', '.join(shares[:_MOST_COLUMNS])}{rest}"


def _rules(model: "RuleSet", room: int) -> str:
    """All the rules if they fit, and otherwise as many of the strongest as do."""
    from treecompile.rules.table import records

    every = records(model)
    if len(every) < room and _height(whole := rules_table(model, every)) <= room:
        return whole
    chosen: list[dict[str, Any]] = []
    title, text = f"The strongest rules, of {len(every):,}:", ""
    for rule in _strongest(model, every)[:_MOST_RULES_TRIED]:
        longer = f"{title}\n{rules_table(model, [*chosen, every[rule]])}"
        if _height(longer) <= room:
            chosen.append(every[rule])
            text = longer
        if len(chosen) == _MOST_STRONG_RULES:
            break
    return text


def _strongest(model: "RuleSet", records: list[dict[str, Any]]) -> list[int]:
    """The outcomes take turns, so that the commonest does not fill the table."""
    from treecompile.rules.importance import strengths
    from treecompile.rules.rates import goes_by_rate

    ranked = (-strengths(model)).argsort(kind="stable").tolist()
    if not goes_by_rate(model):  # a rule may stand out by how seldom it is right
        ranked.sort(key=lambda rule: (records[rule].get("lift") or 1) < 1)
    kinds = [record["then"] for record in records]
    if not model.target.classes:  # the high numbers take turns with the low ones
        middle = median(then or 0 for then in kinds)
        kinds = [(then or 0) > middle for then in kinds]
    by_kind: dict[object, list[int]] = {}
    for rule in ranked:
        by_kind.setdefault(kinds[rule], []).append(rule)
    return [rule for rule in chain(*zip_longest(*by_kind.values())) if rule is not None]


def next_steps(model: "RuleSet", rules: Path, steps: Mapping[str, Sequence[object]]) -> str:
    """Each of the `steps` has a command's arguments. One that shows the model comes first."""
    from treecompile.ir.bodies import Policy

    if isinstance(model.body, Policy):
        steps = {"See every rule": ["show", rules, "--tree"], **steps}
    else:
        steps = {"Get readable rules": ["distill", rules, "DATA"], **steps}
    width = max(map(len, steps))
    lines = [
        f"{purpose:<{width}}  treecompile {shlex.join(map(str, arguments))}"
        for purpose, arguments in steps.items()
    ]
    return "\n  ".join(["Next:", *lines])

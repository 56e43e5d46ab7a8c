"""Results on standard output: tables for people, and JSON for programs."""

import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from treecompile.cli.app import end_progress
from treecompile.errors import log, visible

if TYPE_CHECKING:
    from treecompile.ir.model import RuleSet

_SHARES = ("coverage", "support", "confidence", "accuracy", "_rate")
_SHOWN = {
    "id": "Rule",
    "when": "If",
    "then": "Then",
    "covers": "Covers",
    "covered": "Rows",
    "support": "Support",
    "confidence": "Confidence",
    "lift": "Lift",
    "sd": "SD",
    "cv": "CV",
}
_BUILT_IN = ("development", "holdout")
_PIPED_WIDTH = 130
_RULES_AT_A_GLANCE = 60


def say(text: object = "") -> None:
    end_progress()
    print("\n".join(map(visible, str(text).split("\n"))))


def say_json(value: object) -> None:
    import msgspec

    end_progress()
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def figure(name: str, value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, list):
        return ", ".join(value)
    if isinstance(value, str | bool) or (name in ("then", "old", "new") and isinstance(value, int)):
        return str(value)
    if name.endswith(_SHARES) or "rate_of_" in name:
        return f"{value:.1%}"
    if name.endswith("lift") or name.startswith("lift_of_"):
        return f"{value:.2f}"
    return f"{value:,.0f}" if isinstance(value, int) or 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def say_table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """The first `text_columns` are aligned left, and the figures after them right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(text: str) -> Text:
        return Text("\n".join(map(visible, text.split("\n"))))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        is_text = index < text_columns
        table.add_column(cell(name), justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    end_progress()
    Console(width=None if sys.stdout.isatty() else max(_PIPED_WIDTH, 14 * len(header))).print(table)


def say_rules(model: "RuleSet", records: list[dict[str, Any]], limit: int) -> None:
    if len(records) > limit:
        log.warning("Showing %d of %s rules. For all: show --limit.", limit, f"{len(records):,}")
    headings = _headings(model)
    names = [name for name in records[0] if name in headings]
    rows = [[figure(name, record[name]) for name in names] for record in records[:limit]]
    for row in rows:
        row[1] = row[1].replace(" AND ", "\nAND ")
    say_table([headings[name] for name in names], rows, text_columns=3)


def _headings(model: "RuleSet") -> dict[str, str]:
    """Of the columns that are worth showing."""
    from treecompile.rules.figures import rated_class
    from treecompile.rules.rates import goes_by_rate, is_as_counted
    from treecompile.rules.table import rate_names

    headings, rated = dict(_SHOWN), rated_class(model)
    for_each_sample = {"covered": "rows", "confidence": "confidence", "mean": "mean"}
    if rated is not None and goes_by_rate(model):
        label, (rate, lift) = model.target.classes[rated], rate_names(model.target, rated)
        headings = {name: headings[name] for name in ("id", "when", "then", "covers", "covered")}
        headings |= {rate: f"Rate of\n{label}", "expected_rate": "Expected\nrate"}
        if not is_as_counted(model):
            headings["counted_rate"] = "As\ncounted"
        if not model.target.decisions:
            headings[lift] = "Times the\naverage"
        for_each_sample = {"covered": "rows", rate: "rate"}
    for sample in model.evidence:
        title = sample[0].upper() + sample[1:]
        headings |= {f"{sample}_{key}": f"{title}\n{word}" for key, word in for_each_sample.items()}
    return headings


def summary(model: "RuleSet") -> dict[str, Any]:
    return {
        "target": model.target.name,
        "classes": model.target.classes,
        "fingerprint": model.fingerprint,
        "imitates": model.imitation,
        "data": {name: {"name": e.source, "rows": e.rows} for name, e in model.evidence.items()},
    }


def say_model(model: "RuleSet", limit: int = _RULES_AT_A_GLANCE) -> None:
    from treecompile.ir.bodies import Policy
    from treecompile.rules.table import records

    samples = "".join(
        f", {each.rows:,} " + (f"{name} rows" if name in _BUILT_IN else f"rows of {name}")
        for name, each in model.evidence.items()
    )

    def say_heading(size: str) -> None:
        say(f"{model.target.name}: {size}{samples}, fingerprint {model.fingerprint}")
        if model.caveat:
            say(model.caveat)

    if isinstance(model.body, Policy):
        say_heading("1 rule" if model.rule_count == 1 else f"{model.rule_count:,} rules")
        say()
        say_rules(model, records(model, brief=True), limit)
        for name in model.formulas:
            say(f"{name} = {model.columns[name].formula}")
    else:
        say_heading(f"a sum of {len(model.body.trees):,} trees with {model.rule_count:,} leaves")
        say("For rules that a person can read, use distill. To list the leaves, export a .csv.")

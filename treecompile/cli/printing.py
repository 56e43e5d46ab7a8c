"""Results on standard output: tables for people, and JSON for programs."""

import math
import shutil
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


def screen_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH


def say_table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    say(table_text(header, rows, text_columns))


def table_text(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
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
    width = screen_width() if sys.stdout.isatty() else max(_PIPED_WIDTH, 14 * len(header))
    console = Console(width=width, color_system=None)
    with console.capture() as captured:
        console.print(table)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def say_rules(model: "RuleSet", records: list[dict[str, Any]], limit: int) -> None:
    say_if_cut_short(len(records), limit)
    say(rules_table(model, records[:limit]))


def say_if_cut_short(rules: int, limit: int) -> None:
    if rules > limit:
        log.warning("Showing %d of %s rules. For all: show --limit.", limit, f"{rules:,}")


def rules_table(model: "RuleSet", records: list[dict[str, Any]]) -> str:
    """The formulas of any derived columns follow it."""
    headings = _headings(model)
    names = [name for name in records[0] if name in headings]
    rows = [[figure(name, record[name]) for name in names] for record in records]
    for row in rows:
        row[1] = row[1].replace(" AND ", "\nAND ")
    table = table_text([headings[name] for name in names], rows, text_columns=3)
    return "\n".join([table, *formula_lines(model)])


def formula_lines(model: "RuleSet") -> list[str]:
    return [f"{name} = {model.columns[name].formula}" for name in model.formulas]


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


def heading(model: "RuleSet") -> str:
    from treecompile.ir.bodies import Policy

    if isinstance(model.body, Policy):
        size = "1 rule" if model.rule_count == 1 else f"{model.rule_count:,} rules"
    else:
        size = f"a sum of {len(model.body.trees):,} trees with {model.rule_count:,} leaves"
    samples = "".join(
        f", {each.rows:,} " + (f"{name} rows" if name in _BUILT_IN else f"rows of {name}")
        for name, each in model.evidence.items()
    )
    first = f"{model.target.name}: {size}{samples}, fingerprint {model.fingerprint}"
    return f"{first}\n{model.caveat}" if model.caveat else first

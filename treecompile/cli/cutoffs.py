"""The command that shows what each cut-off would give."""

from pathlib import Path
from typing import Annotated, Any

import treecompile as tc
from treecompile.cli import options as shared
from treecompile.cli.app import command
from treecompile.cli.options import OUTPUT, READING, argument, option, table_file, takes
from treecompile.cli.paths import protect
from treecompile.cli.printing import say, say_json, say_table
from treecompile.errors import TreecompileError, log

GAINS = {
    "gain": option(list[str], "OUTCOME:CLASS=X,...", "What a decision gains on each class."),
    "amount": option(list[str], "COLUMN", "With --gain: it multiplies each row's gain."),
}


@command("tradeoff", money=GAINS, reading=READING, database=shared.DATABASE)
def tradeoff(
    rules: shared.Rules,
    money: dict[str, Any],
    reading: dict[str, Any],
    database: dict[str, Any],
    data: Annotated[str | None, argument("[DATA]", "Default: the statistics in RULES.")] = None,
    event: Annotated[str | None, takes("CLASS", "The class whose rate is cut.")] = None,
    output: Annotated[Path | None, takes("FILE", "A chart to draw: .svg or .png.", *OUTPUT)] = None,
    limit: Annotated[int, takes("N", "About the most cut-offs to show.", least=2)] = 40,
    lang: shared.Language = "en",
    as_json: shared.AsJson = False,
) -> None:
    """Show the share, the event rates and the gain at each cut-off."""
    from treecompile.document.cutoff_picture import write_chart
    from treecompile.document.cutoffs import cutoff_grid, sides_sentence
    from treecompile.document.wording import Wording
    from treecompile.model.base import rows_of
    from treecompile.rules import tabulating
    from treecompile.rules.tradeoff import columns_of, thinned

    amount, *others = money.get("amount", [None])
    if others:
        raise TreecompileError("--amount is given twice. Give it once.")
    protect([output] if output else [], rules, data)
    model, gains = tc.load(rules), gain_table(money["gain"]) if "gain" in money else None
    words = Wording(model.ruleset, lang)
    with rows_of(table_file(data, reading), database.get("db"), database.get("table")) as source:
        table = tabulating.tradeoff(model.scorer, source, gains, amount, event)
    if output:
        write_chart(words, table, output)
    if as_json:
        columns = {name: values.tolist() for name, values in columns_of(table).items()}
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        files = [str(output)] if output else []
        say_json({"event": table.event, "rows": table.totals[0], "cutoffs": rows, "files": files})
        return
    grid = cutoff_grid(words, thinned(table, limit))
    if len(grid.rows) < (count := len(table.cutoffs)):
        log.warning("Showing %d of %s cut-offs. For more: --limit.", len(grid.rows), f"{count:,}")
    say_table([_in_two_lines(name) for name in grid.header], grid.rows)
    if table.sides:
        say("\n" + sides_sentence(words, table))
    if output:
        say(f"Wrote {output}.")


def _in_two_lines(heading: str) -> str:
    start, _, end = heading.rpartition(" ")
    return f"{start}\n{end}" if start else heading


def gain_table(entries: list[str]) -> dict[str, dict[str, Any]]:
    """From entries such as approve:good=1,bad=-4. A class may hold a sign, as <=50K does."""
    table: dict[str, dict[str, Any]] = {}
    for entry in entries:
        decision, _, listed = entry.partition(":")
        pairs = [item.rpartition("=") for item in shared.split_commas([listed])]
        if not pairs or not all(sign for _, sign, _ in pairs):
            raise TreecompileError(f"{entry!r} needs the form approve:good=1,bad=-4.")
        for label, _, gain in pairs:
            if label in table.setdefault(decision, {}):
                raise TreecompileError(f"{decision!r} is given two gains for {label!r}.")
            table[decision][label] = number(gain)
    return table


def number(text: str) -> Any:
    """Any other text stays as it is, for the library to take or to refuse."""
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return text

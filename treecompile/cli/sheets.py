"""What `import` and `build` say about a decision table that they have read."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from treecompile.cli.printing import say

if TYPE_CHECKING:
    from treecompile.importers.sheet.importing import Imported

NewDecision = Annotated[
    bool,
    typer.Option("--new-decision", help="Excel: take an outcome that looks mistyped as a new one."),
]


def sheet_summary(sheet: "Imported | None") -> dict[str, Any]:
    return {"changes": sheet.changes, "problems": sheet.problems} if sheet else {}


def say_sheet(sheet: "Imported | None") -> None:
    if sheet is None:
        return
    say("\nChanges in the table:" if sheet.changes else "\nThe table holds no changes.")
    for change in sheet.changes:
        if change.action != "table":
            rules = f" ({', '.join(change.rules)})" if change.rules else ""
            say(f"  {change.action.capitalize()} {change.what}{rules}")
        elif change.rows is not None:
            say(f"  Of {change.rows:,} rows, {change.changed:,} get another outcome.")
    if sheet.problems:
        say("\nProblems to settle before these rules are used:")
    for problem in sheet.problems:
        say(f"  {problem}")

"""What `import` and `build` share: reading a source, and what they say of a decision table."""

from typing import Any

from treecompile.cli.options import split_commas
from treecompile.errors import TreecompileError, log
from treecompile.importers.registry import Imported, Importer, Library, Stated


def imported(
    importer: Importer, source: str, data: Any, target: str | None, options: dict[str, Any]
) -> Imported:
    if not isinstance(importer, Library):
        refuse_model_options(source, options)
    for name in ("classes", "columns"):
        options = options | {name: split_commas(options.get(name)) or None}
    result = importer.read(source, data, target, Stated(**options))
    if result.checked_rows:
        log.warning("The rules agree with the model itself on %s rows.", f"{result.checked_rows:,}")
    return result


def refuse_model_options(source: str, options: dict[str, Any]) -> None:
    if given := [name for name in ("classes", "columns", "missing") if name in options]:
        raise TreecompileError(
            f"--{given[0]} is for another library's model, which {source} is not."
        )


def sheet_summary(sheet: Imported | None) -> dict[str, Any]:
    if sheet is None or sheet.changes is None:
        return {}
    return {"changes": sheet.changes, "problems": sheet.problems}


def sheet_paragraphs(sheet: Imported | None) -> list[str]:
    if sheet is None or sheet.changes is None:
        return []
    changes = ["Changes in the table:" if sheet.changes else "The table holds no changes."]
    for change in sheet.changes:
        if change.action != "table":
            rules = f" ({', '.join(change.rules)})" if change.rules else ""
            changes.append(f"{change.action.capitalize()} {change.what}{rules}")
        elif change.rows is not None:
            changes.append(f"Of {change.rows:,} rows, {change.changed:,} get another outcome.")
    problems = ["Problems to settle before these rules are used:", *map(str, sheet.problems)]
    return ["\n  ".join(changes), "\n  ".join(problems) if sheet.problems else ""]

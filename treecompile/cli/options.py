"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from treecompile.errors import TreecompileError

Rules = Annotated[Path, typer.Argument(metavar="RULES", help="A rules file.")]
Data = Annotated[
    str, typer.Argument(metavar="DATA", help="CSV, TSV, Parquet or Excel; - for standard input.")
]
DataOrNone = Annotated[
    str | None, typer.Argument(metavar="[DATA]", help="A table, unless it is in --db.")
]
OptionalData = Annotated[str | None, typer.Option("--data", metavar="FILE", help="A table to use.")]
Target = Annotated[
    str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
]
OptionalTarget = Annotated[
    str | None, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
]
RulesOutput = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The rules file to write.")
]
EditedOutput = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: RULES itself.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Write over edits, or over a file that is not ours.")
]
Merge = Annotated[bool, typer.Option("--merge", help="Merge the rules into a shorter list.")]
Language = Annotated[str, typer.Option(metavar="CODE", help="Of documents: en or vi.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Limit = Annotated[int, typer.Option(metavar="N", min=1, help="The most rules to show.")]
Dialect = Annotated[str, typer.Option(metavar="NAME", help="The SQL dialect.")]
Templates = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Templates that shadow the built-in ones.")
]


def option(kind: Any, metavar: str | None, text: str, *names: str) -> Any:
    return Annotated[kind | None, typer.Option(*names, metavar=metavar, help=text)]


READING = {
    "sheet": option(str, "NAME", "The sheet of a workbook."),
    "decimal": option(str, ".|,", "The decimal mark, where the file cannot show it."),
    "day_first": option(bool, None, "How to read 01/02/2024.", "--day-first/--month-first"),
    "percent": option(str, "fraction|points", "Whether 12% is 0.12, or 12."),
}

DATABASE = {
    "db": option(str, "URL", "A database, as a SQLAlchemy URL."),
    "table": option(str, "NAME", "A table in that database."),
}

FOLDING = {
    "fold_names": option(
        bool, None, "SQL: the columns were created without quotes.", "--fold-names"
    ),
}

SQL = {
    "table": option(str, "NAME", "SQL: the table to read."),
    "keep": option(list[str], "COLUMNS", "SQL: columns to pass on, or *."),
    "outputs": option(
        list[str], "NAMES", "SQL: prediction, rule_id, probability, reasons and figures."
    ),
    "form": option(
        str, "NAME", "SQL: expression, select, view, function, column, dbt-macro or dbt-model."
    ),
    "name": option(str, "NAME", "SQL: the name of the view, function, column or macro."),
    "layout": option(str, "NAME", "SQL: nested, or flat with one WHEN for each rule."),
    **FOLDING,
}

IMPORTING = {
    "classes": option(list[str], "LABELS", "The labels of a booster's classes 0, 1 and so on."),
    "columns": option(list[str], "COLUMNS", "The names of a model's unnamed columns, in order."),
    "missing": option(float, "X", "The number that XGBoost took for missing; nan if none."),
    "allow_pickle": option(bool, None, "Load a pickle, which runs code.", "--allow-pickle"),
}

SPLITTING = {
    "criterion": option(str, "NAME", "gini, goodness, entropy, gain_ratio, sdr or sse."),
    "branching": option(str, "NAME", "binary or multiway."),
    "task": option(str, "NAME", "classification or regression."),
    "exclude": option(list[str], "COLUMNS", "Columns to leave out."),
    "categorical": option(list[str], "COLUMNS", "Number columns that are codes."),
    "exact": option(list[str], "COLUMNS", "Text to take as it is typed: case, spaces and NA."),
    "ordinal": option(list[str], "COLUMN=A,B,C", "A column's levels, in order."),
    "weights": option(str, "COLUMN", "The column of row weights."),
    "bins": option(int, "N", "Cut number columns only at the edges of this many bins."),
    "binning": option(str, "NAME", "Bins of equal width, or of equal frequency."),
}

TRAINING = {
    "event": option(str, "CLASS", "The class that is unwanted. It is never guessed."),
    "algorithm": option(str, "NAME", "cart (the default), c45 or sdr."),
    "prune": option(str, "NAME", "cost-complexity, error-based, reduced-error or none."),
    "max_rules": option(int, "N", "Find the best tree of at most this many rules."),
    "max_depth": option(int, "N", "The most splits on the way to a rule."),
    "min_leaf": option(int, "N", "The fewest rows that a rule may have."),
    "min_split": option(int, "N", "The fewest rows that may be split."),
    "min_gain": option(float, "X", "The least gain that is worth a split."),
    "min_cv": option(float, "X", "Stop where SD / mean is below this fraction."),
    "holdout": option(float, "X", "A fraction of rows to keep out of training, for testing."),
    "seed": option(int, "N", "For the holdout and the cross-validation."),
    **SPLITTING,
    "rebin": option(bool, None, "Make the bins again at every node.", "--rebin"),
}


_LISTS = ("exclude", "categorical", "exact")


def table_file(path: str | None, reading: dict[str, Any]) -> Any:
    from treecompile.data.sources import File

    return File(path, **reading) if path else None


def split_commas(values: list[str] | None) -> list[str]:
    """An option may be repeated, or hold a list. Double quotes protect a comma."""
    import csv

    rows = csv.reader(values or [], skipinitialspace=True)
    return [item for row in rows for item in row]


def pair(entry: str) -> tuple[str, str]:
    name, sign, value = entry.partition("=")
    if not sign:
        raise TreecompileError(f"{entry!r} needs the form NAME=VALUE.")
    return name, value


def pairs(entries: list[str] | None) -> dict[str, str]:
    return dict(map(pair, entries or ()))


def training_options(given: dict[str, Any]) -> dict[str, Any]:
    options = given | {name: split_commas(given.get(name)) for name in _LISTS}
    orders = pairs(given.get("ordinal"))
    return options | {"ordinal": {name: split_commas([levels]) for name, levels in orders.items()}}

"""The arguments and options that several commands take."""

import csv
from pathlib import Path
from typing import Annotated, Any

import typer

import treecompile as tc
from treecompile.errors import TreecompileError


def argument(metavar: str, text: str | None = None) -> Any:
    return typer.Argument(metavar=metavar, help=text)


def flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def takes(metavar: str | None, text: str | None, *names: str, least: int | None = None) -> Any:
    """An option with a value. Without `names`, it is named after its parameter."""
    return typer.Option(*names, metavar=metavar, help=text, min=least)


def option(kind: Any, metavar: str | None, text: str, *names: str) -> Any:
    """One of a group. It is None unless it is given."""
    return Annotated[kind | None, takes(metavar, text, *names)]


OUTPUT = ("--output", "-o")

Rules = Annotated[Path, argument("RULES", "A rules file.")]
Data = Annotated[str, argument("DATA", "CSV, TSV, Parquet or Excel; - for standard input.")]
DataOrNone = Annotated[str | None, argument("[DATA]", "A table, unless it is in --db.")]
OptionalData = Annotated[str | None, takes("FILE", "A table to use.", "--data")]
Target = Annotated[str, takes("COLUMN", "The column to predict.", "--target", "-t")]
OptionalTarget = Annotated[str | None, takes("COLUMN", "The column to predict.", "--target", "-t")]
RulesOutput = Annotated[Path, takes("FILE", "The rules file to write.", *OUTPUT)]
EditedOutput = Annotated[Path | None, takes("FILE", "Default: RULES itself.", *OUTPUT)]
Force = Annotated[bool, flag("--force", "Write over edits, or over a file that is not ours.")]
Merge = Annotated[bool, flag("--merge", "Merge the rules into a shorter list.")]
Language = Annotated[str, takes("CODE", "Of documents: en or vi.")]
AsJson = Annotated[bool, flag("--json", "Print the result as JSON.")]
Limit = Annotated[int, takes("N", "The most rules to show.", least=1)]
Dialect = Annotated[str, takes("NAME", "The SQL dialect.")]
SqlColumn = Annotated[str | None, takes("NAME", "The column of a .sql file to import.")]
Templates = Annotated[Path | None, takes("DIR", "Templates that shadow the built-in ones.")]
NewDecision = Annotated[
    bool, flag("--new-decision", "Excel: take an outcome that looks mistyped as a new one.")
]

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
        list[str], "NAMES", "SQL: prediction, rule_id, probability, reasons, confidence and others."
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
    "special": option(list[str], "COLUMN=A,B", "Codes, such as -999, that are not quantities."),
    "derive": option(list[str], "NAME=FORMULA", "A new column, as in 'burden=Debt / Income'."),
    "weights": option(str, "COLUMN", "The column of row weights."),
    "bins": option(int, "N", "Cut number columns only at the edges of this many bins."),
    "binning": option(str, "NAME", "Bins of equal width, or of equal frequency."),
}

TRAINING = {
    "event": option(str, "CLASS", "The class that is unwanted. It is never guessed."),
    "directions": option(
        list[str], "COLUMN=up|down", "How the event's rate moves as it rises.", "--direction"
    ),
    "algorithm": option(str, "NAME", "cart (the default), guided, c45 or sdr."),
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
    return tc.File(path, **reading) if path else None


def split_commas(values: list[str] | None) -> list[str]:
    """An option may be repeated, or hold a list. Double quotes protect a comma."""
    rows = csv.reader(values or [], skipinitialspace=True)
    return [item for row in rows for item in row]


def pair(entry: str) -> tuple[str, str]:
    name, sign, value = entry.partition("=")
    if not sign:
        raise TreecompileError(f"{entry!r} needs the form NAME=VALUE.")
    return name, value


def pairs(entries: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in map(pair, entries or ()):
        if (first := found.setdefault(name, value)) != value:
            raise TreecompileError(f"{name!r} is given both {first!r} and {value!r}. Choose one.")
    return found


def training_options(given: dict[str, Any]) -> dict[str, Any]:
    options = dict(given)
    for name, entries in given.items():
        if name in _LISTS:
            options[name] = split_commas(entries)
        elif name in ("derive", "directions"):
            options[name] = pairs(entries)
        elif name in ("ordinal", "special"):
            options[name] = {key: split_commas([items]) for key, items in pairs(entries).items()}
    return options

"""Learning from a sample of a table, and measuring the rules on all of it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from msgspec.structs import replace as changed

from treecompile.data.database import open_database
from treecompile.data.frames import FrameSource
from treecompile.data.numbers import BLANKS, parse_number
from treecompile.errors import TreecompileError
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import find_column, has_column
from treecompile.learn.derived import named_in_formulas
from treecompile.learn.options import Options
from treecompile.learn.train import train
from treecompile.remote.measure import measure_there
from treecompile.remote.sampling import drawn
from treecompile.remote.table import RemoteTable

_SAMPLE_ROWS = 200_000
_FEW_CODES = 10


def train_there(
    db: Any, table: str, target: str, sample: int | None, options: Mapping[str, Any]
) -> RuleSet:
    settings, wanted = Options.checked(options), sample or _SAMPLE_ROWS
    with open_database(db) as database:
        remote = RemoteTable(database, table)
        needed = named_in_formulas(remote.names, settings)
        excluded = {find_column(name, remote.names) for name in settings.exclude}
        names = [name for name in remote.names if name in needed or name not in excluded]
        frame, draw = drawn(remote, names, target, wanted, settings.seed)
        _refuse_numbers_as_text(frame, table, [*settings.categorical, *settings.ordinal])
        padded = [name for name in frame.columns if _is_padded(remote, name, frame[name])]
        frame = frame.assign(**{name: frame[name].str.rstrip(" ") for name in padded})
        options = {**options, "exclude": sorted(excluded & needed)}
        model = train(FrameSource(frame, table), target, options, draw)[0]
        origin = {**model.origin, "exclude": sorted(excluded)} if excluded else model.origin
        columns_read = {
            name: changed(column, reading=changed(column.reading, trim="end"))
            for name, column in model.columns.items()
            if name in padded
        }
        model = replace(model, columns={**model.columns, **columns_read}, origin=origin)
        evidence = measure_there(model, remote)[0]
    assert evidence is not None
    evidence = replace(evidence, profile=model.evidence["development"].profile)  # of the sample
    return replace(model, evidence={**model.evidence, "development": evidence})


def _texts(values: "pd.Series[Any]") -> list[str]:
    return sorted({value for value in values.tolist() if isinstance(value, str)})


def _refuse_numbers_as_text(frame: pd.DataFrame, table: str, coded: list[str]) -> None:
    """As SQLite's .import leaves them. Each number would be learned as a category."""
    for name in frame.columns:
        texts = [text.strip() for text in _texts(frame[name]) if text.strip().lower() not in BLANKS]
        are_numbers = all(parse_number(text, ".") is not None for text in texts)
        if len(texts) > _FEW_CODES and are_numbers and not has_column(name, coded):
            raise TreecompileError(
                f"Column {name!r} of {table} holds numbers as text, such as {texts[0]!r}. "
                "Give it a numeric type, or name it as categorical or excluded."
            )


def _is_padded(remote: RemoteTable, name: str, values: "pd.Series[Any]") -> bool:
    """Whether the engine ignores a column's trailing spaces, as it does for char(8)."""
    padded = next((text for text in _texts(values) if text.endswith(" ") and text.strip()), None)
    if padded is None:
        return False
    column, text = remote.column(name), remote.literals.text
    short = padded.rstrip(" ")
    return remote.has_row(f"{column} = {text(padded)} AND {column} = {text(short)}")

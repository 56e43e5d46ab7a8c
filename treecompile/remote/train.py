"""Learning from a sample of a table, and measuring the rules on all of it."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import pandas as pd
from msgspec.structs import replace as changed

from treecompile.data.database import open_database
from treecompile.data.frames import FrameSource
from treecompile.errors import TreecompileError
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import find_column
from treecompile.learn.derived import named_in_formulas
from treecompile.learn.options import Options
from treecompile.learn.train import train
from treecompile.remote.measure import measure_there
from treecompile.remote.sampling import drawn
from treecompile.remote.table import RemoteTable
from treecompile.remote.text import as_held, holds_dates, is_padded, refuse_numbers_as_text

_SAMPLE_ROWS = 200_000


def train_there(
    db: Any, table: str, target: str, sample: int | None, options: Mapping[str, Any]
) -> RuleSet:
    if sample is not None and (not isinstance(sample, Integral) or sample < 1):
        raise TreecompileError(f"sample is a number of rows, or 'all', and not {sample!r}.")
    settings, wanted = Options.checked(options), sample or _SAMPLE_ROWS
    with open_database(db) as database:
        remote = RemoteTable(database, table)
        needed = named_in_formulas(remote.names, settings)
        excluded = {find_column(name, remote.names) for name in settings.exclude}
        names = [name for name in remote.names if name in needed or name not in excluded]
        frame, draw = drawn(remote, names, target, wanted, settings.seed)
        for name in frame.columns:
            if holds_dates(remote, name):
                frame[name] = pd.to_datetime(frame[name], format="ISO8601")
        texts = {name: _texts(frame[name]) for name in frame.columns}
        for name, values in texts.items():
            refuse_numbers_as_text(name, values, table, settings)
        padded = [name for name, values in texts.items() if is_padded(remote, name, values)]
        frame = frame.assign(**{name: frame[name].str.rstrip(" ") for name in padded})
        options = {**options, "exclude": sorted(excluded & needed)}
        model = train(FrameSource(frame, table), target, options, draw)[0]
        origin = {**model.origin, "exclude": sorted(excluded)} if excluded else model.origin
        columns = {name: as_held(column, remote) for name, column in model.columns.items()}
        for name in columns.keys() & padded:
            columns[name] = changed(
                columns[name], reading=changed(columns[name].reading, trim="end")
            )
        model = replace(model, columns=columns, origin=origin)
        evidence = measure_there(model, remote)[0]
    assert evidence is not None
    evidence = replace(evidence, profile=model.evidence["development"].profile)  # of the sample
    return replace(model, evidence={**model.evidence, "development": evidence})


def _texts(values: "pd.Series[Any]") -> list[str]:
    return sorted({value for value in values.tolist() if isinstance(value, str)})

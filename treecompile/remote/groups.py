"""Measuring a model for each group of a column, where the data lives."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.database import open_database
from treecompile.data.frames import typed_cells
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label, find_column, has_column
from treecompile.ir.summaries import Grouping
from treecompile.remote.measure import GroupKey, group_key, grouping_for, measure_there, sums_there
from treecompile.remote.selection import Selection
from treecompile.remote.table import RemoteTable
from treecompile.rules.evaluation import Evaluation, with_groups
from treecompile.rules.groups import check_group_count, grouping_of


def evaluate_there_by(model: RuleSet, db: Any, table: str, by: str) -> Evaluation:
    with open_database(db) as database:
        remote = RemoteTable(database, table)
        key = group_key(model, remote, by)
        rows = remote.renamed(key.columns, key.extra)
        distinct = f"SELECT COUNT(DISTINCT {key.sql}) FROM {rows} rows_"
        check_group_count(key.name, int(database.ask(distinct).rows[0][0]))
        overall = measure_there(model, remote)[1]
        return with_groups(model, overall, _grouping(model, remote, key))


def _grouping(model: RuleSet, remote: RemoteTable, by: GroupKey) -> Grouping:
    grouped = grouping_for(model, remote.literals)
    rows, classes = sums_there(model, Selection(remote), grouped, by), len(model.target.classes)
    name = find_column(by.name, model.columns) if has_column(by.name, model.columns) else by.name
    values = _as_labels(model, name, [row[0] for row in rows])
    zeros = np.zeros((len(model.outcomes), classes), int) if classes else np.zeros(4)
    totals: dict[Label | None, Any] = defaultdict(zeros.copy)
    for value, (_, place, *figures) in zip(values, rows, strict=True):
        if classes:
            totals[value][grouped.outcomes[int(place)], int(figures[0])] += int(figures[1])
        else:
            count, errors, squares, _, total, _ = map(float, figures)
            totals[value] += count, total - errors, total, squares
    return grouping_of(name, remote.name, totals)


def _as_labels(model: RuleSet, name: str, stored: list[Any]) -> list[Label | None]:
    """As a DataFrame of the table would give them, and as the model reads them."""
    cells = typed_cells(name, pd.Series(stored, dtype=object).infer_objects(), "categories")
    pairs = zip(cells.values, cells.missing, strict=True)
    labels = [None if is_blank else cells.label(value) for value, is_blank in pairs]
    read = model.readers.get(name)
    return [read(each) if read and isinstance(each, str) else each for each in labels]

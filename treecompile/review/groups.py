"""Measuring a model on a table in memory, as a whole and for each group of a column."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.categories import learn_labels
from treecompile.data.sources import open_table
from treecompile.data.table import Cells, Table, Typing
from treecompile.ir.schema import find_column
from treecompile.ir.summaries import Grouping
from treecompile.rules.evaluation import Evaluation, evaluate, with_groups
from treecompile.rules.groups import check_group_count, grouping_of
from treecompile.rules.measure import as_read, labelled, read_all, target_values
from treecompile.score.scorer import Scorer


def evaluate_by(scorer: Scorer, data: Any, by: str) -> Evaluation:
    model, target = scorer.model, scorer.model.target.as_column()
    wanted: dict[str, Typing] = {column.name: column for column in (*model.inputs, target)}
    with open_table(data, list(model.columns)) as source:
        by = find_column(by, source.names)
        name = next((own for own in wanted if find_column(own, source.names) == by), by)
        wanted.setdefault(name, "categories")
        whole = source.read(wanted)
    table = read_all(whole, model)
    cells = as_read(model, replace(whole, cells={**whole.cells, **table.cells})).cells[name]
    cells = learn_labels(cells) if cells.is_typed else cells
    cells, table = cells.take(~table.cells[target.name].missing), labelled(table, target.name)
    return with_groups(model, evaluate(scorer, table), _grouping(scorer, table, name, cells))


def _grouping(scorer: Scorer, table: Table, column: str, cells: Cells) -> Grouping:
    model = scorer.model
    codes, distinct = pd.factorize(np.where(cells.missing, np.nan, cells.values))
    check_group_count(column, len(distinct))
    codes, y, predicted = codes + 1, target_values(table, model.target), scorer.predict(table)
    if classes := len(model.target.classes):
        outcomes = pd.Index(model.outcomes).get_indexer(pd.Index(predicted))
        totals = np.zeros((len(distinct) + 1, len(model.outcomes), classes), np.int64)
        np.add.at(totals, (codes, outcomes, y.astype(np.intp)), 1)
    else:
        sums = (np.ones(len(y)), predicted, y, (predicted - y) ** 2)
        totals = np.column_stack([np.bincount(codes, each) for each in sums])
    values = [None, *map(cells.label, distinct.astype(cells.values.dtype))]
    found = {value: own for value, own in zip(values, totals, strict=True) if own.any()}
    return grouping_of(column, table.name, found)

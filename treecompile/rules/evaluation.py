"""How well a model does on a table, as a whole and for each group of a column."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.categories import learn_labels
from treecompile.data.sources import open_table
from treecompile.data.table import Cells, Table, Typing
from treecompile.ir.bodies import Ensemble
from treecompile.ir.formulas import columns_in, parse, terms_of
from treecompile.ir.head import Floats
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import find_column, has_column
from treecompile.ir.summaries import Grouping
from treecompile.rules.groups import check_group_count, group_records, grouping_of
from treecompile.rules.measure import as_read, labelled, measure, read_all, target_values
from treecompile.rules.performance import Tally, one_hot, ranking, rule_probabilities, tallied
from treecompile.rules.table import records
from treecompile.score.derived import with_derived
from treecompile.score.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The figures of the other task, and those that cannot be known, are None."""

    rows: int
    rules: pd.DataFrame
    accuracy: float | None = None
    confusion: pd.DataFrame | None = None  # a row for each true class
    auc: float | None = None  # with more than two classes, the mean of each against the rest
    ks: float | None = None  # for two classes
    rmse: float | None = None
    mae: float | None = None
    sse: float | None = None
    r2: float | None = None
    groups: pd.DataFrame | None = None  # with `by`, a row for each group
    grouping: Grouping | None = None  # the counts behind those

    @property
    def gini(self) -> float | None:
        return None if self.auc is None else 2 * self.auc - 1

    def scores(self) -> dict[str, float]:
        names = ("accuracy", "auc", "gini", "ks", "rmse", "mae", "sse", "r2")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def to_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = {"rows": self.rows, **self.scores()}
        if self.confusion is not None:
            result["confusion"] = self.confusion.rename(index=str, columns=str).to_dict("index")
        if self.groups is not None:
            result["groups"] = self.groups.to_dict("records")
        return result | {"rules": self.rules.to_dict("records")}


def rule_frame(table: list[dict[str, Any]]) -> pd.DataFrame:
    """Records as a DataFrame, in which an absent figure is NaN."""
    frame = pd.DataFrame(table)
    others = frame.columns[3:].difference(["covers", "confidence_in"])
    figures = [name for name in others if frame[name].dtype == object]
    return frame.astype(dict.fromkeys(figures, float))


def with_groups(model: RuleSet, evaluation: Evaluation, grouping: Grouping) -> Evaluation:
    table = pd.DataFrame(group_records(model, grouping), dtype=object)
    kinds = dict.fromkeys(table.columns[2:], float) | {"rows": int}
    return replace(evaluation, groups=table.astype(kinds), grouping=grouping)


def evaluate(scorer: Scorer, table: Table) -> Evaluation:
    """`table` has a target in every row."""
    model = scorer.model
    evidence = None if isinstance(model.body, Ensemble) else measure(scorer, table)
    if evidence and model.target.classes and model.body.is_judged_by_counts():
        return of_rules(model, evidence)
    y = target_values(table, model.target)
    if model.target.classes:
        predicted, counts = _outcome_indices(scorer, table), one_hot(y, len(model.target.classes))
        return of_classes(model, evidence, predicted, counts, scorer.probabilities(table))
    errors = scorer.predict(table) - y
    sse, distance = float(errors @ errors), float(np.abs(errors).sum())
    spread = float(y.var()) * len(y) if y.min() < y.max() else 0
    return of_numbers(model, evidence, len(y), sse, distance, spread)


def _outcome_indices(scorer: Scorer, table: Table) -> Tally:
    return pd.Index(scorer.model.outcomes).get_indexer(pd.Index(scorer.predict(table)))


def of_numbers(
    model: RuleSet, evidence: Evidence | None, rows: int, sse: float, distance: float, spread: float
) -> Evaluation:
    """From the sums of squared and absolute errors, and of squared distances from the mean."""
    rmse, r2 = (sse / rows) ** 0.5, 1 - sse / spread if spread > 0 else None
    return Evaluation(rows, _rules(model, evidence), rmse=rmse, mae=distance / rows, sse=sse, r2=r2)


def of_rules(model: RuleSet, evidence: Evidence) -> Evaluation:
    assert evidence.counts is not None
    predicted = np.array(model.outcome_indices)
    return of_classes(model, evidence, predicted, evidence.counts, rule_probabilities(model))


def of_classes(
    model: RuleSet, sample: Evidence | None, predicted: Tally, counts: Tally, shares: Floats | None
) -> Evaluation:
    """From groups of rows: each group's outcome, its count of each class, and its probabilities."""
    classes, outcomes = model.target.classes, model.outcomes
    matrix = tallied(predicted, counts, len(outcomes)).T
    axes = pd.Index(classes, name="actual"), pd.Index(outcomes, name="predicted")
    confusion = pd.DataFrame(matrix, *axes)
    auc, ks = (None, None) if shares is None else ranking(shares, counts)
    accuracy = None if model.target.decisions else float(matrix.trace() / matrix.sum())
    return Evaluation(int(matrix.sum()), _rules(model, sample), accuracy, confusion, auc, ks)


def _rules(model: RuleSet, evidence: Evidence | None) -> pd.DataFrame:
    return rule_frame(records(model, {model.current: evidence}) if evidence else [])


def _read_with_groups(model: RuleSet, data: Any, by: str) -> tuple[Table, str]:
    """The inputs, the target and the column of the groups, and that column's name."""
    columns = [*model.inputs, model.target.as_column()]
    wanted: dict[str, Typing] = {column.name: column for column in columns}
    derived = [column.name for column in model.columns.values() if column.formula]
    with open_table(data, model.supplied) as source:
        if has_column(by, derived):
            name = find_column(by, derived)
            formula = parse(model.columns[name].formula, terms_of(model.columns))
            wanted |= {each: model.columns[each] for each in columns_in(formula)}
            return with_derived(source.read(wanted), {name: formula}), name
        by = find_column(by, source.names)
        name = next((own for own in wanted if find_column(own, source.names) == by), by)
        wanted.setdefault(name, "categories")
        return source.read(wanted), name


def evaluate_by(scorer: Scorer, data: Any, by: str) -> Evaluation:
    model, target = scorer.model, scorer.model.target
    whole, name = _read_with_groups(model, data, by)
    table = read_all(whole, model)
    cells = as_read(model, whole.with_cells(table.cells)).cells[name]
    cells = learn_labels(cells) if cells.is_typed else cells
    cells, table = cells.take(~table.cells[target.name].missing), labelled(table, target.name)
    return with_groups(model, evaluate(scorer, table), _grouping(scorer, table, name, cells))


def _grouping(scorer: Scorer, table: Table, column: str, cells: Cells) -> Grouping:
    model = scorer.model
    codes, distinct = pd.factorize(np.where(cells.missing, np.nan, cells.values))
    check_group_count(column, len(distinct))
    codes, y = codes + 1, target_values(table, model.target)
    if classes := len(model.target.classes):
        totals = np.zeros((len(distinct) + 1, len(model.outcomes), classes), np.int64)
        np.add.at(totals, (codes, _outcome_indices(scorer, table), y.astype(np.intp)), 1)
    else:
        predicted = scorer.predict(table)
        sums = (np.ones(len(y)), predicted, y, (predicted - y) ** 2)
        totals = np.column_stack([np.bincount(codes, each) for each in sums])
    values = [None, *map(cells.label, distinct.astype(cells.values.dtype))]
    found = {value: own for value, own in zip(values, totals, strict=True) if own.any()}
    return grouping_of(column, table.name, found)

"""Measuring rules: real rows are routed by the finished model, and counted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.categories import as_classes, learn_labels, respelled
from treecompile.data.identifiers import is_identifier
from treecompile.data.sources import open_table
from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.bodies import Policy
from treecompile.ir.conditions import Ranges
from treecompile.ir.formulas import columns_in
from treecompile.ir.head import Floats
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.profile import Profile, ScoreProfile
from treecompile.ir.schema import Column, Target, has_column
from treecompile.rules.histograms import LARGEST, lists_identifiers
from treecompile.rules.performance import class_scores, number_scores, one_hot
from treecompile.rules.profiles import input_profiles, score_profiles
from treecompile.score.lookalikes import refuse_lookalikes
from treecompile.score.scorer import Scorer, scorer_for

MOST_LEVELS_KEPT = 100


def read_for(model: RuleSet, data: Any, with_target: bool = False) -> Table:
    columns = [*model.inputs, model.target.as_column()] if with_target else model.inputs
    with open_table(data, model.supplied) as source:
        table = source.read({column.name: column for column in columns})
    refuse_lookalikes(model, table)
    return labelled(_with_classes(table, model.target), model.target.name) if with_target else table


def read_all(data: Any, *models: RuleSet) -> Table:
    """The columns that any of the models tests, and the last one's target if the table has it."""
    target = models[-1].target
    with open_table(data, models[-1].supplied) as source:
        columns = [column for model in models for column in model.inputs]
        has_target = has_column(target.name, source.names)
        if has_target:
            columns.append(target.as_column())
        table = source.read({column.name: column for column in columns})
    refuse_lookalikes(models[-1], table)
    return _with_classes(table, target) if has_target else table


def _with_classes(table: Table, target: Target) -> Table:
    return table.with_cells({target.name: as_classes(table.cells[target.name], target.classes)})


def as_read(model: RuleSet, table: Table) -> Table:
    """The table with each text in the spelling of the category that it stands for."""
    cells = {name: respelled(table.cells[name], read) for name, read in model.readers.items()}
    return table.with_cells(cells)


def labelled(table: Table, target: str) -> Table:
    """The rows that have a target, with its labels tidied if people typed them."""
    if table.cells[target].is_typed:
        table = table.with_cells({target: learn_labels(table.cells[target])})
    missing = table.cells[target].missing
    if missing.all():
        what = f"no values in {target!r}" if table.rows else "no rows"
        raise TreecompileError(f"The table ({table.name}) has {what}.")
    if not missing.any():
        return table
    log.warning("Left out the rows with no %r: %s.", target, f"{missing.sum():,} of {table.rows:,}")
    return table.take(~missing)


def target_values(table: Table, target: Target) -> Floats:
    """Each row's number, or the index of its class."""
    cells = table.cells[target.name]
    if not target.classes:
        numbers = cells.values.astype(np.float64)
        if (worst := np.abs(numbers).max()) > LARGEST:
            raise TreecompileError(f"The target {target.name!r} reaches {worst}. Correct it.")
        return numbers
    codes = cells.codes(target.classes)
    if (codes < 0).any():
        cells = as_classes(cells, target.classes)
        codes = cells.codes(target.classes)
    if (codes < 0).any():
        strangers = [cells.label(value) for value in np.unique(cells.values[codes < 0])]
        raise TreecompileError(
            f"{target.name!r} has labels that the rules do not know: {some(strangers)}. "
            f"They know {some(target.classes)}."
        )
    return codes.astype(np.float64)


def measure(scorer: Scorer, table: Table) -> Evidence:
    """`table` has a target in every row."""
    target, rules = scorer.model.target, scorer.model.rule_count
    y, classes = target_values(table, target), len(target.classes)
    counts = np.zeros((rules, classes or 1), np.int64)
    moments = np.full((rules, 2), np.nan)
    for leaves in scorer.leaves_by_tree(table):
        first = leaves.min()
        own, leaves = slice(first, leaves.max() + 1), leaves - first
        size = own.stop - first
        cells = leaves.astype(np.int64) * classes + y.astype(np.int64) if classes else leaves
        counts[own] = np.bincount(cells, minlength=counts[own].size).reshape(size, -1)
        if not classes:
            origin = np.zeros(size)
            origin[leaves] = y  # measured from one of them, equal values have an SD of exactly 0
            with np.errstate(invalid="ignore"):
                mean = origin + np.bincount(leaves, y - origin[leaves]) / counts[own, 0]
                variance = np.bincount(leaves, (y - mean[leaves]) ** 2) / counts[own, 0]
            moments[own] = np.column_stack([mean, np.sqrt(variance)])
    if classes:
        return Evidence(table.name, table.rows, counts.sum(1), counts=counts)
    return Evidence(table.name, table.rows, counts[:, 0], moments=moments)


def coverage(scorer: Scorer, table: Table) -> Evidence:
    """All that can be measured with no target."""
    if not table.rows:
        raise TreecompileError(f"The table ({table.name}) has no rows.")
    covered = np.zeros(scorer.model.rule_count, np.int64)
    for leaves in scorer.leaves_by_tree(table):
        covered[leaves.min() : leaves.max() + 1] = np.bincount(leaves - leaves.min())
    return Evidence(table.name, table.rows, covered)


def sample_of(scorer: Scorer, table: Table) -> Evidence:
    """The rules' counts and, where those cannot tell how well the model does, its scores."""
    model, evidence = scorer.model, measure(scorer, table)
    if model.body.is_judged_by_counts():
        return evidence
    y, target = target_values(table, model.target), model.target
    if not target.classes:
        errors = scorer.predict(table) - y
        return replace(evidence, scores=number_scores(float(errors @ errors), y))
    shares = scorer.probabilities(table)
    counts = one_hot(y, len(target.classes))
    chosen = shares.argmax(1)
    if not target.bounds and model.origin.keys() & {"threshold", "anomaly_score"}:
        chosen = (scorer.predict(table) == target.classes[-1]).astype(np.intp)
    return replace(evidence, scores=class_scores(target, chosen, counts, shares))


def measured(model: RuleSet, tables: Mapping[str, Table], has_target: bool = True) -> RuleSet:
    """The model with these samples too. The code then carries the figures of the first."""
    scorer, count = scorer_for(model), sample_of if has_target else coverage
    samples = {name: count(scorer, table) for name, table in tables.items()}
    return with_figures(scorer, samples, next(iter(tables.values())))


def with_figures(scorer: Scorer, samples: Mapping[str, Evidence], table: Table) -> RuleSet:
    """The first sample becomes the current one. Its rows, `table`, also describe the inputs."""
    model, current = scorer.model, next(iter(samples))
    read, columns = as_read(model, table), dict(model.columns)
    model = replace(model, evidence={**model.evidence, **samples}, current=current)
    scores: tuple[ScoreProfile, ...] = ()  # a policy's counts say how its scores are spread
    cut_at_zero = set()  # only in a policy's words does it matter whether those are counts
    if isinstance(model.body, Policy):
        tests = (test for test in model.conditions() if isinstance(test, Ranges))
        cut_at_zero = {test.column for test in tests if test.cuts == (0,)}
    else:
        scores = score_profiles(model, scorer, table)
    in_formulas = {name for formula in model.formulas.values() for name in columns_in(formula)}
    for column in scorer.model.inputs:
        name, cells = column.name, read.cells[column.name]
        levels, is_count = _levels(column, cells), name in cut_at_zero and _are_counts(cells)
        column = changed(column, is_whole=name in in_formulas and _are_whole(cells))
        columns[name] = changed(column, blanks=cells.blank_share, levels=levels, is_count=is_count)
    model = replace(model, columns=columns)
    sample = replace(samples[current], profile=Profile(input_profiles(model, read), scores))
    return replace(model, evidence={**model.evidence, current: sample})


def _are_whole(cells: Cells) -> bool:
    """And small enough for DMN's decimals to hold as doubles do."""
    values = cells.values[~cells.missing]
    return bool(((np.floor(values) == values) & (np.abs(values) < 1e15)).all())


def _are_counts(cells: Cells) -> bool:
    values = cells.values[~cells.missing]
    is_number = cells.kind == "number" and not cells.levels
    return is_number and bool(((values >= 0) & (np.floor(values) == values)).all())


def without_identifiers(model: RuleSet) -> RuleSet:
    """An encoder lists every value that it saw. The rules need only those that they test."""
    columns = filter(lists_identifiers, model.columns.values())
    private = {column.name: changed(column, levels=()) for column in columns}
    return replace(model, columns={**model.columns, **private}) if private else model


def _levels(column: Column, cells: Cells) -> tuple[str | int | float, ...]:
    """Levels only word the rules and show drift. A long list may be people's names."""
    if column.levels or column.kind != "text" or len(cells.levels) > MOST_LEVELS_KEPT:
        return column.levels
    return () if is_identifier(column.name, cells) else tuple(sorted(cells.levels))

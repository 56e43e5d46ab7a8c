"""Training from end to end: a table in, measured rules out."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec.structs import replace as changed

from treecompile.data.arrays import is_unnamed, joined
from treecompile.data.table import Table
from treecompile.errors import log
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column
from treecompile.ir.summaries import Scores
from treecompile.learn.features import say_readings
from treecompile.learn.freeze import freeze, with_final_cuts
from treecompile.learn.grown import Grown, refitted
from treecompile.learn.guided import guided
from treecompile.learn.guided.advice import point_to_guided
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.options import Options
from treecompile.learn.outline import Outline
from treecompile.learn.prune import budget, complexity, errors
from treecompile.learn.prune.folds import Fold, policy_tested, pooled, without
from treecompile.learn.sample import Draw, Sample, prepare
from treecompile.learn.steer.monotone import keeping_directions
from treecompile.rules.measure import MOST_LEVELS_KEPT, measured


def train(
    data: Any, target: str, options: Mapping[str, Any], draw: Draw | None = None
) -> tuple[RuleSet, Table]:
    """The model, and the table as it was read."""
    checked = Options.checked(options)
    model, table = trained(data, target, checked, draw)
    point_to_guided(model, checked)
    return model, table


def train_on_arrays(inputs: Any, target: Any, options: Mapping[str, Any]) -> RuleSet:
    frame, name = joined(inputs, target)
    model = train(frame, name, options)[0]
    if not is_unnamed(inputs):
        return model
    # The next array is read by position too, so the model keeps a place for each column.
    places = {each: Column(each, "number") for each in frame.columns if each != name}
    return replace(model, columns=places | dict(model.columns))


def trained(
    data: Any, target: str, options: Options, draw: Draw | None = None
) -> tuple[RuleSet, Table]:
    log.info("Reading the table")
    sample, table, tables = prepare(data, target, options, draw)
    log.info("Growing the tree")
    policy, folds = learn(MemoryGrower(sample))
    model = model_of(policy, sample)
    scores = None if options.holdout else _cross_validation(sample, folds)
    return measured(replace(model, cross_validation=scores), tables), table


def model_of(policy: Policy, sample: Outline) -> RuleSet:
    """It is yet to be measured."""
    if len(policy.rules) == 1:
        log.warning("No split was worth keeping, so there is a single rule.")
    origin = {"method": "trained", **sample.options.summary(), "digest": sample.digest}
    every = [*(feature.column for feature in sample.features), *sample.unsplit]
    model = RuleSet(sample.target, {column.name: column for column in every}, policy, {}, origin)
    model = replace(model, columns=kept_columns(model))
    say_readings(model)
    return model


def _cross_validation(sample: Sample, folds: list[Fold]) -> Scores | None:
    """From the folds that pruning grew or, if it grew none, from some that are asked for."""
    if not folds and sample.options.cross_validate and len(sample.y) > 1:
        most = 3 if sample.options.algorithm == "guided" else 5  # each needs a teacher of its own
        dealt = sample.folds(min(most, complexity.fold_count(len(sample.y))))
        for fold in range(dealt.max() + 1):
            log.info("Cross-validating: fold %d of %d", fold + 1, dealt.max() + 1)
            rows = dealt == fold
            folds.append(policy_tested(learn(MemoryGrower(without(sample, rows)))[0], sample, rows))
    return pooled(folds, sample) if folds else None


def learn(grower: MemoryGrower) -> tuple[Policy, list[Fold]]:
    """The rules and, if the recipe cross-validated rules like them, its folds."""
    grown, folds = _grown(grower)
    policy = freeze(grown, grower.sample)
    kept = keeping_directions(policy, grower)
    return kept, folds if kept is policy else []


def _grown(grower: MemoryGrower) -> tuple[Grown, list[Fold]]:
    sample, options, most = grower.sample, grower.options, grower.options.max_rules
    is_searched = 0 < most <= budget.MOST_RULES_SEARCHED and not options.is_c45
    folds: list[Fold] = []
    if options.algorithm == "guided":
        grown, folds = guided(grower)
    elif is_searched and options.prune in ("cost-complexity", "none"):
        grown, folds = budget.searched(grower)
    elif options.prune == "cost-complexity":
        grown, folds = complexity.cross_validated(grower)
    elif options.prune == "reduced-error":
        grown = refitted(with_final_cuts(errors.reduced_error(grower), grower), sample)
    else:
        grown = grower.grow(options.max_depth)
        grown = errors.collapsed(grown) if options.is_c45 else complexity.without_idle_splits(grown)
        if options.prune == "error-based":
            grown = errors.ErrorBased(with_final_cuts(grown, grower), sample).pruned()
    grown = budget.trimmed(grown, most) if most else grown
    return with_final_cuts(grown, grower), folds


def kept_columns(model: RuleSet) -> dict[str, Column]:
    """Only what words or reads the rules is kept. Long or unused lists may be people's names."""
    inputs = {column.name for column in model.inputs}
    columns = {}
    for name, column in model.columns.items():
        if name not in inputs or len(column.levels) > MOST_LEVELS_KEPT:
            column = changed(column, levels=())
        if spellings := column.reading.spellings:
            known = {*column.levels, *model.tested_levels.get(name, ())}
            spellings = {text: level for text, level in spellings.items() if level in known}
            column = changed(column, reading=changed(column.reading, spellings=spellings))
        columns[name] = column
    return columns

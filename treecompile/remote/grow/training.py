"""Training on all the rows of a table from end to end, and listing the splits of its root."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from treecompile.data.database import open_database
from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError, log
from treecompile.ir.formulas import spelled
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column, Target
from treecompile.learn.candidates import candidate_table, options_of_search
from treecompile.learn.derived import formulas_for, named_in_formulas
from treecompile.learn.directed import with_directions
from treecompile.learn.options import Options
from treecompile.learn.outline import (
    MAX_CLASSES,
    as_spelled,
    candidates_in,
    described,
    target_of,
    weights_name,
)
from treecompile.learn.train import model_of
from treecompile.remote.figures import measured_there
from treecompile.remote.grow.pruning import learned, refuse_unsuited
from treecompile.remote.grow.rows import EngineGrower, EngineRows, EngineSample
from treecompile.remote.grow.study import Study
from treecompile.remote.samples import dealt, parted, totals_digest
from treecompile.remote.selection import Selection
from treecompile.remote.survey import examples, labels_in, typed
from treecompile.remote.table import RemoteTable


def grow_there(db: Any, table: str, target: str, given: Mapping[str, Any]) -> RuleSet:
    options = Options.checked(given)
    with open_database(db) as database:
        study, sample = _prepared(RemoteTable(database, table), target, options)
        rows, options = study.rows, sample.options
        columns = [*(feature.column for feature in sample.features), *sample.unsplit]
        if options.holdout or options.prune != "none":
            log.info("Dealing the rows of %s", table)
            # A holdout must be dealt again later, with no study at hand.
            may_repeat = bool(options.holdout) or not study.tells_rows_apart(columns)
            rows = dealt(rows, columns, sample.target, options.exclude, options.seed, may_repeat)
        parts = parted(rows, options.holdout)
        own = EngineRows(sample.rows.census, study.weighted(parts["development"]), study.centre)
        policy = learned(replace(sample, rows=own), options.holdout)
        model = measured_there(model_of(policy, sample), parts, study.spreads)
    digest = totals_digest([*model.evidence.values()])
    return replace(model, origin={**model.origin, "sample": "all", "digest": digest})


def splits_there(db: Any, table: str, target: str, given: Mapping[str, Any]) -> pd.DataFrame:
    options = options_of_search(given)
    with open_database(db) as database:
        sample = _prepared(RemoteTable(database, table), target, options)[1]
        sample.rows.root_sums()  # one query for all the columns
        return candidate_table(sample, EngineGrower)


def _prepared(remote: RemoteTable, name: str, options: Options) -> tuple[Study, EngineSample]:
    refuse_unsuited(options)
    log.info("Surveying the columns of %s", remote.name)
    name, options = as_spelled(remote.names, name, options)
    needed = {weights_name(options), *named_in_formulas(remote.names, options)}
    cells = typed(remote, [n for n in remote.names if n not in options.exclude or n in needed])
    if name in remote.floats:
        cells |= examples(remote, [name])
    formulas = formulas_for(Table(remote.name, 1, cells), name, options)
    target = _target(remote, name, cells.pop(name), options)
    derive = {name: spelled(formula) for name, formula in formulas.items()}
    options = replace(options, derive=derive).for_task(not target.classes)

    columns = {
        n: Column(n, c.kind, special=tuple(options.special.get(n, ()))) for n, c in cells.items()
    }
    columns |= {name: Column(name, "number", formula=text) for name, text in derive.items()}
    study = Study(Selection(remote).labelled(target), target, options, columns, [*columns])
    _say_unlabelled(remote, study)
    candidates = candidates_in(study.table, name, options, study.numbers_rows)
    features = study.features(described(study.table, candidates, formulas))
    features = with_directions(features, options.directions, target, study.has_negatives)
    unsplit = tuple(each.column for each in features if each.column.name not in candidates)
    census = study.census([each for each in features if each.column.name in candidates])
    rows = EngineRows(census, study.weighted(study.rows), study.centre)
    features = [coding.feature for coding in census.codings]
    return study, EngineSample(target, options, features, rows, unsplit=unsplit)


def _target(remote: RemoteTable, name: str, example: Cells, options: Options) -> Target:
    """A number with a fraction shows at once that the target is no class."""
    is_number = example.kind == "number" and options.task != "classification"
    if is_number and (options.task or example.values[0] % 1 > 0):
        return target_of(name, example, replace(options, task="regression"))
    return target_of(name, labels_in(remote, name, example, MAX_CLASSES + 1), options)


def _say_unlabelled(remote: RemoteTable, study: Study) -> None:
    rows, name = remote.row_count(), study.target.name
    if not study.count:
        raise TreecompileError(f"The table ({remote.name}) has no values in {name!r}.")
    if rows > study.count:
        log.warning(
            "Left out the rows with no %r: %s.", name, f"{rows - study.count:,} of {rows:,}"
        )

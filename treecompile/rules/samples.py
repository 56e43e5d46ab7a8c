"""The named samples that a model is measured on: development, holdout, and any added later."""

from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import numpy as np

from treecompile.data.table import Table
from treecompile.errors import TreecompileError, some, unknown
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Change, Column
from treecompile.ir.summaries import Grouping
from treecompile.rules import measure
from treecompile.rules.histograms import lists_identifiers
from treecompile.rules.holdout import digest, held_out
from treecompile.rules.in_place import TableInPlace
from treecompile.score.scorer import Scorer, scorer_for

_LONGEST_NAME = 60
_MOST_GROUPS_KEPT = 60


def new_sample(scorer: Scorer, rows: Table) -> Evidence:
    if is_training_table(scorer.model, rows):
        raise built_on_these_rows()
    return measure.sample_of(scorer, rows)


def built_on_these_rows() -> TreecompileError:
    return TreecompileError("The rules were built on these rows. Use edit --refresh for them.")


def with_sample(model: RuleSet, evidence: Evidence, name: str | None) -> RuleSet:
    """One more sample, of rows that the model was not built on."""
    name = new_name(model, evidence.source, name)
    if known := same_samples(model, evidence):
        raise TreecompileError(
            f"The rules have been measured on these rows already, as {some(known)}. "
            "Give rows that they have not seen."
        )
    current = model.current if model.evidence else name
    return replace(model, evidence={**model.evidence, name: evidence}, current=current)


def without_sample(model: RuleSet, name: str, note: str) -> RuleSet:
    """The document lists this among the changes, so that no poor result vanishes unseen."""
    added = [each for each in model.evidence if each not in ("development", "holdout")]
    if name not in added:
        raise unknown("added sample", name, added)
    if name == model.current and len(model.evidence) > 1:
        raise TreecompileError(f"The rules carry the statistics of {name!r}. First refresh them.")
    kept = {each: evidence for each, evidence in model.evidence.items() if each != name}
    history = (*model.history, Change("drop", name, model.fingerprint, note))
    current = model.current if kept else "development"
    return replace(model, evidence=kept, history=history, current=current)


def with_grouping(model: RuleSet, grouping: Grouping) -> RuleSet:
    """It takes the place of an earlier one of that column and source."""
    values = tuple(str(group.value) for group in grouping.groups)
    column = Column(grouping.column, "text", values)
    if len(values) > _MOST_GROUPS_KEPT or lists_identifiers(column):
        raise TreecompileError(
            f"The document takes up to {_MOST_GROUPS_KEPT} groups, and no identifiers. "
            f"{grouping.column!r} has {len(values):,} values, such as {values[0]!r}."
        )
    key = grouping.column, grouping.source
    others = [each for each in model.groupings if (each.column, each.source) != key]
    return replace(model, groupings=(*others, grouping))


def new_name(model: RuleSet, source: str, name: str | None) -> str:
    """As given, or else the file's name without its suffix, or else a number."""
    taken = {"development", *map(str.lower, model.evidence)}
    if name is None:
        stem = Path(source.removesuffix(".gz")).stem[: _LONGEST_NAME - 5] if "." in source else ""
        numbered = (f"{stem or 'sample'} {n}" for n in count(2 if stem else 1))
        return next(n for n in chain([stem], numbered) if n.lower() not in {"", "holdout", *taken})
    name = str(name).strip()
    if not name.isprintable() or not 0 < len(name) <= _LONGEST_NAME:
        raise TreecompileError(f"A sample needs a name of up to {_LONGEST_NAME} characters.")
    if name.lower() in taken:
        raise TreecompileError(
            f"The name {name!r} is taken. Choose another, or first run edit --drop-sample."
        )
    return "holdout" if name.lower() == "holdout" else name


def measured_on(model: RuleSet, table: Table | TableInPlace, name: str | None = None) -> RuleSet:
    """The model with the figures of the samples that a table holds."""
    if isinstance(table, TableInPlace):
        return table.measured(model, model, name)
    scorer = scorer_for(model)
    rows, found = _counted(scorer, table)
    samples = _samples_in(model, rows, found, name)
    if len(samples) > 1:
        return measure.measured(model, samples, found.has_outcomes)
    return measure.with_figures(scorer, dict.fromkeys(samples, found), rows)


def as_samples(model: RuleSet, table: Table) -> dict[str, Table]:
    """The samples that a table holds: ones that the model knows, or else a new one."""
    return _samples_in(model, *_counted(scorer_for(model), table), None)


def known_in(scorer: Scorer, table: Table | TableInPlace) -> list[str]:
    """The model's samples that make up the table, if they do."""
    if isinstance(table, TableInPlace):
        return table.known(scorer.model)
    return same_samples(scorer.model, _counted(scorer, table)[1])


def with_new_scores(model: RuleSet, table: Table) -> RuleSet:
    """Stored scores have few rates. Those of the table's samples get the model's bounds too."""
    name, scorer, evidence = model.target.name, scorer_for(model), dict(model.evidence)
    if not evidence or name not in table.cells or table.cells[name].missing.all():
        return model
    for sample, rows in as_samples(model, table).items():
        if sample in evidence and evidence[sample].scores:
            found = measure.sample_of(scorer, rows)
            if sample in same_samples(model, found):
                evidence[sample] = replace(evidence[sample], scores=found.scores)
    return replace(model, evidence=evidence)


def _counted(scorer: Scorer, table: Table) -> tuple[Table, Evidence]:
    if scorer.model.target.name not in table.cells:
        return table, measure.coverage(scorer, table)
    rows = measure.labelled(table, scorer.model.target.name)
    return rows, measure.sample_of(scorer, rows)


def _samples_in(model: RuleSet, rows: Table, found: Evidence, name: str | None) -> dict[str, Table]:
    whole = name_of_whole(model, found, is_training_table(model, rows), name)
    return {whole: rows} if whole else _split_as_before(model, rows)


def name_of_whole(model: RuleSet, found: Evidence, was_trained_on: bool, name: str | None) -> str:
    """The sample that a table with these figures is, or nothing if training may have split it."""
    known = same_samples(model, found)
    if len(known) == 1:
        return known[0]
    if known or was_trained_on:
        return ""
    has_history = any(each.has_outcomes for each in model.evidence.values())
    if name is None and not has_history:
        return "development"
    return new_name(model, found.source, name)


def same_samples(model: RuleSet, found: Evidence) -> list[str]:
    """The sample with just these figures, or the two into which they were split for training."""
    choices = [[name] for name in model.evidence]
    if {"development", "holdout"} <= model.evidence.keys():
        choices.append(["development", "holdout"])
    for names in choices:
        parts = [model.evidence[name] for name in names]
        if not np.array_equal(np.sum([part.covered for part in parts], 0), found.covered):
            continue
        if not found.has_outcomes or not all(part.has_outcomes for part in parts):
            return names
        if np.allclose(np.sum([part.totals() for part in parts], 0), found.totals(), 1e-9, 1e-9):
            return names
    return []


def is_training_table(model: RuleSet, rows: Table) -> bool:
    if "development" in model.evidence or model.target.name not in rows.cells:
        return False
    return model.origin.get("digest") == digest(measure.target_values(rows, model.target))


def _split_as_before(model: RuleSet, rows: Table) -> dict[str, Table]:
    """The whole is development if the holdout cannot be found again, as in another order."""
    holdout, seed = model.evidence.get("holdout"), model.origin.get("seed", 0)
    share = holdout.rows / rows.rows if holdout else model.origin.get("holdout")
    is_split = isinstance(share, float) and 0 < share < 1 and isinstance(seed, int)
    if share and is_split and model.target.name in rows.cells:
        held = held_out(measure.target_values(rows, model.target), share, abs(seed))
        found = measure.coverage(scorer_for(model), rows.take(held))
        if holdout is None or np.array_equal(found.covered, holdout.covered):
            return {"development": rows.take(~held), "holdout": rows.take(held)}
    return {"development": rows}

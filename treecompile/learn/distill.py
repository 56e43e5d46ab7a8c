"""A small tree that imitates a larger model, and how closely it does so."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from msgspec.structs import replace as changed

from treecompile.data.frames import typed_cells
from treecompile.data.table import Table
from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Rule
from treecompile.ir.model import Imitation, RuleSet
from treecompile.ir.schema import Column
from treecompile.learn.arrays import Mask
from treecompile.learn.options import Options
from treecompile.learn.train import trained
from treecompile.rules.holdout import held_out
from treecompile.rules.measure import as_read, labelled, measured, read_all
from treecompile.score.scorer import Scorer, scorer_for

_USUAL: dict[str, Any] = {"max_rules": 16, "holdout": 0.25}


def distill(teacher: Scorer, data: Any, options: Mapping[str, Any]) -> RuleSet:
    """The tree learns the teacher's predictions. Its figures are of the real target, if known."""
    model, name = teacher.model, teacher.model.target.name
    whole = read_all(data, model)
    table, has_target = whole.read({c.name: c for c in model.inputs}), name in whole.cells
    options = _USUAL | {key: value for key, value in options.items() if value is not None}
    checked, answers = Options.checked(options), teacher.predict(table)
    if len(set(answers.tolist())) < 2:
        raise TreecompileError(f"The model gives every row of {table.name} the same outcome.")
    held = held_out(pd.factorize(answers, sort=True)[0], checked.holdout, checked.seed)
    series = pd.Series(pd.Categorical(answers, model.outcomes) if model.outcomes else answers)
    lesson = as_read(model, table).with_cells({name: typed_cells(name, series, "apparent")})
    options |= {"holdout": 0, "task": "classification" if model.target.classes else "regression"}
    options["categorical"] = [*checked.categorical, *(c.name for c in model.inputs if c.levels)]
    formulas = {column.name: column.formula for column in model.tested if column.formula}
    codes = {column.name: column.special for column in model.inputs if column.special}
    options |= {"derive": {**formulas, **checked.derive}, "special": {**codes, **checked.special}}
    pupil = trained(lesson.take(~held), name, Options.checked(options))[0]

    expected, found = answers[held], scorer_for(pupil).predict(lesson.take(held))
    if model.target.classes:
        agreement = float((found == expected).mean())
    else:
        agreement = float(1 - ((found - expected) ** 2).mean() / max(expected.var(), 1e-300))
    imitation = Imitation(model.fingerprint, len(model.body.trees), agreement, int(held.sum()))
    pupil = replace(pupil, imitation=imitation, origin={**pupil.origin, "method": "distilled"})
    if model.target.decisions:  # its shares are of decisions, and no probabilities of classes
        policy = pupil.policy("distill")
        rules = tuple(Rule(rule.id, rule.then) for rule in policy.rules)
        pupil = replace(pupil, body=replace(policy, rules=rules))
    columns = {name: _as_taught(own, model) for name, own in pupil.columns.items()}
    pupil = replace(pupil, target=model.target, columns=columns, cross_validation=None)

    def part(rows: Mask) -> Table:
        return labelled(whole.take(rows), name) if has_target else whole.take(rows)

    return measured(pupil, {"development": part(~held), "holdout": part(held)}, has_target)


def _as_taught(own: Column, teacher: RuleSet) -> Column:
    """A column has the teacher's reading and words, unless the pupil derived it anew."""
    taught = teacher.columns.get(own.name)
    if taught is None or taught.formula != own.formula:
        return own
    return changed(taught, blanks=own.blanks, special=own.special)

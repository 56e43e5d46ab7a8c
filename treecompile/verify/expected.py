"""What the model says of some rows, for each output."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.data.table import Table
from treecompile.emit.code.omission import explain_in
from treecompile.emit.sql.dialect import MOST_RANKED
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet
from treecompile.review.row_reasons import reason_texts
from treecompile.rules.bearings import has_reasons
from treecompile.rules.reason_words import REASON_OUTPUTS, reason_outputs
from treecompile.rules.table import output_values, probability_names
from treecompile.score.scorer import Scorer
from treecompile.verify.checks import Outputs

# In rules and listed categories. Past this size an engine takes seconds to plan each CASE, and
# SQLite's generated column goes through each list for each row. So not every form is run.
SMALL = 2_000


def all_outputs(model: RuleSet) -> tuple[str, ...]:
    """With an ensemble's reasons, which only some of its code gives."""
    if isinstance(model.body, Policy) or not has_reasons(model.body):
        return model.outputs
    return model.outputs + reason_outputs(model)


def ranked_in_sql(model: RuleSet) -> tuple[str, ...]:
    """An ensemble's reasons, if they are to be run in fresh SQL."""
    is_small = model.rule_count + model.listed_categories <= SMALL
    is_ranked = is_small and len(model.tested) <= MOST_RANKED
    return all_outputs(model)[len(model.outputs) :] if is_ranked else ()


def outputs_of_code(model: RuleSet, text: str) -> tuple[str, ...]:
    return all_outputs(model) if explain_in(model, text) else model.outputs


def oracle(scorer: Scorer, outputs: Sequence[str]) -> Callable[[Table], Outputs]:
    """It asks the library's evaluator, which shares nothing with the generated code."""
    model = scorer.model
    figures = [each for each in model.body.figure_outputs(model.target) if each in outputs]
    figures = [each for each in figures if each not in REASON_OUTPUTS]
    reasons = None if set(outputs).isdisjoint(REASON_OUTPUTS) else reason_texts(scorer)
    by_rule = {name: np.array(own, object) for name, own in output_values(model, figures).items()}
    is_policy = isinstance(model.body, Policy)

    def expected(table: Table) -> Outputs:
        """Lists, but for the arrays of floats that a sum gives."""
        main, places = scorer.main_outputs(table)
        columns = {name: values[places] for name, values in (main | by_rule).items()}
        texts = {name: own.tolist() for name, own in reasons(table).items()} if reasons else {}
        if "probability" in outputs:
            names = probability_names(model.target.classes)
            columns |= dict(zip(names, scorer.probabilities(table).T, strict=True))
        if is_policy:
            return {name: as_list(values) for name, values in columns.items()} | texts
        if model.target.classes:
            columns["prediction"] = as_list(columns["prediction"])
        return columns | texts

    return expected


def as_list(values: NDArray[Any]) -> list[Any]:
    """In an array of numbers, NaN stands for a gap in the rules."""
    if values.dtype == float:
        values = np.where(np.isnan(values), np.array(None), values)
    return list(values.tolist())

"""What the model says of some rows, for each output."""

from collections.abc import Callable
from functools import partial

import numpy as np

from treecompile.data.table import Table
from treecompile.ir.bodies import Ensemble
from treecompile.rules.table import output_values, probability_names
from treecompile.score.scorer import Scorer
from treecompile.verify.checks import Outputs


def oracle(scorer: Scorer) -> Callable[[Table], Outputs]:
    """It asks the library's evaluator, which shares nothing with the generated code."""
    model = scorer.model
    if isinstance(model.body, Ensemble):
        return partial(_of_sums, scorer)
    by_rule = output_values(model, [each for each in model.outputs if each != "probability"])
    arrays = {name: np.array(values, object) for name, values in by_rule.items()}

    def of_rules(table: Table) -> Outputs:
        rules = scorer.rule_indices(table)
        columns = {name: values[rules] for name, values in arrays.items()} | _shares(scorer, table)
        return {name: values.tolist() for name, values in columns.items()}

    return of_rules


def _of_sums(scorer: Scorer, table: Table) -> Outputs:
    predictions = scorer.predict(table)
    exact = predictions.tolist() if scorer.model.target.classes else predictions
    return {"prediction": exact, **_shares(scorer, table)}


def _shares(scorer: Scorer, table: Table) -> Outputs:
    if not scorer.model.has_probabilities:
        return {}
    names = probability_names(scorer.model.target.classes)
    return dict(zip(names, scorer.probabilities(table).T, strict=True))

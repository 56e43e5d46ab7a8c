"""What the model says of some rows, for each output."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.data.table import Table
from treecompile.ir.bodies import Policy
from treecompile.rules.table import output_values, probability_names
from treecompile.score.scorer import Scorer
from treecompile.verify.checks import Outputs


def oracle(scorer: Scorer, outputs: Sequence[str]) -> Callable[[Table], Outputs]:
    """It asks the library's evaluator, which shares nothing with the generated code."""
    model = scorer.model
    figures = [each for each in model.body.figure_outputs(model.target) if each in outputs]
    by_rule = {name: np.array(own, object) for name, own in output_values(model, figures).items()}
    is_policy = isinstance(model.body, Policy)

    def expected(table: Table) -> Outputs:
        """Lists, but for the arrays of floats that a sum gives."""
        main, places = scorer.main_outputs(table)
        columns = {name: values[places] for name, values in (main | by_rule).items()}
        if "probability" in outputs:
            names = probability_names(model.target.classes)
            columns |= dict(zip(names, scorer.probabilities(table).T, strict=True))
        if is_policy:
            return {name: as_list(values) for name, values in columns.items()}
        if model.target.classes:
            columns["prediction"] = as_list(columns["prediction"])
        return columns

    return expected


def as_list(values: NDArray[Any]) -> list[Any]:
    """In an array of numbers, NaN stands for a gap in the rules."""
    if values.dtype == float:
        values = np.where(np.isnan(values), np.array(None), values)
    return list(values.tolist())

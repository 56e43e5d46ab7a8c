"""For each row: its outcome and the reasons for it and, from a policy, its rule and the figures."""

from typing import Any

import pandas as pd

from treecompile.data.table import Table
from treecompile.ir.bodies import Ensemble
from treecompile.review.row_reasons import reason_finder
from treecompile.rules.notation import notation
from treecompile.rules.reason_words import reason_outputs
from treecompile.rules.table import figure_names, output_values
from treecompile.score.scorer import Scorer


def explain(scorer: Scorer, table: Table) -> pd.DataFrame:
    if isinstance(scorer.model.body, Ensemble):
        frame = pd.DataFrame({"prediction": scorer.predict(table)})
    else:
        frame = _rules_reached(scorer, table)
    reasons = reason_finder(scorer)(table)
    return frame.assign(**{name: reasons.listed(name) for name in reason_outputs(scorer.model)})


def _rules_reached(scorer: Scorer, table: Table) -> pd.DataFrame:
    model, reached = scorer.model, scorer.rule_indices(table)
    by_rule: dict[str, Any] = output_values(model, ["rule_id", "prediction", *figure_names(model)])
    by_rule["rule"] = list(notation(model, model.alternatives()))
    return pd.DataFrame(by_rule).take(reached).reset_index(drop=True)

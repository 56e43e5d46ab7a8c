"""For each row: its rule, the figures, and the reasons for its outcome."""

from typing import Any

import pandas as pd

from treecompile.data.table import Table
from treecompile.rules.notation import notation
from treecompile.rules.reasons import reasons
from treecompile.rules.table import figure_names, output_values
from treecompile.score.scorer import Scorer


def explain(scorer: Scorer, table: Table) -> pd.DataFrame:
    model, reached = scorer.model, scorer.rule_indices(table)
    by_rule: dict[str, Any] = output_values(model, ["rule_id", "prediction", *figure_names(model)])
    by_rule |= {"rule": list(notation(model, model.alternatives())), "reasons": reasons(model)}
    return pd.DataFrame(by_rule).take(reached).reset_index(drop=True)

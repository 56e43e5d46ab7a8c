"""Scoring a file a batch at a time, so that it may be larger than memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from treecompile.data.scored import Results, write_scored
from treecompile.data.sources import File, open_file
from treecompile.errors import log
from treecompile.ir.bodies import Policy
from treecompile.score.lookalikes import refuse_lookalikes
from treecompile.score.scorer import Scorer


def score_file(scorer: Scorer, file: File, output: Path | None) -> int:
    """Return the number of rows."""
    rows = 0

    def results() -> Iterator[Results]:
        nonlocal rows
        for table in source.batches({column.name: column for column in scorer.model.inputs}):
            refuse_lookalikes(scorer.model, table)
            rows += table.rows
            if output:
                log.info("Scored %s rows", f"{rows:,}")
            if isinstance(scorer.model.body, Policy):
                rules = scorer.rule_indices(table)
                yield {
                    "prediction": _taken(scorer.outcomes, rules),
                    "rule_id": _taken(scorer.ids, rules),
                }
            else:
                found = scorer.predict(table)
                yield {
                    "prediction": pd.Categorical(found, scorer.model.outcomes)
                    if found.dtype == object
                    else found
                }

    with open_file(file) as source:
        write_scored(source, results(), output)
    return rows


def _taken(by_rule: Any, rules: Any) -> Any:
    """Text goes on as codes, which is far quicker than a string for each row."""
    if by_rule.dtype != object:
        return by_rule[rules]
    return (
        pd.Categorical(by_rule) if any(isinstance(x, str) for x in by_rule) else pd.array(by_rule)
    ).take(rules)

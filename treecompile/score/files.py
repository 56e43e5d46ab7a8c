"""Scoring a file a batch at a time, so that it may be larger than memory."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from treecompile.data.scored import Results, write_scored
from treecompile.data.sources import File, open_file
from treecompile.data.table import Table
from treecompile.errors import log
from treecompile.score.lookalikes import refuse_lookalikes
from treecompile.score.scorer import Scorer


def score_file(
    scorer: Scorer, file: File, output: Path | None, more: Callable[[Table], Results] | None = None
) -> int:
    """Return the number of rows. `more` gives further columns, of text."""
    rows = 0

    def results() -> Iterator[Results]:
        nonlocal rows
        for table in source.batches({column.name: column for column in scorer.model.inputs}):
            refuse_lookalikes(scorer.model, table)
            rows += table.rows
            if output:
                log.info("Scored %s rows", f"{rows:,}")
            values, places = scorer.main_outputs(table)
            columns = {name: _taken(own, places) for name, own in values.items()}
            texts = more(table) if more else {}
            yield columns | {name: pd.array(own, "string") for name, own in texts.items()}

    with open_file(file) as source:
        write_scored(source, results(), output)
    return rows


def _taken(values: Any, places: Any) -> Any:
    """Text goes on as codes, which is far quicker than a string for each row."""
    if values.dtype != object:
        return values[places]
    has_text = any(isinstance(value, str) for value in values)
    return (pd.Categorical(values) if has_text else pd.array(values)).take(places)

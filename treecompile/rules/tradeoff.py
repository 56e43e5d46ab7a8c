"""The table of cut-offs: its figures, and a few of its rows where there are too many to show."""

from typing import Any

import numpy as np
from msgspec.structs import replace as changed
from numpy.typing import NDArray

from treecompile.ir.cutoffs import NEVER, Tradeoff

MOST_DRAWN = 100


def columns_of(table: Tradeoff) -> dict[str, NDArray[Any]]:
    """A rate of no rows is NaN. With no outcomes there are no rates at all."""
    cutoffs, rows = np.array(table.cutoffs), np.array(table.rows)
    known, events = np.array(table.known), np.array(table.events)
    all_rows, all_known, all_events = table.totals
    columns = {
        "cutoff": np.where(cutoffs == NEVER, np.inf, cutoffs),
        "rows": rows,
        "share": rows / all_rows,
    }
    if all_known:
        with np.errstate(invalid="ignore"):
            columns["event_rate_above"] = events / known
            columns["event_rate_below"] = (all_events - events) / (all_known - known)
            columns["events_caught"] = events / all_events
    if table.gains:
        columns["gain"] = np.array(table.gains)
        columns["best"] = np.arange(len(rows)) == np.argmax(columns["gain"])
    return columns | {"chosen": np.isin(cutoffs, table.chosen)}


def thinned(table: Tradeoff, most: int) -> Tradeoff:
    """About so many rows, evenly spread by share. The ends, the chosen and the best all stay."""
    if len(table.cutoffs) <= most:
        return table
    rows = np.array(table.rows)
    marked = np.flatnonzero(np.isin(table.cutoffs, table.chosen)).tolist()
    if table.gains:
        marked.append(int(np.argmax(table.gains)))
    spread = np.searchsorted(rows, np.linspace(rows[0], rows[-1], max(2, most - len(marked))))
    kept = sorted({0, *spread[:-1].tolist(), *marked, len(rows) - 1})
    lists = ("cutoffs", "rows", "known", "events", *(["gains"] if table.gains else []))
    return changed(
        table, **{name: tuple(getattr(table, name)[at] for at in kept) for name in lists}
    )

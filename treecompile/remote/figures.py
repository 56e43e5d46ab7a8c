"""Giving a model the figures of rows in a database, with how its inputs are spread there."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from operator import or_

import numpy as np
from msgspec.structs import replace as changed

from treecompile.emit.sql.dialect import applied
from treecompile.errors import log
from treecompile.ir.conditions import Ranges
from treecompile.ir.model import Counts, RuleSet
from treecompile.ir.profile import Histogram, Profile
from treecompile.ir.schema import Column
from treecompile.remote.idioms import idioms_of, stacked
from treecompile.remote.measure import evidence_of
from treecompile.remote.selection import Selection
from treecompile.remote.survey import MOST_VALUES, Levels, Spread, levels_of, stand_ins, tiles_of
from treecompile.remote.values import as_number, first_met
from treecompile.rules.histograms import conditions
from treecompile.rules.measure import with_figures
from treecompile.score.scorer import scorer_for


def measured_there(
    model: RuleSet, parts: Mapping[str, Selection], spreads: Mapping[str, Spread] | None = None
) -> RuleSet:
    """With these samples too. The code then carries the figures of the first."""
    current, rows = next(iter(parts.items()))
    log.info("Measuring the rules in %s", rows.remote.name)
    samples = {name: evidence_of(model, part) for name, part in parts.items()}
    spreads = spreads or _surveyed(
        model, replace(rows, tests=(), lottery=None), samples[current].rows
    )
    own = {column.name: spreads[column.name] for column in model.inputs}
    # The stand-ins choose each histogram's bins, and the engine then counts the rows in them.
    model = with_figures(
        scorer_for(model), samples, stand_ins(rows.remote.name, own, model.columns)
    )
    sample, columns, histograms = model.evidence[current], dict(model.columns), []
    assert sample.profile
    found = in_bins(rows, columns, sample.profile.inputs)
    for bins, counts in zip(sample.profile.inputs, found, strict=True):
        spread, column = own[bins.column], _confirmed(columns[bins.column], rows)
        singles = spread.singles if isinstance(spread, Levels) and bins.singles else 0
        histograms.append(changed(bins, counts=tuple(counts.tolist()), singles=singles))
        columns[column.name] = changed(column, blanks=int(counts[-1]) / sample.rows)
    sample = replace(sample, profile=Profile(tuple(histograms)))
    return replace(model, columns=columns, evidence={**model.evidence, current: sample})


def _surveyed(model: RuleSet, rows: Selection, count: int) -> dict[str, Spread]:
    coded = [c for c in model.inputs if c.kind in ("text", "boolean") or c.levels]
    others = [column.name for column in model.inputs if column not in coded]
    levels = {column.name: levels_of(rows, column, MOST_VALUES) for column in coded}
    return {**levels, **tiles_of(rows, count, model.columns, others)}


def _confirmed(column: Column, rows: Selection) -> Column:
    """What the stand-ins suggest of a column's numbers must hold in every row."""
    if not (column.is_count or column.is_whole):
        return column
    value = as_number({column.name: column}, column.name, rows.literals)
    has_fraction = f"{value} <> {applied(idioms_of(rows.literals).floor, value)}"

    def is_never(test: str) -> bool:
        return not rows.where(f"({has_fraction} OR {test})", [column]).has_row()

    is_whole = column.is_whole and is_never(f"ABS({value}) >= {rows.literals.double(1e15)}")
    return changed(column, is_count=column.is_count and is_never(f"{value} < 0"), is_whole=is_whole)


def in_bins(
    rows: Selection, columns: Mapping[str, Column], histograms: Sequence[Histogram]
) -> list[Counts]:
    """The rows in each bin of each histogram, from one query."""
    if not histograms:
        return []
    sql, starts = rows.literals, [*accumulate((bins.size for bins in histograms), initial=0)]
    names, places = [f"bin{at}_" for at in range(len(histograms))], []
    for bins, start in zip(histograms, starts, strict=False):
        *tests, _ = conditions(bins, columns[bins.column])  # the blanks are all that is left
        if isinstance(tests[0], Ranges):  # with the bins before it, a bin needs only its upper edge
            tests = [*accumulate(tests, or_)]
        places.append(first_met(columns, tests, sql, range(start, start + bins.size)))
    selected = ", ".join(map("{} AS {}".format, places, names))
    source = f"(SELECT {selected} FROM {rows.sql([columns[b.column] for b in histograms])} rows_)"
    place, count = rows.numbers(
        f"SELECT value_, {sql.dialect.count} FROM {stacked(source, names, [], sql)} stacked_ "
        "GROUP BY value_"
    ).T.astype(np.int64)
    counts = np.zeros(starts[-1], np.int64)
    counts[place] = count
    return np.split(counts, starts[1:-1])

"""What the columns of a table hold, from aggregates alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treecompile.data.categories import respelled
from treecompile.data.frames import typed_cells
from treecompile.data.table import Cells, Table, Typing
from treecompile.emit.sql.dialect import applied
from treecompile.errors import TreecompileError
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts
from treecompile.ir.schema import Column, find_column
from treecompile.remote.idioms import idioms_of, stacked_in_places
from treecompile.remote.selection import LOTS, Lottery, Selection
from treecompile.remote.table import RemoteTable
from treecompile.remote.text import holds_dates, is_padded
from treecompile.remote.values import alone, as_number

MOST_VALUES = 255  # that are told apart in a column
_FIRST_ROWS = 1_000  # that show a column's type
SAMPLE_ROWS = 10_000  # that show its quantiles


def typed(remote: RemoteTable, names: Sequence[str]) -> dict[str, Cells]:
    """Cells with the type of each column, which are found without a query where they can be."""
    found = examples(
        remote, [n for n in names if find_column(n, remote.names) not in remote.floats]
    )
    return {name: found.get(name, Cells("number", np.zeros(1))) for name in names}


def examples(remote: RemoteTable, names: Sequence[str]) -> dict[str, Cells]:
    """One cell of each column, which has its type. It is blank only if they all are."""
    if not names:
        return {}
    dialect, pattern = remote.dialect, idioms_of(remote.literals).any_value

    def found_in(names: Sequence[str], condition: str) -> list[Any]:
        quoted = [*map(remote.column, names)]
        query = f"SELECT {', '.join(quoted)} FROM {remote.sql} WHERE {condition}"
        if not dialect.keeps_text:  # where any row may have text, which MAX then finds
            query = dialect.first_rows.format(query=query, rows=_FIRST_ROWS)
        values = ", ".join(pattern.format(name, f"({query})") for name in quoted)
        (row,) = remote.database.ask(f"SELECT {values}, {dialect.count} FROM ({query}) rows_").rows
        return [*row][:-1]  # the count makes one row of any pattern

    cells = {}
    for name, value in zip(names, found_in(names, "1 = 1"), strict=True):
        if value is None:
            (value,) = found_in([name], f"{remote.column(name)} IS NOT NULL")
        is_date = isinstance(value, str) and holds_dates(remote, name)
        typing: Typing = Column(name, "date") if is_date else "apparent"
        cells[name] = typed_cells(name, pd.Series([value], dtype=object), typing)
    return cells


class Levels(NamedTuple):
    """The commonest values of a column, from the commonest down."""

    cells: Cells
    rows: Counts
    distinct: int  # in all
    singles: int  # the values that only one row has

    @property
    def are_all(self) -> bool:
        return len(self.rows) == self.distinct


def levels_of(rows: Selection, column: Column, most: int) -> Levels:
    sql, name, count = rows.literals, column.name, rows.remote.dialect.count
    if column.kind == "text":
        value, key = sql.name(name), applied(sql.dialect.exact_text, sql.name(name))
    else:
        value = key = as_number({name: column}, name, sql)
    keyed = f"SELECT {key} AS key_, {value} AS cell_ FROM {rows.sql([column])} rows_"
    grouped = (
        f"SELECT key_, MIN(cell_) AS value_, {count} AS count_ FROM ({keyed}) keyed_ "
        "WHERE cell_ IS NOT NULL GROUP BY key_"
    )
    ranked = (
        f"SELECT value_, count_, {count} OVER () AS distinct_, "
        "SUM(CASE WHEN count_ = 1 THEN 1 ELSE 0 END) OVER () AS singles_, "
        f"ROW_NUMBER() OVER (ORDER BY count_ DESC, key_) AS place_ FROM ({grouped}) grouped_"
    )
    found = rows.ask(f"SELECT * FROM ({ranked}) ranked_ WHERE place_ <= {most} ORDER BY place_")
    values, counts = [row[0] for row in found], np.array([row[1] for row in found], np.int64)
    if column.kind == "text":
        cells = typed_cells(name, pd.Series(values, dtype=object), column)
    else:
        cells = Cells(column.kind, np.array(values, np.float64))
    distinct, singles = map(int, tuple(found[0])[2:4]) if found else (0, 0)
    return Levels(cells, counts, distinct, singles)


def labels_in(remote: RemoteTable, name: str, example: Cells, most: int) -> Cells:
    """A target's distinct values, up to so many."""
    found = levels_of(Selection(remote), Column(name, example.kind), most).cells
    if not len(found.values):
        raise TreecompileError(f"The table ({remote.name}) has no values in {name!r}.")
    if found.kind == "text" and is_padded(remote, name, found.levels):
        return respelled(found, lambda text: text.rstrip(" "))
    return replace(found, integers=example.integers)


class Tiles(NamedTuple):
    """A column's numbers or dates in order, in groups of about equally many rows.

    A value with more rows is a tile by itself. So is every value, if there are few.
    """

    lows: Floats
    highs: Floats
    rows: Floats
    distinct: int

    @property
    def are_values(self) -> bool:
        return self.distinct <= MOST_VALUES


Spread = Levels | Tiles


def stand_ins(table: str, spreads: Mapping[str, Spread], columns: Mapping[str, Column]) -> Table:
    """Each column has real values, about as often as the table has them. The rows are not real."""
    cells = {}
    for name, spread in spreads.items():
        rows: Any = spread.rows
        if isinstance(spread, Levels):
            own = spread.cells
        else:
            ends = np.column_stack([spread.lows, spread.highs]).ravel()
            own, rows = Cells(columns[name].kind, ends), rows.repeat(2)
        picks = np.searchsorted(rows.cumsum(), np.linspace(0, rows.sum(), SAMPLE_ROWS))
        cells[name] = own.take(picks) if len(rows) else Cells.blank(own.kind, SAMPLE_ROWS)
    return Table(table, SAMPLE_ROWS, cells)


def tiles_of(
    rows: Selection, count: int, columns: Mapping[str, Column], names: Sequence[str]
) -> dict[str, Tiles]:
    """Of about `count` rows. Special codes are left out.

    A sample shows the quantiles. Where it shows few values, all the rows must say which there are.
    """
    found: dict[str, Tiles] = {}
    if names and count > 2 * SAMPLE_ROWS:
        dealt = rows.with_lottery(Lottery(_inputs(columns, names), 0))
        found = _tiles(dealt.with_lots(0, max(SAMPLE_ROWS / count, 1 / LOTS)), columns, names)
    if unsure := [name for name in names if name not in found or found[name].are_values]:
        found |= _tiles(rows, columns, unsure)
    return found


def _inputs(columns: Mapping[str, Column], names: Sequence[str]) -> list[Column]:
    return [*{c.name: c for name in names for c in alone(columns, name).inputs}.values()]


def _tiles(
    rows: Selection, columns: Mapping[str, Column], names: Sequence[str]
) -> dict[str, Tiles]:
    sql, count = rows.literals, rows.remote.dialect.count
    aliases = [f"v{place}_" for place in range(len(names))]
    values = [_without_codes(columns, name, rows) for name in names]
    selected = ", ".join(map("{} AS {}".format, values, aliases))
    source = f"(SELECT {selected} FROM {rows.sql(_inputs(columns, names))} rows_)"
    signless = f"value_ + {sql.double(0.0)}"  # some engines would group -0.0 apart
    grouped = (
        f"SELECT place_, {signless} AS number_, {count} AS count_ "
        f"FROM {stacked_in_places(source, aliases, [], sql)} stacked_ "
        f"WHERE value_ IS NOT NULL GROUP BY place_, {signless}"
    )
    own, in_order = "PARTITION BY place_", "PARTITION BY place_ ORDER BY number_"
    ranked = (
        f"SELECT place_, number_, count_, {count} OVER ({own}) AS distinct_, "
        f"SUM(count_) OVER ({own}) AS all_, "
        f"SUM(count_) OVER ({in_order} ROWS UNBOUNDED PRECEDING) AS reached_ "
        f"FROM ({grouped}) grouped_"
    )
    middle = f"(reached_ - count_ * {sql.double(0.5)}) * {MOST_VALUES} / all_"
    quantile = applied(idioms_of(sql).floor, middle)
    itself = sql.dialect.as_double.format("reached_")
    tile = f"CASE WHEN distinct_ <= {MOST_VALUES} THEN {itself} ELSE {quantile} END"
    tiled = f"SELECT place_, number_, count_, {tile} AS tile_ FROM ({ranked}) ranked_"
    found = rows.numbers(
        f"SELECT place_, MIN(number_), MAX(number_), SUM(count_), {count} "
        f"FROM ({tiled}) tiled_ GROUP BY place_, tile_"
    )
    found = found[np.argsort(found[:, 1])]
    tiles = {}
    for place, name in enumerate(names):
        _, lows, highs, counts, distinct = found[found[:, 0] == place].T
        tiles[name] = Tiles(lows, highs, counts, int(distinct.sum()))
    return tiles


def _without_codes(columns: Mapping[str, Column], name: str, rows: Selection) -> str:
    value = as_number(columns, name, rows.literals)
    if not (codes := ", ".join(map(rows.literals.double, columns[name].special))):
        return value
    return f"CASE WHEN {value} NOT IN ({codes}) THEN {value} END"

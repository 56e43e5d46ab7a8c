"""From a survey of a table's columns to the features that a tree may split, and their census."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.categories import respelled
from treecompile.data.table import Cells
from treecompile.errors import TreecompileError
from treecompile.ir.schema import Column, Target
from treecompile.learn.features import (
    FEWEST_IDS,
    EncodedFeature,
    as_feature,
    say_stray_codes,
    with_readings,
)
from treecompile.learn.options import Options
from treecompile.learn.outline import weights_name
from treecompile.remote.grow.bins import bins_of
from treecompile.remote.grow.census import Census
from treecompile.remote.grow.coding import Coding, of_levels, of_numbers
from treecompile.remote.selection import Selection
from treecompile.remote.survey import (
    MOST_VALUES,
    SAMPLE_ROWS,
    Levels,
    Spread,
    Tiles,
    levels_of,
    stand_ins,
    tiles_of,
)
from treecompile.remote.text import as_held, is_padded, refuse_numbers_as_text
from treecompile.remote.values import alone, as_number, target_value


class Study:
    """The labelled `rows` of a table. Their weights and the named columns are looked at once."""

    def __init__(
        self,
        rows: Selection,
        target: Target,
        options: Options,
        columns: Mapping[str, Column],
        names: Sequence[str],
    ) -> None:
        self.rows, self.target, self.options = rows, target, options
        self.columns = {name: as_held(column, rows.remote) for name, column in columns.items()}
        self.count, self.centre, self.weight = self._overview()
        coded = [name for name in names if self._is_coded(name)]
        spreads: dict[str, Spread] = {}
        if self.count:
            others = [name for name in names if name not in coded]
            spreads |= tiles_of(rows, self.count, self.columns, others)
            spreads |= {name: self._levels(name) for name in coded}
        self.spreads = {name: spreads[name] for name in names if name in spreads}
        self.table = stand_ins(rows.remote.name, self.spreads, self.columns)

    def _overview(self) -> tuple[int, float, str]:
        """The rows, the mean of a numeric target, and SQL for a row's weight."""
        rows, sql, name = self.rows, self.rows.literals, weights_name(self.options)
        if name and self.columns[name].kind != "number":
            raise TreecompileError("weights must name a column of numbers.")
        weight = as_number(self.columns, name, sql) if name else "1"
        y = "0" if self.target.classes else target_value(self.target, sql)
        read = [self.columns[name]] if name else []
        source = f"(SELECT {y} AS y_, {weight} AS w_ FROM {rows.sql(read)} rows_)"
        ((count, centre, lowest, highest, mean, blanks),) = rows.numbers(
            f"SELECT {sql.dialect.count}, AVG(y_), MIN(w_), MAX(w_), AVG(w_), "
            f"MAX(CASE WHEN w_ IS NULL THEN 1 ELSE 0 END) FROM {source} rows_"
        ).tolist()
        if not count:
            return 0, 0.0, ""
        if not abs(centre) < 1e100:
            raise TreecompileError(f"The target {self.target.name!r} reaches {centre}. Correct it.")
        if blanks or lowest < 0 or highest >= 1e30:
            wrong = "blank" if blanks else lowest if lowest < 0 else highest
            raise TreecompileError(f"A weight in {name!r} is {wrong}: use 0 or more.")
        if not highest:
            raise TreecompileError("No row is left to learn from: every weight is zero.")
        scaled = weight if mean >= 1 else f"{weight} / {sql.double(float(f'{mean:.12g}'))}"
        return int(count), float(f"{centre:.12g}"), scaled if name else ""

    def weighted(self, rows: Selection) -> Selection:
        """Those that have some weight."""
        name = weights_name(self.options)
        return rows.where(f"{self.weight} > 0", [self.columns[name]]) if name else rows

    def _is_coded(self, name: str) -> bool:
        is_stated = name in (*self.options.categorical, *self.options.ordinal)
        return is_stated or self.columns[name].kind in ("text", "boolean")

    def _levels(self, name: str) -> Levels:
        """Text is spelled as it is read. Of an ordinal column, a stray value must show too."""
        column, remote = self.columns[name], self.rows.remote
        most = max(MOST_VALUES, len(self.options.ordinal.get(name, ())) + 1)
        found = levels_of(self.rows, column, most)
        if column.kind != "text":
            return found
        if not column.reading.takes_text:
            refuse_numbers_as_text(name, found.cells.levels, remote.name, self.options)
        if not column.reading.trim and is_padded(remote, name, found.cells.levels):
            column = changed(column, reading=changed(column.reading, trim="end"))
            self.columns[name] = column
        read = column.reading.reader(map(str, column.levels))
        return found._replace(cells=respelled(found.cells, read))

    def numbers_rows(self, name: str) -> bool:
        """Whether a column is all-distinct text, or a run of consecutive whole numbers."""
        spread, column = self.spreads[name], self.columns[name]
        if spread.rows.sum() < FEWEST_IDS:
            return False
        if isinstance(spread, Levels):
            return column.kind == "text" and spread.distinct == self.count
        if (
            column.kind != "number"
            or spread.distinct < spread.rows.sum()
            or (spread.lows % 1).any()
        ):
            return False
        everything, sql = Selection(self.rows.remote), self.rows.literals
        value, source = as_number(self.columns, name, sql), everything.sql([column])
        ((count, span),) = everything.numbers(
            f"SELECT {sql.dialect.count}, MAX({value}) - MIN({value}) FROM {source} rows_"
        )
        return bool(span == count - 1)

    def tells_rows_apart(self, columns: Sequence[Column]) -> bool:
        """Whether one of them has so many values that hardly two rows can be equal."""
        spreads = [self.spreads[c.name] for c in columns if c.name not in self.options.exclude]
        numbers = [spread for spread in spreads if isinstance(spread, Tiles)]
        enough = 0.9 * min(self.count, SAMPLE_ROWS)  # and so few blanks
        return any(own.distinct > max(enough, 0.95 * own.rows.sum()) for own in numbers)

    def has_negatives(self, feature: EncodedFeature) -> bool:
        name, sql = feature.column.name, self.rows.literals
        value = as_number(self.columns, name, sql)
        codes = "".join(f" AND {value} <> {sql.double(code)}" for code in feature.column.special)
        return self.rows.where(f"{value} < 0{codes}", alone(self.columns, name).inputs).has_row()

    def features(self, names: Sequence[str]) -> list[EncodedFeature]:
        """Their values are only like those of the rows, until `census` replaces them."""
        readings = with_readings(self.table, names, np.empty(0), self.options.exact)[1]
        features = []
        for name in names:
            spread, reading = self.spreads[name], self.columns[name].reading
            if isinstance(spread, Tiles) and np.isinf([*spread.lows, *spread.highs]).any():
                raise TreecompileError(
                    f"Column {name!r} has an infinite value. Correct or clear it."
                )
            cells: Cells = spread.cells if isinstance(spread, Levels) else self.table.cells[name]
            reading = changed(reading, exact=reading.exact or readings[name].exact)
            feature = as_feature(name, cells, reading, self.options)
            features.append(replace(feature, column=changed(feature.column, blanks=None)))
        say_stray_codes(features)
        return features

    def census(self, features: Sequence[EncodedFeature]) -> Census:
        sql, first = self.rows.literals, 0
        columns = self.columns | {feature.column.name: feature.column for feature in features}
        codings: list[Coding] = []
        numbers: dict[str, str] = {}
        for feature in features:
            name, spread = feature.column.name, self.spreads[feature.column.name]
            if isinstance(spread, Levels):
                codings.append(of_levels(feature, spread.cells, not spread.are_all, first, sql))
            else:
                alias, bins = f"v{len(numbers)}_", bins_of(spread, feature.column.kind == "date")
                numbers[alias] = as_number(columns, name, sql)
                codings.append(of_numbers(feature, bins, alias, first, sql))
            first = int(codings[-1].cells[-1]) + 1
        used = {c.name for f in features for c in (f.column, *alone(columns, f.column.name).inputs)}
        columns = {name: column for name, column in columns.items() if name in used}
        return Census(self.target, columns, self.weight, numbers, codings)

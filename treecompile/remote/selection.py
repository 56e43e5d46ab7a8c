"""Some rows of a table in a database, which are the same in every query."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treecompile.emit.sql.dialect import applied
from treecompile.emit.sql.limits import within_limit
from treecompile.emit.sql.literals import Literals
from treecompile.ir.conditions import Condition
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts
from treecompile.ir.schema import Column, Target
from treecompile.remote.idioms import hashed, idioms_of
from treecompile.remote.table import RemoteTable
from treecompile.remote.values import as_number, prediction, target_value, testing

LOTS = 2**20
_BUCKETS = 2048
_FEW_COPIES = 1.15  # of a row, on average. Without any, the estimate is within 0.1 of 1.


@dataclass(frozen=True)
class Lottery:
    """Gives each row a `lot_` from 0 to LOTS - 1, by a hash of its values."""

    columns: Sequence[Column]
    seed: int
    numbers_copies: bool = False  # so that equal rows draw lots of their own. It costs a sort.

    def drawn(self, rows: str, others: Sequence[Column], sql: Literals) -> str:
        """The subquery `rows`, which also has the `others`, with each row's lot."""
        values = [_comparable(column, sql) for column in self.columns]
        if self.numbers_copies:
            order = [_comparable(column, sql) for column in others] or values[:1]
            window = f"PARTITION BY {', '.join(values)} ORDER BY {', '.join(order)}"
            rows = f"(SELECT rows_.*, ROW_NUMBER() OVER ({window}) AS copy_ FROM {rows} rows_)"
            values.append("copy_")
        lot = hashed([*values, str(self.seed % 2**31)], sql)
        return f"(SELECT rows_.*, {lot} AS lot_ FROM {rows} rows_)"


def _comparable(column: Column, sql: Literals) -> str:
    if column.kind == "text":
        return applied(sql.dialect.exact_text, sql.name(column.name))
    if column.kind == "number":
        return sql.name(column.name)
    return as_number({column.name: column}, column.name, sql)


@dataclass(frozen=True)
class Selection:
    remote: RemoteTable
    tests: tuple[str, ...] = ()  # SQL conditions, all of which a row meets
    columns: tuple[Column, ...] = ()  # that they need
    lottery: Lottery | None = None

    @property
    def literals(self) -> Literals:
        return self.remote.literals

    def where(self, test: str, columns: Iterable[Column] = ()) -> "Selection":
        return replace(self, tests=(*self.tests, test), columns=(*self.columns, *columns))

    def meeting(self, condition: Condition, columns: Mapping[str, Column]) -> "Selection":
        rules = testing(columns, [condition])
        return self.where(f"{prediction(rules, self.literals)} = 0", rules.inputs)

    def labelled(self, target: Target) -> "Selection":
        value = target_value(target, self.literals)
        test = f"{value} <> {len(target.classes)}" if target.classes else f"{value} IS NOT NULL"
        return self.where(test, [target.as_column()])

    def with_lottery(self, lottery: Lottery) -> "Selection":
        self.remote.database.driver.provide_hash()
        return replace(self, lottery=lottery)

    def with_lots(self, low: float, high: float) -> "Selection":
        """The rows whose lots lie between these shares of all lots."""
        return self.where(f"lot_ >= {round(low * LOTS)} AND lot_ < {round(high * LOTS)}")

    def dealt(self, columns: Sequence[Column], seed: int) -> "Selection":
        """With a fair lot for each row.

        Equal rows share a hash, and many of them would make any draw lopsided. The variance of
        the rows in a bucket of lots, over its mean, says how many copies a row has.
        """
        plain = self.with_lottery(Lottery(columns, seed))
        bucket = applied(idioms_of(self.literals).floor, f"lot_ / {LOTS // _BUCKETS}")
        sizes = plain.tally(bucket, [], _BUCKETS)
        has_copies = bool(sizes.var() > _FEW_COPIES * sizes.mean())
        return self.with_lottery(Lottery(columns, seed, has_copies))

    def sql(self, columns: Sequence[Column], extra: Sequence[str] = ()) -> str:
        """A subquery of the rows, in which these columns have the model's own names."""
        drawn_by = self.lottery.columns if self.lottery else ()
        rows = self.remote.renamed([*drawn_by, *self.columns, *columns], extra)
        if self.lottery:
            others = {column.name: column for column in (*self.columns, *columns)}
            for column in drawn_by:
                others.pop(column.name, None)
            rows = self.lottery.drawn(rows, [*others.values()], self.literals)
        if not self.tests:
            return rows
        return f"(SELECT * FROM {rows} rows_ WHERE {' AND '.join(self.tests)})"

    def tally(self, place: str, columns: Sequence[Column], size: int) -> Counts:
        """The rows for each value of `place`, which is SQL for an index."""
        rows = f"SELECT {place} AS place_ FROM {self.sql(columns)} rows_"
        count, counts = self.remote.dialect.count, np.zeros(size, np.int64)
        for at, own in self.ask(f"SELECT place_, {count} FROM ({rows}) placed_ GROUP BY place_"):
            counts[int(at)] = own
        return counts

    def has_row(self) -> bool:
        query = f"SELECT 1 AS one_ FROM {self.sql([])} rows_"
        return bool(self.ask(self.remote.dialect.first_rows.format(query=query, rows=1)))

    def ask(self, query: str) -> list[Any]:
        return self.remote.database.ask(within_limit(self.literals, query)).rows

    def numbers(self, query: str) -> Floats:
        """Rows x columns, with NaN for NULL."""
        return self.remote.database.numbers(within_limit(self.literals, query))

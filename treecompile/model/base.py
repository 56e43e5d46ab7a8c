"""What every part of `Model` builds on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from treecompile.ir.model import RuleSet
from treecompile.remote import in_database
from treecompile.rules import edits

if TYPE_CHECKING:
    from treecompile.data.table import Table
    from treecompile.score.scorer import Scorer


class ModelBase:
    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset = ruleset

    @cached_property
    def scorer(self) -> Scorer:
        from treecompile.score.scorer import scorer_for

        return scorer_for(self.ruleset)

    def read(self, data: Any, with_target: bool = False) -> Table:
        """The columns that the model tests. With the target, only the rows that have one."""
        from treecompile.rules.measure import read_for

        return read_for(self.ruleset, data, with_target)

    def _edited(
        self, edited: RuleSet, data: Any = None, db: Any = None, table: str | None = None
    ) -> Self:
        with rows_of(data, db, table) as rows:
            if rows is not None:
                from treecompile.rules.effects import with_effect

                edited = with_effect(self.ruleset, edited, rows)
        return type(self)(edits.without_stale_figures(self.ruleset, edited))


@contextmanager
def rows_of(data: Any, db: Any, table: str | None) -> Iterator[Any]:
    """What an edit takes for its data: that itself, if any, or else a table in a database."""
    if (db is None and table is None) or not in_database(data, db, table):
        yield data
        return
    from treecompile.data.database import open_database
    from treecompile.remote.editing import EngineTable
    from treecompile.remote.table import RemoteTable

    with open_database(db) as database:
        yield EngineTable(RemoteTable(database, table or ""))

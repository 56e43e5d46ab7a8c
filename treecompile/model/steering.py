"""Changing the tree by hand, with the data's help."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from treecompile.model.base import ModelBase, rows_of
from treecompile.remote import in_database

if TYPE_CHECKING:
    import pandas as pd

    from treecompile.learn.steer.lesson import LessonMaker


class Steering(ModelBase):
    """Each edit is recorded with its effect. New rules get new ids, and the others keep theirs.

    `data`, or the `table` in `db`, needs the target. If the model was trained on it, its holdout
    takes no part in any choice.

    No edit breaks a direction that holds, unless `keep_directions` is off.
    """

    def splits(
        self,
        rule_id: str,
        data: Any = None,
        *,
        db: Any = None,
        table: str | None = None,
        min_leaf: int | None = None,
        keep_directions: bool = True,
    ) -> pd.DataFrame:
        """Every split that a rule could take, as `tc.splits` lists those of the root."""
        from treecompile.learn.steer.splitting import OpenRule

        with _lessons(data, db, table) as lessons:
            rule = OpenRule(self.ruleset, rule_id, lessons, None, min_leaf, keep_directions)
            return rule.candidates()

    def split(
        self,
        rule_id: str,
        data: Any = None,
        column: str | None = None,
        at: Any = None,
        *,
        db: Any = None,
        table: str | None = None,
        min_leaf: int | None = None,
        keep_directions: bool = True,
        note: str = "",
    ) -> Self:
        """Make the best split of a rule, the best on `column`, or the one `at` a value.

        `at` is the highest number of the first side, the first date of the second, or a list of
        the first side's values, in which None is a blank.
        """
        from treecompile.learn.steer.splitting import OpenRule

        with _lessons(data, db, table) as lessons:
            rule = OpenRule(self.ruleset, rule_id, lessons, column, min_leaf, keep_directions)
            return self._edited(rule.split(at, note))

    def grow(
        self,
        rule_id: str,
        data: Any = None,
        *,
        db: Any = None,
        table: str | None = None,
        max_rules: int | None = None,
        min_leaf: int | None = None,
        keep_directions: bool = True,
        note: str = "",
    ) -> Self:
        """Put a tree in a rule's place, as large as cross-validation on its rows bears out."""
        from treecompile.learn.steer.splitting import OpenRule

        with _lessons(data, db, table) as lessons:
            rule = OpenRule(self.ruleset, rule_id, lessons, None, min_leaf, keep_directions)
            return self._edited(rule.grow(max_rules, note))

    def join(
        self,
        *rule_ids: str,
        data: Any = None,
        db: Any = None,
        table: str | None = None,
        keep_directions: bool = True,
        note: str = "",
    ) -> Self:
        """Make one rule of those that are sides of one split."""
        from treecompile.learn.steer.joining import join

        has_rows = any(given is not None for given in (data, db, table))
        with _lessons(data, db, table) if has_rows else nullcontext() as lessons:
            return self._edited(join(self.ruleset, rule_ids, lessons, keep_directions, note))


@contextmanager
def _lessons(data: Any, db: Any, table: str | None) -> Iterator[LessonMaker]:
    if in_database(data, db, table):
        from treecompile.remote.grow.steering import EngineLesson

        with rows_of(data, db, table) as rows:
            yield partial(EngineLesson, rows)
    else:
        from treecompile.learn.steer.lesson import MemoryLesson

        yield partial(MemoryLesson, data)

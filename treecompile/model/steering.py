"""Changing the tree by hand, with the data's help."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from treecompile.model.base import ModelBase

if TYPE_CHECKING:
    import pandas as pd


class Steering(ModelBase):
    """Each edit is recorded with its effect. New rules get new ids, and the others keep theirs.

    `data` needs the target. If it is the table that the model was trained on, its holdout takes
    no part in any choice. No edit breaks a direction that holds, unless `keep_directions` is off.
    """

    def splits(
        self, rule_id: str, data: Any, *, min_leaf: int | None = None, keep_directions: bool = True
    ) -> pd.DataFrame:
        """Every split that a rule could take, as `tc.splits` lists those of the root."""
        from treecompile.learn.steer.splitting import OpenRule

        return OpenRule(
            self.ruleset, rule_id, _lessons(data), None, min_leaf, keep_directions
        ).candidates()

    def split(
        self,
        rule_id: str,
        data: Any,
        column: str | None = None,
        at: Any = None,
        *,
        min_leaf: int | None = None,
        keep_directions: bool = True,
        note: str = "",
    ) -> Self:
        """Make the best split of a rule, the best on `column`, or the one `at` a value.

        `at` is the highest number of the first side, the first date of the second, or a list of
        the first side's values, in which None is a blank.
        """
        from treecompile.learn.steer.splitting import OpenRule

        rule = OpenRule(self.ruleset, rule_id, _lessons(data), column, min_leaf, keep_directions)
        return self._edited(rule.split(at, note), None)

    def grow(
        self,
        rule_id: str,
        data: Any,
        *,
        max_rules: int | None = None,
        min_leaf: int | None = None,
        keep_directions: bool = True,
        note: str = "",
    ) -> Self:
        """Put a tree in a rule's place, as large as cross-validation on its rows bears out."""
        from treecompile.learn.steer.splitting import OpenRule

        rule = OpenRule(self.ruleset, rule_id, _lessons(data), None, min_leaf, keep_directions)
        return self._edited(rule.grow(max_rules, note), None)

    def join(
        self, *rule_ids: str, data: Any = None, keep_directions: bool = True, note: str = ""
    ) -> Self:
        """Make one rule of those that are sides of one split."""
        from treecompile.learn.steer.joining import join

        return self._edited(
            join(
                self.ruleset,
                rule_ids,
                None if data is None else _lessons(data),
                keep_directions,
                note,
            ),
            None,
        )


def _lessons(data: Any) -> Any:
    from functools import partial

    from treecompile.learn.steer.lesson import MemoryLesson

    return partial(MemoryLesson, data)

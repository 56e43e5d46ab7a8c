"""The edits that a person makes to a model's outcomes, cut-offs, readings and words."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from treecompile.ir.schema import Label
from treecompile.keywords import Way, given, with_spelling_help
from treecompile.model.base import ModelBase, rows_of
from treecompile.rules import edits
from treecompile.rules.bands import decide
from treecompile.rules.labels import described
from treecompile.rules.renaming import rename

ByColumn = Mapping[str, str]


class Editing(ModelBase):
    """Each edit is recorded with its `note` and, given `data`, with its effect on those rows.

    In place of `data`, each takes a `db` and a `table`, whose rows are counted there.
    An outcome that looks like a known one, mistyped, is refused unless `new_decision` is set.
    """

    def decide(
        self,
        bands: Mapping[Any, float],
        otherwise: Label,
        event: Label | None = None,
        *,
        data: Any = None,
        db: Any = None,
        table: str | None = None,
        note: str = "",
        new_decision: bool = False,
        outcomes: Mapping[str, Label | None] | None = None,
    ) -> Self:
        """Give each outcome to the rows whose probability of the event is at least its bound.

        Outcomes that were set by hand stay. `outcomes` gives such a rule another or, with None,
        hands it back to the bands.
        """
        edited = decide(self.ruleset, bands, otherwise, event, note, new_decision, outcomes or {})
        return self._edited(edited, data, db, table)

    def move_cutoff(
        self,
        column: str,
        old: Any,
        new: Any,
        *,
        data: Any = None,
        db: Any = None,
        table: str | None = None,
        note: str = "",
    ) -> Self:
        """Move a split's threshold in every rule that has it."""
        return self._edited(
            edits.move_cutoff(self.ruleset, column, old, new, note), data, db, table
        )

    def set_outcome(
        self,
        rule_id: str,
        then: Label,
        reason: str | None = None,
        *,
        data: Any = None,
        db: Any = None,
        table: str | None = None,
        note: str = "",
        new_decision: bool = False,
    ) -> Self:
        edited = edits.set_outcome(self.ruleset, rule_id, then, reason, note, new_decision)
        return self._edited(edited, data, db, table)

    def override(
        self,
        condition: str,
        then: Label,
        reason: str = "",
        *,
        data: Any = None,
        db: Any = None,
        table: str | None = None,
        note: str = "",
        new_decision: bool = False,
    ) -> Self:
        """Put a rule, typed as a SQL condition, before all others."""
        from treecompile.importers.sql.cases import read_condition

        boxes, columns = read_condition(condition, self.ruleset)
        widened = replace(self.ruleset, columns=columns)
        return self._edited(
            edits.override(widened, boxes, then, reason, note, new_decision), data, db, table
        )

    def set_reading(
        self,
        column: str,
        *,
        trim: bool = False,
        ignore_case: bool = False,
        blanks: Sequence[str] = (),
        exact: bool = False,
        data: Any = None,
        db: Any = None,
        table: str | None = None,
        note: str = "",
    ) -> Self:
        """Add to how every output reads a column. `docs/tables.md` says what each option means."""
        from treecompile.rules.readings import set_reading

        texts = [blanks] if isinstance(blanks, str) else list(blanks)
        edited = set_reading(self.ruleset, column, trim, ignore_case, texts, exact, note)
        return self._edited(edited, data, db, table)

    def refresh(
        self,
        data: Any = None,
        target: str | None = None,
        note: str = "",
        event: Label | None = None,
        name: str | None = None,
        *,
        db: Any = None,
        table: str | None = None,
    ) -> Self:
        """Keep the rules, and have the code carry the figures of other rows, added as a sample."""
        from treecompile.rules.refresh import refreshed

        with rows_of(data, db, table) as rows:
            return self._edited(refreshed(self.ruleset, rows, target, note, event, name))

    def rename(self, columns: Mapping[str, str], *, note: str = "") -> Self:
        """Have every output read these columns by other names, such as a warehouse's."""
        return type(self)(rename(self.ruleset, columns, note))

    @with_spelling_help
    def describe(
        self,
        *,
        title: str | None = None,
        version: str | None = None,
        owner: str | None = None,
        date: str | datetime.date | None = None,
        event: Label | None = None,
        labels: ByColumn | None = None,
        units: ByColumn | None = None,
        values: Mapping[str, Mapping[Any, str]] | None = None,
        directions: Mapping[str, Way] | None = None,
        reasons: ByColumn | None = None,
        reason_codes: ByColumn | None = None,
        blank_reasons: ByColumn | None = None,
        blank_reason_codes: ByColumn | None = None,
    ) -> Self:
        """Set the words that readers see. `docs/documents.md` explains them."""
        return type(self)(described(self.ruleset, given(locals())))

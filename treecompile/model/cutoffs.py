"""Seeing what each cut-off would give, and choosing one by a share or by gains."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from treecompile.files import PathLike
from treecompile.ir.schema import Label
from treecompile.model.base import ModelBase, rows_of

if TYPE_CHECKING:
    import pandas as pd

GainTable = Mapping[Any, Mapping[Any, float]]  # by decision, and then by class


class Cutoffs(ModelBase):
    """With neither `data` nor `db`, these use the figures that the model carries."""

    def tradeoff(
        self,
        data: Any = None,
        *,
        db: Any = None,
        table: str | None = None,
        gains: GainTable | None = None,
        amount: str | None = None,
        event: Label | None = None,
        chart: PathLike | None = None,
        lang: str = "en",
    ) -> pd.DataFrame:
        """A row for each cut-off, from the highest down. `chart` is an SVG or PNG file to draw."""
        import pandas as pd

        from treecompile.rules.tabulating import tradeoff
        from treecompile.rules.tradeoff import columns_of

        with rows_of(data, db, table) as rows:
            cutoffs = tradeoff(self.scorer, rows, gains, amount, event)
        if chart is not None:
            from treecompile.document.cutoff_picture import write_chart
            from treecompile.document.wording import Wording

            write_chart(Wording(self.ruleset, lang), cutoffs, chart)
        frame = pd.DataFrame(columns_of(cutoffs))
        frame.attrs["event"] = next(
            c for c in self.ruleset.target.classes if str(c) == cutoffs.event
        )
        return frame

    def decide_by_share(
        self,
        shares: Mapping[Any, float | str],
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
        """Give each decision to at most its share of the rows. The first takes the riskiest."""
        from treecompile.rules.choosing import Deciding, by_share

        with rows_of(data, db, table) as rows:
            request = Deciding(rows, event, note, new_decision, outcomes or {})
            return self._edited(*by_share(self.scorer, shares, otherwise, request))

    def decide_by_gain(
        self,
        gains: GainTable,
        *,
        data: Any = None,
        db: Any = None,
        table: str | None = None,
        amount: str | None = None,
        event: Label | None = None,
        note: str = "",
        new_decision: bool = False,
        outcomes: Mapping[str, Label | None] | None = None,
    ) -> Self:
        """Give each rule the decision that gains most. The column `amount` multiplies the gains."""
        from treecompile.rules.choosing import Deciding, by_gain

        with rows_of(data, db, table) as rows:
            request = Deciding(rows, event, note, new_decision, outcomes or {})
            return self._edited(*by_gain(self.scorer, gains, amount, request))

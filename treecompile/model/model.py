"""Scoring and judging a model. A method imports the heavy libraries that it needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError
from treecompile.files import PathLike
from treecompile.ir.schema import Label
from treecompile.keywords import (
    Algorithm,
    Binning,
    Branching,
    Columns,
    Criterion,
    Prune,
    Task,
    Way,
    given,
    with_spelling_help,
)
from treecompile.model.cutoffs import Cutoffs
from treecompile.model.editing import Editing
from treecompile.model.steering import Steering
from treecompile.model.writing import Writing
from treecompile.remote import in_database
from treecompile.rules.findings import Finding, findings

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike, NDArray

    from treecompile.monitor.drift import Drift
    from treecompile.rules.evaluation import Evaluation
    from treecompile.verify.verifier import Verification


class Model(Editing, Steering, Cutoffs, Writing):
    """An immutable set of rules. Wherever it takes `data`, that is a DataFrame or a path."""

    def __repr__(self) -> str:
        name, body = self.ruleset.target.name, self.ruleset.body
        return f"<treecompile.Model for {name!r}: {body}, {self.fingerprint}>"

    def _repr_html_(self) -> str:
        from treecompile.document.pages import to_notebook

        return to_notebook(self.ruleset)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.ruleset,)

    @property
    def classes(self) -> list[Label]:
        """The labels, in the order of `predict_proba`. A regression model has none."""
        return list(self.ruleset.target.classes)

    @property
    def fingerprint(self) -> str:
        """A digest of the model's behaviour, which every output carries."""
        return self.ruleset.fingerprint

    def predict(self, data: Any) -> NDArray[Any]:
        return self.scorer.predict(self.read(data))

    def predict_proba(self, data: Any) -> NDArray[Any]:
        return self.scorer.probabilities(self.read(data))

    def rule_ids(self, data: Any) -> NDArray[Any]:
        return self.scorer.ids.take(self.scorer.rule_indices(self.read(data)))

    def explain(self, data: Any) -> pd.DataFrame:
        """For each row: its outcome and reasons, the strongest first, and any rule and figures."""
        from treecompile.review.explain import explain

        return explain(self.scorer, self.read(data))

    def contributions(self, data: Any, of_class: Label | None = None) -> pd.DataFrame:
        """An ensemble's raw score for each row, as a part for each column and one named "base".

        Of two classes it is the second's score. Of more it is the event's or, with no event, that
        of each row's own class.
        """
        from treecompile.review.contributions import contributions

        return contributions(self.scorer, self.read(data), of_class)

    def rules(self, merge: bool = False) -> pd.DataFrame:
        """Each rule with its conditions and figures or, merged, a shorter list of them."""
        from treecompile.rules.evaluation import rule_frame
        from treecompile.rules.table import merged_records, records

        return rule_frame((merged_records if merge else records)(self.ruleset))

    def importances(self) -> pd.Series[float]:
        """How much each column matters, the most important first. They sum to 1.

        For a tree it is the fall in Gini impurity or squared error at the column's splits. For an
        ensemble it is how far those splits move a row's score.
        """
        import pandas as pd

        from treecompile.rules.importance import importances

        return pd.Series(importances(self.ruleset), name="importance", dtype=float)

    def evaluate(
        self, data: Any = None, db: Any = None, table: str | None = None, by: str | None = None
    ) -> Evaluation:
        """Measure the model, each rule and each group of `by`. A database's rows stay there."""
        if in_database(data, db, table):
            from treecompile.remote.groups import evaluate_there_by
            from treecompile.remote.measure import evaluate_there

            if by is None:
                return evaluate_there(self.ruleset, db, table or "")
            return evaluate_there_by(self.ruleset, db, table or "", by)
        from treecompile.rules.evaluation import evaluate, evaluate_by

        if by is None:
            return evaluate(self.scorer, self.read(data, with_target=True))
        return evaluate_by(self.scorer, data, by)

    def verify(
        self,
        data: Any = None,
        db: Any = None,
        table: str | None = None,
        dialect: str | None = None,
        folder: PathLike | None = None,
        function: str | None = None,
        extension: PathLike | None = None,
    ) -> Verification:
        """Run the generated code on boundary rows and `data`, and compare it with the model.

        The code is generated afresh, in every form, or else it is the files in `folder`.
        `db` is a URL, a SQLAlchemy engine or a session. Fresh SQL is then run there too, and on
        rows of `table`, or else the `function` that is there, or SQLite's built `extension`.
        The SQL of a `dialect` with no engine at hand is read back.
        """
        from treecompile.verify.job import verify

        if (table or function or extension) and db is None:
            raise TreecompileError("A function or a table needs the database that it is in.")
        result = verify(self.scorer, data, None if folder is None else Path(folder), dialect)
        if db is not None:
            from treecompile.remote.verify import verify_there

            result.checks.extend(verify_there(self.scorer, db, table, function, extension))
        return result

    def check(self, data: Any = None, min_rows: int = 30) -> list[Finding]:
        """Gaps, loopholes and weak rules. Labelled `data` is judged beside the holdout."""
        if data is None:
            return findings(self.ruleset, min_rows)
        from treecompile.review.check import findings_on
        from treecompile.rules.measure import read_all

        return findings_on(self.scorer, read_all(data, self.ruleset), min_rows)

    def monitor(self, data: Any = None, db: Any = None, table: str | None = None) -> Drift:
        """Compare new rows with the figures that the model holds."""
        if in_database(data, db, table):
            from treecompile.remote.monitor import monitor_there

            return monitor_there(self.ruleset, db, table or "")
        from treecompile.monitor.job import monitor
        from treecompile.rules.measure import read_all

        return monitor(self.scorer, read_all(data, self.ruleset))

    def validate(
        self,
        data: Any = None,
        name: str | None = None,
        db: Any = None,
        table: str | None = None,
        target: str | None = None,
    ) -> Model:
        """Add a named sample of labelled rows that the model was not built on.

        `target` names the column of real outcomes, for a model that was imported without it.
        """
        from treecompile.rules.samples import new_sample, with_sample

        goal = changed(self.ruleset.target, name=target or self.ruleset.target.name)
        named = Model(replace(self.ruleset, target=goal))
        if in_database(data, db, table):
            from treecompile.remote.samples import new_sample_there

            evidence = new_sample_there(named.ruleset, db, table or "")
        else:
            evidence = new_sample(named.scorer, named.read(data, with_target=True))
        return Model(with_sample(named.ruleset, evidence, name))

    def with_groups(
        self, data: Any = None, *, by: str, db: Any = None, table: str | None = None
    ) -> Model:
        """Keep what `evaluate` finds for the groups of a column, for the document."""
        from treecompile.rules.samples import with_grouping

        grouping = self.evaluate(data, db, table, by).grouping
        assert grouping is not None
        return Model(with_grouping(self.ruleset, grouping))

    def drop_sample(self, name: str, note: str = "") -> Model:
        """Take out a sample that was added by mistake. That is recorded as a change."""
        from treecompile.rules.samples import without_sample

        return Model(without_sample(self.ruleset, name, note))

    @with_spelling_help
    def distill(
        self,
        data: Any,
        *,
        algorithm: Algorithm = "cart",
        criterion: Criterion | None = None,
        branching: Branching | None = None,
        prune: Prune | None = None,
        task: Task | None = None,
        max_rules: int | None = 16,
        max_depth: int | None = None,
        min_leaf: int | None = None,
        min_split: int = 2,
        min_gain: float = 0,
        min_cv: float = 0,
        bins: int | None = None,
        binning: Binning | None = None,
        rebin: bool = False,
        exclude: Columns = (),
        categorical: Columns = (),
        exact: Columns = (),
        ordinal: Mapping[str, Sequence[Any]] | None = None,
        special: Mapping[str, Sequence[float]] | None = None,
        derive: Mapping[str, str] | None = None,
        weights: str | ArrayLike | None = None,
        directions: Mapping[str, Way] | None = None,
        event: Label | None = None,
        holdout: float = 0.25,
        cross_validate: bool = False,
        seed: int = 0,
    ) -> Model:
        """A small tree that imitates this model on `data`. It takes the options of `train`."""
        options = given(locals(), "data")
        from treecompile.learn.distill import distill

        return Model(distill(self.scorer, data, options))

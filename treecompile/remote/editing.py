"""What edits need to know of a table's rows, from counts that are made in its database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treecompile.data.table import Cells
from treecompile.emit.sql.literals import Literals
from treecompile.errors import TreecompileError, log
from treecompile.ir.bodies import Policy
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts, RuleSet
from treecompile.ir.schema import Column, Label, find_column, has_column
from treecompile.learn.outline import MAX_CLASSES
from treecompile.remote.figures import measured_there
from treecompile.remote.measure import by_class
from treecompile.remote.samples import counted, samples_there
from treecompile.remote.selection import Selection
from treecompile.remote.survey import examples, labels_in
from treecompile.remote.table import RemoteTable
from treecompile.remote.types import check_types
from treecompile.remote.values import (
    as_number,
    giving,
    leaf_index,
    outcome_number,
    prediction,
    target_value,
)
from treecompile.rules.in_place import Effect, TableInPlace
from treecompile.rules.ladder import check_amounts
from treecompile.rules.samples import same_samples


@dataclass(frozen=True)
class EngineTable(TableInPlace):
    remote: RemoteTable
    amount: Column | None = None

    @property
    def name(self) -> str:
        return self.remote.name

    @property
    def rows(self) -> int:
        return self.remote.row_count()

    def effect(self, old: RuleSet, new: RuleSet, rules: Sequence[str]) -> Effect:
        log.info("Measuring the edit in %s", self.name)
        rows, sql, read = Selection(self.remote), self.remote.literals, [*old.inputs, *new.inputs]
        check_types(self.remote, read)
        places = ", ".join(str(at) for at, r in enumerate(new.body.deciding_rules) if r.id in rules)
        is_reached = f"{leaf_index(new, 0, sql)} IN ({places})" if places else "1 = 0"
        before, after = _comparable_outcomes(old, new, sql)
        outcomes = (
            f"SELECT {before} AS old_, {after} AS new_, CASE WHEN {is_reached} THEN 1 ELSE 0 END "
            f"AS reached_ FROM {rows.sql(read)} rows_ {sql.dialect.fence}"
        )
        flags = (
            "SELECT reached_, CASE WHEN old_ = new_ THEN 0 ELSE 1 END AS changed_ "
            f"FROM ({outcomes}) outcomes_"
        )
        reached, changed, count = rows.numbers(
            f"SELECT reached_, changed_, {sql.dialect.count} FROM ({flags}) flags_ "
            "GROUP BY reached_, changed_"
        ).T
        return Effect(int(count.sum()), int(reached @ count), int(changed @ count))

    def measured(self, model: RuleSet, before: RuleSet, name: str | None) -> RuleSet:
        model.policy("Measuring again in a database")
        return measured_there(model, samples_there(before, self.remote, name))

    def known(self, model: RuleSet) -> list[str]:
        return same_samples(model, counted(model, self.remote)[1])

    def labels(self, name: str) -> Cells:
        return labels_in(self.remote, name, examples(self.remote, [name])[name], MAX_CLASSES + 1)

    def with_amount(self, model: RuleSet, name: str) -> tuple["EngineTable", str]:
        name = find_column(name, self.remote.names)
        known = model.columns.get(name)
        column = known if known and known.kind == "number" else Column(name, "number")
        check_types(self.remote, [column])
        rows, sql = Selection(self.remote), self.remote.literals
        source = (
            f"SELECT {as_number({name: column}, name, sql)} AS x_ FROM {rows.sql([column])} rows_"
        )
        ((lowest, highest, blanks),) = rows.numbers(
            "SELECT MIN(x_), MAX(x_), SUM(CASE WHEN x_ IS NULL THEN 1 ELSE 0 END) "
            f"FROM ({source}) rows_"
        ).tolist()
        check_amounts(name, lowest, highest, int(np.nan_to_num(blanks)))
        return replace(self, amount=column), name

    def tally(self, model: RuleSet) -> tuple[Counts, Counts, Floats]:
        model.policy("Choosing a cut-off in a database")
        rows, sql, target = Selection(self.remote), self.remote.literals, model.target
        classes, read = len(target.classes), [*model.inputs]
        label, amount = str(classes), "1"
        if has_column(target.name, self.remote.names):
            label = target_value(target, sql)
            read.append(target.as_column())
        check_types(self.remote, read)
        if column := self.amount:
            amount = f"COALESCE({as_number({column.name: column}, column.name, sql)}, 0)"
            read.append(column)
        source = (
            f"SELECT {leaf_index(model, 0, sql)} AS rule_, {label} AS label_, "
            f"{sql.dialect.as_double.format(amount)} AS amount_ FROM {rows.sql(read)} rows_"
        )
        found = rows.numbers(
            f"SELECT rule_, label_, {sql.dialect.count}, SUM(amount_) FROM ({source}) rows_ "
            "GROUP BY rule_, label_"
        )
        if not len(found):
            raise TreecompileError(f"The table ({self.name}) has no rows.")
        known, sums = found[found[:, 1] != classes], np.zeros((model.rule_count, classes))
        counts = by_class(target, self.name, known[:, :3], model.rule_count).totals()
        sums[tuple(known[:, :2].astype(int).T)] = known[:, 3]
        covered = np.bincount(found[:, 0].astype(int), found[:, 2], model.rule_count)
        return covered.astype(np.int64), counts, sums


def _comparable_outcomes(old: RuleSet, new: RuleSet, sql: Literals) -> list[str]:
    """SQL for a number from each model. The two are equal just where the outcomes are."""
    numbers: dict[Label | None, int] = {}
    values = []
    for model in (old, new):
        if isinstance(model.body, Policy):
            results = [numbers.setdefault(rule.then, len(numbers)) for rule in model.rules]
            values.append(
                prediction(giving(model.columns, model.body.listed, model.body.tree, results), sql)
            )
        elif model.target.classes:
            results = [numbers.setdefault(outcome, len(numbers)) for outcome in model.outcomes]
            values.append(outcome_number(model, results, sql))
        else:
            values.append(prediction(model, sql))
    return values

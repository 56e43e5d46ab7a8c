"""Verifying, measuring and training where the data lives. Measuring moves no row out of there."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace as changed

from treecompile.audit.engines import ROW, Outputs
from treecompile.audit.probes import probe_table
from treecompile.audit.remote import RemoteTable, as_frame, fetched_cells, inline_rows, select
from treecompile.audit.verify import Check, Code, all_outputs, run_checks
from treecompile.data.database import Database, QueryError, open_database
from treecompile.data.frames import FrameSource
from treecompile.data.table import Table
from treecompile.emit.dialects import find_dialect
from treecompile.emit.layout import Test
from treecompile.emit.sql import Writer
from treecompile.emit.sql_literals import Literals
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.model import Evidence, Policy, RuleSet
from treecompile.ir.schema import Label, Target, find_column
from treecompile.ir.spelling import one_of
from treecompile.learn.options import Options
from treecompile.learn.train import train
from treecompile.rules import evaluation
from treecompile.score.scorer import Scorer

SAMPLE_ROWS = 200_000
CHECKED_ROWS = 100_000
_INLINE_CELLS = 40_000  # boundary rows x columns, in all
_BATCH_BYTES = 150_000
_OTHER_LABEL = -1


def verify_there(scorer: Scorer, db: Any, table: str | None) -> list[Check]:
    with open_database(db) as database:
        remote = RemoteTable(database, table) if table else None
        checks = [_on_boundary_rows(scorer, database)]
        return (
            [*checks, _on_real_rows(scorer, remote)]
            if remote and checks[0].error is None
            else checks
        )


def _on_boundary_rows(scorer: Scorer, database: Database) -> Check:
    model, literals = scorer.model, Literals(find_dialect(database.engine))
    outputs, probes = all_outputs(model), _writable(probe_table(model), literals)
    probes = probes.take(slice(None, None, probes.rows * len(probes.cells) // _INLINE_CELLS + 1))
    query = select(model, database, f"({ROW})", [ROW], outputs)
    room = min(_BATCH_BYTES, literals.dialect.most_bytes - len(query.encode()))
    size = max(1, room * probes.rows // (2 * len(inline_rows(probes, literals, ROW).encode())))

    def run(batch: Table) -> Outputs:
        answer = database.ask(query.replace(f"({ROW})", inline_rows(batch, literals, ROW)))
        return dict(
            zip(
                answer.names,
                zip(*sorted(answer.rows, key=lambda row: row[0]), strict=True),
                strict=True,
            )
        )

    check = Check(f"{database.engine} (boundary rows)")
    run_checks(scorer, probes, [Code(check.name, run, outputs)], [check], size)
    return check


def _writable(probes: Table, literals: Literals) -> Table:
    """Without the values that this engine cannot hold."""
    dialect, kept = literals.dialect, np.ones(probes.rows, bool)
    for cells in probes.cells.values():
        if cells.kind == "number":
            size = np.abs(cells.values)
            kept &= ~(
                ((size > 0) & (size < dialect.double_range[0])) | (size > dialect.double_range[1])
            )
        elif cells.kind == "text" and dialect.empty_is_null:
            kept &= cells.codes([""]) < 0
    return probes.take(kept)


def _on_real_rows(scorer: Scorer, remote: RemoteTable) -> Check:
    """Drivers hand a float32 over as its short decimal, so numbers also come as doubles."""
    model, outputs = scorer.model, all_outputs(scorer.model)
    numbers = [column.name for column in model.inputs if column.kind == "number"]
    doubles = {name: f"double_{place}_" for place, name in enumerate(numbers)}
    as_double, quoted = remote.dialect.as_double.format, remote.literals.name
    casts = [
        f"{as_double('source_.' + remote.column(name))} AS {quoted(alias)}"
        for name, alias in doubles.items()
    ]
    source = remote.renamed(model.inputs, casts, CHECKED_ROWS)
    keep = [*(column.name for column in model.inputs), *doubles.values()]
    check = Check(f"{remote.database.engine} ({remote.name})")
    try:
        frame = as_frame(remote.database.ask(select(model, remote.database, source, keep, outputs)))
    except QueryError as error:
        return replace(check, error=str(error))
    for name, alias in doubles.items():
        frame[name] = frame[name].mask(frame[name].map(type) == float, frame[alias])  # noqa: E721
    cells = {column.name: fetched_cells(column, frame[column.name]) for column in model.inputs}
    code = Code(check.name, lambda _: {name: frame[name] for name in frame.columns}, outputs)
    run_checks(scorer, Table(remote.name, len(frame), cells), [code], [check], CHECKED_ROWS)
    return check


def evaluate_there(model: RuleSet, db: Any, table: str) -> evaluation.Evaluation:
    with open_database(db) as database:
        return measure_there(model, RemoteTable(database, table))[1]


def measure_there(
    model: RuleSet, remote: RemoteTable
) -> tuple[Evidence | None, evaluation.Evaluation]:
    """One grouped query, which returns only counts and sums."""
    log.info("Measuring the rules in %s", remote.name)
    target, is_policy = model.target.as_column(), isinstance(model.body, Policy)
    writer = Writer(
        replace(model, columns={**model.columns, target.name: target}), remote.dialect.name
    )
    source, dialect = remote.renamed([*model.inputs, target]), remote.dialect

    def grouped(columns: dict[str, str], keys: str, sums: list[str], condition: str) -> list[Any]:
        columns = {"group_": group_expression(model, dialect.name), **columns}
        selected = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
        rows = f"SELECT {selected} FROM {source} rows_ {'' if is_policy else dialect.fence}"
        figures = ", ".join([keys, dialect.count, *(f"SUM({each})" for each in sums)])
        query = f"SELECT {figures} FROM ({rows}) scored_ WHERE {condition} GROUP BY {keys}"
        if not (found := remote.database.ask(writer.fitted(query)).rows):
            raise TreecompileError(f"The table ({remote.name}) has no values in {target.name!r}.")
        return [*map(tuple, found)]

    def holds(labels: list[Label], missing: bool = False) -> str:
        return writer.terms.predicate([[Test(one_of(target, labels, missing))]])

    if classes := model.target.classes:
        arms = " ".join(f"WHEN {holds([label])} THEN {at}" for at, label in enumerate(classes))
        label = f"CASE {arms} WHEN {holds([], True)} THEN NULL ELSE {_OTHER_LABEL} END"
        found = grouped({"label_": label}, "group_, label_", [], "label_ IS NOT NULL")
        return _of_classes(model, remote.name, np.array(found, np.int64))
    y = dialect.without_nan.replace("{}", dialect.as_double.format(writer.terms.name(target.name)))
    columns = {"y_": y, "p_": writer.columns(["prediction"])["prediction"]}
    sums = ["y_ - p_", "(y_ - p_) * (y_ - p_)", "ABS(y_ - p_)", "y_", "y_ * y_"]
    return _of_numbers(
        model, remote.name, np.array(grouped(columns, "group_", sums, "y_ IS NOT NULL"), float)
    )


def group_expression(model: RuleSet, dialect: str) -> str:
    """The index of a row's rule or, for an ensemble, of its outcome."""
    body = model.body
    if isinstance(body, Policy):
        rules = tuple(changed(rule, then=index) for index, rule in enumerate(body.rules))
        model = replace(model, body=replace(body, rules=rules))
    elif model.target.classes:
        old, numbers = model.target, tuple(range(len(model.outcomes)))
        model = replace(
            model, target=changed(old, decisions=numbers) if old.bounds else Target("", numbers)
        )
    else:
        return "0"
    return Writer(model, dialect).columns(["prediction"])["prediction"]


def _of_classes(
    model: RuleSet, name: str, found: Any
) -> tuple[Evidence | None, evaluation.Evaluation]:
    group, label, count = found.T
    if strangers := count[label == _OTHER_LABEL].sum():
        raise TreecompileError(
            f"In {strangers:,} rows of {name}, {model.target.name!r} has a label that the rules "
            f"do not know. They know {some(model.target.classes)}."
        )
    is_policy = isinstance(model.body, Policy)
    counts = np.zeros(
        (model.rule_count if is_policy else len(model.outcomes), len(model.target.classes)),
        np.int64,
    )
    counts[group, label] = count
    if not is_policy:
        return None, evaluation.of_classes(model, None, np.arange(len(counts)), counts, None)
    evidence = Evidence(name, int(counts.sum()), counts.sum(1), counts)
    return evidence, evaluation.of_rules(model, evidence)


def _of_numbers(
    model: RuleSet, name: str, found: Any
) -> tuple[Evidence | None, evaluation.Evaluation]:
    group, count, errors, squares, distance, total, raw_squares = found.T
    rows, evidence = int(count.sum()), None
    spread = raw_squares.sum() - total.sum() ** 2 / rows
    if isinstance(model.body, Policy):  # sums from each rule's own outcome lose fewer digits
        rules, shift = group.astype(int), errors / count
        covered, moments = (
            np.zeros(model.rule_count, np.int64),
            np.full((model.rule_count, 2), np.nan),
        )
        mean = np.array([rule.then for rule in model.rules], float)[rules] + shift
        variance = np.maximum(squares / count - shift**2, 0)
        covered[rules], moments[rules] = count, np.column_stack([mean, np.sqrt(variance)])
        evidence = Evidence(name, rows, covered, moments=moments)
        spread = count @ (variance + (mean - count @ mean / rows) ** 2)
    sums = float(squares.sum()), float(distance.sum()), float(spread)
    return evidence, evaluation.of_numbers(model, evidence, rows, *sums)


def train_there(
    db: Any, table: str, target: str, sample: int | None, options: Mapping[str, Any]
) -> RuleSet:
    settings, wanted = Options.checked(options), sample or SAMPLE_ROWS
    with open_database(db) as database:
        remote = RemoteTable(database, table)
        excluded = {find_column(name, remote.names) for name in settings.exclude}
        columns = ", ".join(
            remote.literals.name(name) for name in remote.names if name not in excluded
        )
        labelled = f"FROM {remote.sql} WHERE {remote.column(target)} IS NOT NULL"
        rows = int(database.ask(f"SELECT {remote.dialect.count} {labelled}").rows[0][0])
        if rows > wanted:
            chance = remote.dialect.random.format(seed=settings.seed % 2**31)
            labelled += f" AND {chance} < {remote.literals.double(wanted / rows)}"
        log.info("Drawing a sample of %s", table)
        frame = as_frame(database.ask(f"SELECT {columns} {labelled}"))
        if rows > wanted:
            log.warning("Learning from %s of %s rows.", f"{len(frame):,}", f"{rows:,}")
        # An engine returns rows in any order, and the folds follow the order.
        order = np.argsort(
            pd.util.hash_pandas_object(frame.astype(str), index=False), kind="stable"
        )
        model = train(FrameSource(frame.iloc[order], table), target, {**options, "exclude": ()})[0]
        evidence = measure_there(model, remote)[0]
    assert evidence is not None
    return replace(model, evidence={**model.evidence, "development": evidence})

"""Running the SQL, or a function, in a user's own engine, on boundary rows and on their table."""

import json
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treecompile.data.database import Database, QueryError, open_database
from treecompile.data.frames import typed_cells
from treecompile.data.table import Cells, Table
from treecompile.emit.functions.calls import REGISTERED
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.forms import logic_in, to_sql
from treecompile.emit.sql.limits import fitted
from treecompile.emit.sql.literals import Literals
from treecompile.emit.sql.printer import SqlPrinter
from treecompile.emit.sql.query import Select, plan
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError
from treecompile.files import PathLike
from treecompile.ir.bodies import Ensemble
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column
from treecompile.lower.lower import column_names, lower
from treecompile.remote.functions import FunctionCalls, with_extension
from treecompile.remote.register import registered_briefly
from treecompile.remote.table import RemoteTable, as_frame
from treecompile.remote.types import check_types
from treecompile.score.probes import probe_table
from treecompile.score.scorer import Scorer
from treecompile.verify.checks import Check, Code, Outputs, Rows, run_checks
from treecompile.verify.engines import ROW
from treecompile.verify.expected import oracle, ranked_in_sql

_CHECKED_ROWS = 100_000
_INLINE_CELLS = 40_000  # boundary rows x columns, in all
_BATCH_BYTES = 150_000
_ROWS = f"({ROW})"  # stands for a batch of rows


class _CheckedQuery(NamedTuple):
    """A query to check. Its columns are read by position, as engines and drivers respell names."""

    words: str  # that tell it from the others
    outputs: Sequence[str]
    select: Callable[[str, list[str]], str]  # from a subquery, and its columns that are kept


def verify_there(
    scorer: Scorer,
    db: Any,
    table: str | None,
    function: str | None = None,
    extension: PathLike | None = None,
) -> list[Check]:
    """Fresh SQL or, if one is named, a function. An extension's is named after its file."""
    with ExitStack() as stack:
        database = stack.enter_context(open_database(db))
        if extension:
            database = stack.enter_context(with_extension(database, Path(extension)))
            function = function or Path(extension).stem
        remote = RemoteTable(database, table) if table else None
        if function:
            trials = [_of_function(scorer.model, database, function, f", the function {function}")]
        else:
            trials = _of_sql(scorer.model, Literals(find_dialect(database.engine)))
        checks = [] if function else _of_fresh_function(scorer, database)
        on_boundary = _on_boundary_rows(scorer, database, trials)
        if remote and all(check.error is None for check in on_boundary):
            return [*checks, *on_boundary, _on_real_rows(scorer, remote, trials[-1])]
        return checks + on_boundary


def _of_sql(model: RuleSet, literals: Literals) -> list[_CheckedQuery]:
    """Each query that takes its own way through the SQL writer. The other forms wrap one."""
    alone, trials = ["prediction"], []
    with suppress(TreecompileError):  # it may be past a limit that a SELECT is within
        expression = to_sql(model, literals.dialect.name).rstrip()
        start = f"SELECT {literals.name(ROW)}, {expression} AS {literals.name(alone[0])} FROM"
        trials.append(
            _CheckedQuery(", as an expression", alone, lambda rows, _: f"{start} {rows} rows_")
        )
    if isinstance(model.body, Ensemble) and model.target.classes:
        select = partial(_select, model, literals, alone)
        trials.append(_CheckedQuery(", the prediction alone", alone, select))
    if reasons := ranked_in_sql(model):
        with suppress(TreecompileError):  # so may these, which take a longer query
            to_sql(model, literals.dialect.name, "rows_", outputs=reasons)
            select = partial(_select, model, literals, reasons)
            trials.append(_CheckedQuery(", with its reasons", reasons, select))
    return [
        *trials,
        _CheckedQuery("", model.outputs, partial(_select, model, literals, model.outputs)),
    ]


def _of_function(model: RuleSet, database: Database, name: str, words: str) -> _CheckedQuery:
    calls = FunctionCalls(model, database, name)
    return _CheckedQuery(words, calls.outputs, calls.select)


def _of_fresh_function(scorer: Scorer, database: Database) -> list[Check]:
    """What `register` would define for an ensemble."""
    if database.engine not in REGISTERED or not isinstance(scorer.model.body, Ensemble):
        return []
    with ExitStack() as stack:
        try:
            name = stack.enter_context(registered_briefly(scorer, database.session))
        except TreecompileError as error:
            remark = f"was not run. {str(error).rstrip('.')}"
            return [Check(f"A function in {database.engine}", is_run=False, remark=remark)]
        trial = _of_function(scorer.model, database, name, ", as a registered function")
        return _on_boundary_rows(scorer, database, [trial])


def _on_boundary_rows(
    scorer: Scorer, database: Database, trials: list[_CheckedQuery]
) -> list[Check]:
    literals = Literals(find_dialect(database.engine))
    probes = _writable(probe_table(scorer.model), literals)
    probes = probes.take(slice(None, None, probes.rows * len(probes.cells) // _INLINE_CELLS + 1))
    rows_bytes = len(_inline_rows(probes, literals).encode())

    def check(trial: _CheckedQuery) -> Check:
        query, name = trial.select(_ROWS, [ROW]), f"{database.engine} (boundary rows{trial.words})"
        names = [ROW, *column_names(scorer.model, trial.outputs)]

        def run(batch: Table) -> Outputs:
            answer = database.ask(query.replace(_ROWS, _inline_rows(batch, literals)))
            columns = zip(*sorted(answer.rows, key=lambda row: row[0]), strict=True)
            return dict(zip(names, columns, strict=True))

        room = literals.dialect.most_bytes - len(query.encode())
        if not literals.dialect.packed_rows:  # an engine plans each literal
            room = min(room, _BATCH_BYTES)
        code = Code(Check(name), "SQL", run, trial.outputs)
        batch_size = max(1, room * probes.rows // (2 * rows_bytes))
        run_checks(Rows.of(probes), [code], oracle(scorer, trial.outputs), batch_size)
        return code.check

    return [*map(check, trials)]


def _writable(probes: Table, literals: Literals) -> Table:
    """Without the values that this engine cannot hold."""
    dialect, kept = literals.dialect, np.ones(probes.rows, bool)
    least, most = dialect.double_range
    for cells in probes.cells.values():
        if cells.kind == "number":
            size = np.abs(cells.values)
            kept &= ~(((size > 0) & (size < least)) | (size > most))
        elif cells.kind == "text" and dialect.empty_is_null:
            kept &= cells.codes([""]) < 0
    return probes.take(kept)


def _on_real_rows(scorer: Scorer, remote: RemoteTable, trial: _CheckedQuery) -> Check:
    """Drivers hand a float32 over as its short decimal, so numbers also come as doubles."""
    model, outputs = scorer.model, trial.outputs
    check_types(remote, model.inputs)
    numbers = [c.name for c in model.inputs if c.kind == "number" and not c.reading.is_parsed]
    doubles = {name: f"double_{place}_" for place, name in enumerate(numbers)}
    as_double, quoted = remote.dialect.as_double.format, remote.literals.name
    casts = [
        f"{as_double('source_.' + remote.column(name))} AS {quoted(alias)}"
        for name, alias in doubles.items()
    ]
    source = remote.renamed(model.inputs, casts, _CHECKED_ROWS)
    keep = [*(column.name for column in model.inputs), *doubles.values()]
    check = Check(f"{remote.database.engine} ({remote.name}{trial.words})")
    try:
        answer = remote.database.ask(trial.select(source, keep))
    except QueryError as error:
        return replace(check, error=str(error))
    frame = as_frame(answer._replace(names=[*keep, *column_names(model, outputs)]))
    for name, alias in doubles.items():
        frame[name] = frame[name].mask(frame[name].map(type) == float, frame[alias])  # noqa: E721
    cells = {column.name: _fetched_cells(column, frame[column.name]) for column in model.inputs}
    code = Code(check, "SQL", lambda _: {name: frame[name] for name in frame.columns}, outputs)
    table = Table(remote.name, len(frame), cells)
    run_checks(Rows.of(table), [code], oracle(scorer, outputs), _CHECKED_ROWS)
    return check


def _select(
    model: RuleSet, sql: Literals, outputs: Sequence[str], source: str, keep: list[str]
) -> str:
    query = plan(lower(model, outputs, logic_in(model, sql)), sql, Select(source, keep))
    return fitted(query, Templates(None), SqlPrinter.statement)


def _inline_rows(table: Table, literals: Literals) -> str:
    """A subquery of literal rows, with their number first. No table needs to be created."""
    dialect, types = literals.dialect, literals.dialect.types
    if dialect.packed_rows:
        return _packed_rows(table, literals)

    def spelled(cells: Cells) -> list[str]:
        null = dialect.typed_null.format(getattr(types, cells.kind))
        has_nan = dialect.nan != "absent" and cells.kind == "number"
        blanks = cycle([null, f"CAST('NaN' AS {types.number})"] if has_nan else [null])
        return [next(blanks) if value is None else literal(value) for value in cells.objects()]

    def literal(value: Any) -> str:
        is_date = isinstance(value, datetime)
        return literals.moment(value.isoformat(" ")) if is_date else literals.value(value)

    names = [literals.name(name) for name in (ROW, *table.cells)]
    rows = zip(map(str, range(table.rows)), *map(spelled, table.cells.values()), strict=True)
    whole, one, between = dialect.rows
    listed = between.join(one.format(", ".join(row)) for row in rows)
    nulls = ", ".join(f"NULL AS {name}" for name in names)
    renaming = ", ".join(f"c{place} AS {name}" for place, name in enumerate(names, 1))
    return whole.format(rows=listed, names=", ".join(names), nulls=nulls, renaming=renaming)


def _packed_rows(table: Table, literals: Literals) -> str:
    def texts(cells: Cells) -> list[str | None]:
        blanks = cycle([None, "NaN"] if cells.kind == "number" else [None])
        return [next(blanks) if value is None else str(value) for value in cells.objects()]

    kinds = {ROW: "integer"} | {name: cells.kind for name, cells in table.cells.items()}
    casts = ", ".join(
        f"CAST(cells_[{place}] AS {getattr(literals.dialect.types, kind)}) AS {literals.name(name)}"
        for place, (name, kind) in enumerate(kinds.items(), 1)
    )
    rows = zip(map(str, range(table.rows)), *map(texts, table.cells.values()), strict=True)
    packed = b64encode(json.dumps([*rows], separators=(",", ":")).encode()).decode()
    return literals.dialect.packed_rows.format(casts=casts, rows=packed)


def _fetched_cells(column: Column, values: "pd.Series[Any]") -> Cells:
    """The values as the engine compares them with our literals."""
    if column.kind == "date":  # by the clock of the session's zone
        values = values.map(
            lambda at: at.replace(tzinfo=None) if getattr(at, "tzinfo", None) else at
        )
    # DuckDB loads yes and no as booleans, and still matches them with that text.
    words = {str(level).lower()[:1] in "yt": level for level in column.levels}
    is_yes_or_no = column.kind == "text" and len(words) == 2
    if is_yes_or_no and isinstance(next(iter(values.dropna()), ""), bool):
        values = values.map(words)
    return typed_cells(column.name, values, column)

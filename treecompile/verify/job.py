"""The job of `verify`: which code is run, and where."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from treecompile.data.sources import TableSource, open_table
from treecompile.emit.code.python import to_python
from treecompile.emit.sql.dialects import find_dialect
from treecompile.ir.bodies import Policy
from treecompile.rules.measure import read_for
from treecompile.score.scorer import Scorer
from treecompile.verify.checks import Check
from treecompile.verify.engines import EMBEDDED, embedded_engines
from treecompile.verify.loaded import on_the_file
from treecompile.verify.read_back import fresh_read_back
from treecompile.verify.shipped import check_folder
from treecompile.verify.statements import TABLE, Statement
from treecompile.verify.verifier import Verification, Verifier


def verify(scorer: Scorer, data: Any, folder: Path | None, dialect: str | None) -> Verification:
    """The files in `folder` or, with none, code that is generated afresh in every form."""
    model, dialect = scorer.model, dialect and find_dialect(dialect).name
    with ExitStack() as stack:
        source = None
        if data is not None:
            source = stack.enter_context(open_table(data, list(model.columns)))
        table = read_for(model, source) if source else None
        verifier = Verifier(scorer, table, stack.enter_context(embedded_engines()))
        if folder:
            return verifier.result(check_folder(verifier, folder, source, dialect))
        checks = _check_fresh(verifier, source)
        if dialect and dialect not in EMBEDDED:
            checks.append(fresh_read_back(model, dialect, verifier.program))
        return verifier.result(checks)


def _check_fresh(verifier: Verifier, source: TableSource | None) -> list[Check]:
    model = verifier.model
    python = to_python(model, batch=True, program=verifier.program)
    code = [verifier.python(python), *verifier.every_output()]
    checks = verifier.run(code, verifier.other_paths())
    if source is None or not all(check.ok for check in checks):
        return checks
    output = "rule_id" if isinstance(model.body, Policy) else "prediction"
    sql = Statement("duckdb", "select", (output,), TABLE).written(verifier.program)
    return checks + on_the_file(verifier, source, ("Python", python), ("SQL", sql))

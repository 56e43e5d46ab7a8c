"""The job of `verify`: which code is run, and where."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from treecompile.data.sources import TableSource, open_table
from treecompile.emit.code.python import to_python
from treecompile.emit.sql.dialects import find_dialect
from treecompile.rules.measure import read_for
from treecompile.score.scorer import Scorer
from treecompile.verify.checks import Check
from treecompile.verify.engines import EMBEDDED
from treecompile.verify.loaded import on_the_file
from treecompile.verify.python import python_code
from treecompile.verify.read_back import fresh_read_back
from treecompile.verify.shipped import check_folder
from treecompile.verify.sql import every_output, fresh_select, other_paths, sql_code
from treecompile.verify.verifier import Verification, Verifier, verifying


def verify(scorer: Scorer, data: Any, folder: Path | None, dialect: str | None) -> Verification:
    """The files in `folder` or, with none, code that is generated afresh in every form."""
    model, dialect = scorer.model, find_dialect(dialect).name if dialect else None
    with ExitStack() as stack:
        source = None
        if data is not None:
            source = stack.enter_context(open_table(data, model.supplied))
        table = read_for(model, source) if source else None
        verifier = stack.enter_context(verifying(scorer, table, dialect))
        if folder:
            return verifier.result(check_folder(verifier, folder, source))
        checks = _check_fresh(verifier, source)
        if dialect and dialect not in EMBEDDED:
            checks.append(fresh_read_back(model, dialect, verifier.program))
        return verifier.result(checks)


def _check_fresh(verifier: Verifier, source: TableSource | None) -> list[Check]:
    source_code = partial(to_python, verifier.model, batch=True, program=verifier.program)
    python = python_code(verifier, "Python", source_code)
    checks = verifier.run([python, *every_output(verifier)], list(other_paths(verifier)))
    if source and all(check.ok for check in checks):
        select = fresh_select(verifier, "duckdb", verifier.model.body.main_outputs[-1:])
        checks += on_the_file(verifier, source, [python, sql_code(verifier, "SQL", select)])
    return checks

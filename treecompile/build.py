"""The main job: every output of a model, run and compared before any is written."""

from dataclasses import dataclass, replace
from pathlib import Path

from treecompile.data.sources import TableSource
from treecompile.data.table import Table
from treecompile.document.pages import to_html
from treecompile.emit.code.python import to_python
from treecompile.emit.sql.dialect import Dialect
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.forms import write
from treecompile.errors import log
from treecompile.files import PathLike
from treecompile.generated import sealed
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet
from treecompile.ir.save import dumps
from treecompile.score.scorer import scorer_for
from treecompile.verify.engines import EMBEDDED
from treecompile.verify.loaded import on_the_file
from treecompile.verify.python import python_code
from treecompile.verify.read_back import proved
from treecompile.verify.sql import every_output, sql_code
from treecompile.verify.statements import Statement
from treecompile.verify.verifier import Verification, verifying


@dataclass(frozen=True)
class Build:
    files: dict[Path, str]
    verification: Verification


def build(
    model: RuleSet,
    data: Table | None,
    source: TableSource | None,
    folder: Path,
    dialect: str,
    table: str,
    lang: str = "en",
    fold_names: bool = False,
    templates: PathLike | None = None,
) -> Build:
    """`data` is what was read from `source`."""
    engine, outputs = find_dialect(dialect), model.body.main_outputs
    keep = _kept(source, outputs, engine)
    request = Statement(engine.name, "select", outputs, table, keep, fold_names=fold_names)
    is_run = engine.name in EMBEDDED
    with verifying(scorer_for(model), data) as verifier:
        python = to_python(model, templates=templates, program=verifier.program)
        sql = replace(request, text=write(model, request, verifier.program, templates))
        code = [python_code(verifier, "rules.py", lambda: python)]
        if is_run:
            code.append(sql_code(verifier, "rules.sql", sql))
        checks = verifier.run([*code, *every_output(verifier)])
        ran = [(check.name, check.rows) for check in checks]
        if all(check.ok for check in checks):
            checks += on_the_file(verifier, source, code)
    if not is_run and isinstance(model.body, Policy):
        checks.append(proved(model, sql, "rules.sql"))
    elif not is_run:
        log.warning("rules.sql was only parsed. To run it in its engine, use verify --db.")
    page = to_html(model, lang, templates, verified=ran)
    files = {
        "rules.json": dumps(model),
        "rules.py": python,
        "rules.sql": sql.text,
        "policy.html": sealed(page, ".html", model.fingerprint),
    }
    return Build({folder / name: text for name, text in files.items()}, verifier.result(checks))


def _kept(
    source: TableSource | None, outputs: tuple[str, ...], dialect: Dialect
) -> tuple[str, ...]:
    """Every column, but for those of an earlier scoring, which the outputs replace."""
    names = source.names if source and not dialect.all_others else []
    others = tuple(name for name in names if name.lower() not in outputs)
    return others if len(others) < len(names) else ("*",)

"""The main job: every output of a model, run and compared before any is written."""

from dataclasses import dataclass
from pathlib import Path

from treecompile.data.sources import TableSource
from treecompile.data.table import Table
from treecompile.document.pages import to_html
from treecompile.emit.code.python import to_python
from treecompile.emit.sql.dialect import Dialect
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.forms import to_sql
from treecompile.errors import log
from treecompile.files import PathLike
from treecompile.generated import sealed
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet
from treecompile.ir.save import dumps
from treecompile.score.scorer import scorer_for
from treecompile.verify.engines import EMBEDDED, embedded_engines
from treecompile.verify.loaded import on_the_file
from treecompile.verify.read_back import proved
from treecompile.verify.statements import Statement
from treecompile.verify.verifier import Verification, Verifier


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
    engine, is_policy = find_dialect(dialect), isinstance(model.body, Policy)
    outputs = ("prediction", "rule_id") if is_policy else ("prediction",)
    keep = _kept(source, outputs, engine)
    python = to_python(model, templates=templates)
    text = to_sql(model, dialect, table, keep, outputs, fold_names=fold_names, templates=templates)
    sql = Statement(engine.name, "select", outputs, table, keep, fold_names=fold_names, text=text)
    is_run = engine.name in EMBEDDED
    with embedded_engines() as engines:
        verifier = Verifier(scorer_for(model), data, engines)
        code = [verifier.python(python, "rules.py")]
        if is_run:
            code.append(verifier.sql(sql, "rules.sql"))
        checks = verifier.run([*code, *verifier.every_output()])
        ran = [(check.name, check.rows) for check in checks]
        if all(check.ok for check in checks):
            shipped = ("rules.sql", sql) if is_run else None
            checks += on_the_file(verifier, source, ("rules.py", python), shipped)
    if not is_run and is_policy:
        checks.append(proved(model, sql, "rules.sql"))
    elif not is_run:
        log.warning("rules.sql was only parsed. To run it in its engine, use verify --db.")
    page = to_html(model, lang, templates, verified=ran)
    files = {
        "rules.json": dumps(model),
        "rules.py": python,
        "rules.sql": text,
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

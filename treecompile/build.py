"""The main job: every output of a model, run and compared before any is written."""

from dataclasses import dataclass, replace
from pathlib import Path

from treecompile.audit.engines import EMBEDDED
from treecompile.audit.read_back import read_back
from treecompile.audit.verify import Verification, fresh_sql, python_code, sql_code, verify
from treecompile.data.table import Table
from treecompile.document.pages import to_html
from treecompile.emit.dialects import find_dialect
from treecompile.emit.python import to_python
from treecompile.emit.sql_forms import to_sql
from treecompile.errors import log
from treecompile.files import PathLike
from treecompile.ir.model import Policy, RuleSet
from treecompile.ir.save import dumps
from treecompile.score.scorer import Scorer


@dataclass(frozen=True)
class Build:
    files: dict[Path, str]
    verification: Verification


def build(
    model: RuleSet,
    data: Table | None,
    folder: Path,
    dialect: str,
    table: str,
    lang: str = "en",
    fold_names: bool = False,
    templates: PathLike | None = None,
) -> Build:
    dialect = find_dialect(dialect).name
    outputs = ["prediction", "rule_id"] if isinstance(model.body, Policy) else ["prediction"]
    python = to_python(model, templates=templates)
    sql = to_sql(model, dialect, table, ["*"], outputs, fold_names=fold_names, templates=templates)
    code = [python_code(model, python, "rules.py")]
    if dialect in EMBEDDED:
        code.append(sql_code(sql, dialect, table, outputs, "rules.sql"))
    if data:
        data = data.read({column.name: column for column in model.inputs})
    verification = verify(Scorer(model), data, [*code, *fresh_sql(model)])
    if dialect not in EMBEDDED and isinstance(model.body, Policy):
        verification.checks.append(replace(read_back(model, dialect, sql), name="rules.sql"))
    elif dialect not in EMBEDDED:
        log.warning("rules.sql was only parsed. To run it in its engine, use verify --db.")
    ran = [(check.name, check.rows) for check in verification.checks if check.is_run]
    files = {
        "rules.json": dumps(model),
        "rules.py": python,
        "rules.sql": sql,
        "policy.html": to_html(model, lang, templates, verified=ran),
    }
    return Build({folder / name: text for name, text in files.items()}, verification)

"""The main job: every output of a model, run and compared before any is written."""

from dataclasses import dataclass
from pathlib import Path

from treecompile.audit.engines import EMBEDDED
from treecompile.audit.verify import Verification, fresh_sql, python_code, sql_code, verify
from treecompile.data.table import Table
from treecompile.emit.dialects import find_dialect
from treecompile.emit.document import to_html
from treecompile.emit.python import to_python
from treecompile.emit.sql_forms import to_sql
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
    fold_names: bool = False,
    templates: PathLike | None = None,
) -> Build:
    dialect = find_dialect(dialect).name
    outputs = ["prediction", "rule_id"] if isinstance(model.body, Policy) else ["prediction"]
    python = to_python(model, templates)
    sql = to_sql(model, dialect, table, ["*"], outputs, fold_names=fold_names, templates=templates)
    code = [python_code(model, python, "rules.py")]
    if dialect in EMBEDDED:
        code.append(sql_code(sql, dialect, table, outputs, "rules.sql"))
    if data:
        data = data.read({column.name: column for column in model.inputs})
    verification = verify(Scorer(model), data, [*code, *fresh_sql(model)])
    files = {
        "rules.json": dumps(model),
        "rules.py": python,
        "rules.sql": sql,
        "policy.html": to_html(model, templates),
    }
    return Build({folder / name: text for name, text in files.items()}, verification)

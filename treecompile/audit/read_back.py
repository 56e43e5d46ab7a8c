"""Checking SQL with no engine: read the text back, and prove its logic equal to the model's."""

from dataclasses import replace

from msgspec.structs import replace as changed

from treecompile.audit.diff import counterexample
from treecompile.audit.verify import Check
from treecompile.emit.sql_forms import to_sql
from treecompile.errors import TreecompileError
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import shown_row
from treecompile.readback.cases import read_case


def read_back(model: RuleSet, dialect: str, text: str | None = None) -> Check:
    """This says nothing of NaN or of collation in the engine itself."""
    policy, check = model.policy("Reading SQL back"), Check(f"{dialect} SQL", is_run=False)
    text = text or to_sql(model, dialect, "cases", outputs=["prediction", "rule_id"])
    by_id = replace(policy, rules=tuple(changed(rule, then=rule.id) for rule in policy.rules))
    try:
        for output, expected in (("prediction", policy), ("rule_id", by_id)):
            found, columns, _ = read_case(text, dialect, model.columns, output)
            row = counterexample(replace(model, body=expected), replace(model, body=found), columns)
            if row is not None:
                return replace(check, error=f"its {output} differs for {shown_row(row, columns)}")
    except TreecompileError as error:
        return replace(check, error=str(error))
    return check

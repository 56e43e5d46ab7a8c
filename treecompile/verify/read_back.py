"""Checking SQL with no engine: read the text back, and prove its logic equal to the model's."""

from dataclasses import replace

from msgspec.structs import replace as changed

from treecompile.emit.sql.dialect import applied
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.forms import logic_in, write
from treecompile.emit.sql.literals import Literals
from treecompile.emit.sql.operands import operands_of
from treecompile.errors import TreecompileError
from treecompile.importers.sql.cases import read_case
from treecompile.importers.sql.formulas import InexactFormula
from treecompile.ir.bodies import Rule
from treecompile.ir.model import RuleSet
from treecompile.ir.reading import EXACT
from treecompile.ir.schema import shown_row
from treecompile.lower.program import Program
from treecompile.review.diff import counterexample
from treecompile.rules.reason_words import REASON_OUTPUTS
from treecompile.rules.table import output_values
from treecompile.rules.variants import keyed_variants
from treecompile.score.derived_probes import sources_of
from treecompile.verify.checks import Check
from treecompile.verify.statements import TABLE, Statement, is_among

_NOT_RUN = "was read back, not run"


def fresh_read_back(model: RuleSet, dialect: str, program: Program | None = None) -> Check:
    model.policy("Reading SQL back")
    statement = Statement(dialect, "select", ("prediction", "rule_id"), TABLE)
    text = write(model, statement, program, is_parsed=False)
    return proved(model, replace(statement, text=text), f"{dialect} SQL")


def proved(model: RuleSet, statement: Statement, name: str) -> Check:
    """As `read_back`, where SQL that cannot be read is a finding too."""
    try:
        return replace(read_back(model, statement), name=name)
    except TreecompileError as error:
        return replace(_failed(str(error).rstrip(".")), name=name)


def read_back(model: RuleSet, statement: Statement) -> Check:
    """This says nothing of NaN or of collation in the engine itself."""
    model.policy("Reading SQL back")
    sql = Literals(find_dialect(statement.dialect), statement.fold_names)
    on_keys = logic_in(model, sql)
    text = _on_plain_columns(statement.text, on_keys, sql)
    used = [c for c in on_keys.columns.values() if not c.formula or c.name in on_keys.formulas]
    plain = {column.name: changed(column, reading=EXACT) for column in used}
    for output, values in output_values(model, model.outputs).items():
        if not is_among(output, statement.outputs):
            continue
        logic = on_keys.estimator if output.startswith("probability") else on_keys
        if output in REASON_OUTPUTS:
            logic = keyed_variants(model, on_keys)
        policy = logic.policy("Reading SQL back")
        rules = tuple(Rule(rule.id, then) for rule, then in zip(policy.rules, values, strict=True))
        try:
            body, columns = read_case(text, statement.dialect, plain, sql.output(output).lower())
        except InexactFormula as error:
            return _failed(str(error).rstrip("."))
        expected = replace(logic, columns=columns, body=replace(policy, rules=rules))
        found = replace(expected, body=body)
        if strange := [columns[name].formula for name in found.formulas if name not in plain]:
            return _failed(f"it works out {strange[0]}, which is no formula of the rules")
        if (row := counterexample(expected, found, columns)) is not None:
            return _failed(f"its {output} differs for {shown_row(row, columns)}")
    return Check("", is_run=False, remark=f"{_NOT_RUN}: its logic is the same")


def _failed(error: str) -> Check:
    return Check("", error=error, is_run=False, remark=_NOT_RUN)


def _on_plain_columns(text: str, logic: RuleSet, sql: Literals) -> str:
    """The SQL that reads a column becomes its name, and any other use of it another column."""
    sources = sources_of(logic)
    for name, operand in operands_of(logic, sql).items():
        if not operand.is_stored and not operand.is_formula:
            bare, unread = sql.name(name), sql.name(f"{name[:20]} unread")
            read = applied(sql.dialect.as_double, bare) if name in sources else bare
            text = read.join(part.replace(bare, unread) for part in text.split(operand.sql))
    return text

"""Checking the files in a folder, as they are on disk, against the model."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import jinja2
import sqlglot

from treecompile.data.sources import TableSource
from treecompile.emit.code.python import to_python
from treecompile.emit.listing import to_csv, to_paths
from treecompile.errors import TreecompileError
from treecompile.files import explained, read_bytes
from treecompile.generated import fingerprint_in, is_as_sealed, is_rule_table, is_rules_file
from treecompile.ir.bodies import Policy
from treecompile.ir.load import load
from treecompile.ir.model import RuleSet
from treecompile.verify.altered import rows_from_constants
from treecompile.verify.checks import Check, Code, expected_outputs, look_further
from treecompile.verify.engines import EMBEDDED
from treecompile.verify.loaded import on_the_file
from treecompile.verify.read_back import read_back
from treecompile.verify.statements import Statement, statement_in
from treecompile.verify.verifier import Verifier

BUILT = ("rules.py", "rules.sql")  # these are run even if they have lost their fingerprint
_TABLES = {".csv": to_csv, ".json": to_paths}


def generated_files(folder: Path) -> dict[Path, str | None]:
    """Each, with the fingerprint that it carries."""
    with explained("read", folder):
        paths = sorted(path for path in folder.iterdir() if path.is_file())
    found = {path: fingerprint_in(path) for path in paths}
    return {
        path: fingerprint
        for path, fingerprint in found.items()
        if fingerprint or path.name in BUILT or (path.suffix == ".csv" and is_rule_table(path))
    }


def stale_files(model: RuleSet, rules: Path) -> list[Check]:
    """The files beside a rules file that carry another fingerprint."""
    found, expected = generated_files(rules.parent), {None, model.fingerprint}
    if rules.name != "rules.json" and not expected.issuperset(found.values()):
        expected |= {*map(_own_fingerprint, rules.parent.glob("*.json"))}  # of its other models
    return [_stale(path, found[path], model) for path in found if found[path] not in expected]


def _own_fingerprint(path: Path) -> str | None:
    with suppress(TreecompileError):
        return load(path).fingerprint if path.is_file() and is_rules_file(path) else None
    return None


def _stale(path: Path, fingerprint: str | None, model: RuleSet) -> Check:
    error = f"it has the fingerprint {fingerprint}, and the rules have {model.fingerprint}"
    return Check(path.name, error=error, is_run=False, remark="is out of date")


def check_folder(
    verifier: Verifier, folder: Path, source: TableSource | None, dialect: str | None
) -> list[Check]:
    files = _Files(verifier, dialect)
    found = generated_files(folder)
    if not found:
        raise TreecompileError(f"{folder} holds no generated file. To make them, run build.")
    for path, fingerprint in found.items():
        if fingerprint in (None, verifier.model.fingerprint):
            files.add(path)
        else:
            files.checks.append(_stale(path, fingerprint, verifier.model))
    return files.run(source)


class _Files:
    def __init__(self, verifier: Verifier, dialect: str | None) -> None:
        self.verifier, self.model, self.dialect = verifier, verifier.model, dialect
        self.checks: list[Check] = []
        self.code: list[tuple[Code, str, str]] = []  # with its text, and the text to expect
        self.python: tuple[str, str] | None = None
        self.sql: tuple[str, Statement] | None = None

    def add(self, path: Path) -> None:
        suffix = path.suffix.lower()
        if suffix not in (".py", ".sql", *_TABLES):
            self.checks.append(_of_document(path, self.model))
            return
        text = read_bytes(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")
        if suffix in _TABLES:
            is_current = text == _TABLES[suffix](self.model).replace("\r\n", "\n")
            self.checks.append(_compared(path.name, is_current, "is the rule table as it stands"))
        elif suffix == ".py":
            fresh = to_python(self.model, batch="def predict_batch" in text)
            self.code.append((self.verifier.python(text, path.name, text != fresh), text, fresh))
            self.python = self.python or (path.name, text)
        elif "{{ ref(" in text:
            self.checks.append(Check(path.name, is_run=False, remark="only calls the dbt macro"))
        else:
            self._add_sql(path.name, text)

    def _add_sql(self, name: str, text: str) -> None:
        try:
            statement = statement_in(text, self.dialect)
            parts = statement.parts()
        except (TreecompileError, jinja2.TemplateError) as error:
            cause = str(error).rstrip(".")
            self.checks.append(Check(name, error=cause, is_run=False, remark="cannot be run"))
            return
        fresh = list(self._fresh(statement))
        is_fresh = any(_same_sql(statement, each) for each in fresh)
        for part in parts:
            own = f"{name} ({part.outputs[0]})" if len(parts) > 1 else name
            if part.dialect in EMBEDDED:
                self.code.append(
                    (self.verifier.sql(part, own), text, fresh[0].text if fresh else "")
                )
                self.sql = self.sql or (own, part)
            if part.dialect not in EMBEDDED or not is_fresh:
                self._read_back(own, part, is_fresh)

    def _fresh(self, statement: Statement) -> Iterator[Statement]:
        for fold_names in (False, True) if statement.dialect not in EMBEDDED else (False,):
            with suppress(TreecompileError):
                yield replace(statement, fold_names=fold_names).written(self.verifier.program)

    def _read_back(self, name: str, statement: Statement, is_fresh: bool) -> None:
        """A proof finds what no row does. SQL that is run needs none, so it may be beyond one."""
        is_run, check = statement.dialect in EMBEDDED, None
        if isinstance(self.model.body, Policy) and statement.form in ("select", "expression"):
            with suppress(TreecompileError):
                check = replace(read_back(self.model, statement), name=name)
        if check and (not check.ok or (is_fresh and not is_run)):
            self.checks.append(check)
        elif not is_run:
            remark = f"is what export writes for {statement.dialect}, which cannot run here"
            self.checks.append(_compared(name, is_fresh, remark))

    def run(self, source: TableSource | None) -> list[Check]:
        verifier = self.verifier
        checks = verifier.run([code for code, _, _ in self.code])
        for code, text, fresh in self.code:
            rows = rows_from_constants(self.model, verifier.probes, text, fresh)
            if rows and code.check.ok:
                look_further(code, rows, expected_outputs(verifier.scorer, rows))
        if all(check.ok for check in checks):
            checks += on_the_file(verifier, source, self.python, self.sql)
        return checks + self.checks


def _same_sql(one: Statement, other: Statement) -> bool:
    """But for comments and spaces."""

    def words(text: str) -> list[str]:
        return [token.text for token in sqlglot.tokenize(text, one.dialect)]

    try:
        return one.text == other.text or words(one.text) == words(other.text)
    except sqlglot.errors.TokenError:
        return False


def _compared(name: str, is_current: bool, remark: str) -> Check:
    if is_current:
        return Check(name, is_run=False, remark=remark)
    error = "it is not what export writes now. Export it again"
    return Check(name, error=error, is_run=False, remark="was not run")


def _of_document(path: Path, model: RuleSet) -> Check:
    is_whole = is_as_sealed(path, model.fingerprint)
    if is_whole is False:
        error = "its text no longer matches its checksum"
        return Check(path.name, error=error, is_run=False, remark="was changed by hand")
    text = "is unchanged" if is_whole else "was not compared"
    return Check(path.name, is_run=False, remark=f"has the rules' fingerprint. Its text {text}")

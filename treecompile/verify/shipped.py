"""Checking the files in a folder, as they are on disk, against the model."""

from contextlib import suppress
from pathlib import Path

from treecompile.data.sources import TableSource
from treecompile.errors import TreecompileError
from treecompile.files import explained
from treecompile.formats import FORMATS, function
from treecompile.generated import fingerprint_in, is_rule_table, is_rules_file
from treecompile.ir.load import load
from treecompile.ir.model import RuleSet
from treecompile.verify.altered import rows_from_constants
from treecompile.verify.checks import Check, Code, look_further
from treecompile.verify.loaded import on_the_file
from treecompile.verify.verifier import Verifier

BUILT = ("rules.py", "rules.sql")  # these are run even if they have lost their fingerprint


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


def check_folder(verifier: Verifier, folder: Path, source: TableSource | None) -> list[Check]:
    found, model = generated_files(folder), verifier.model
    if not found:
        raise TreecompileError(f"{folder} holds no generated file. To make them, run build.")
    work: list[Code | Check] = []
    for path, fingerprint in found.items():
        if fingerprint in (None, model.fingerprint):
            work += function(FORMATS[path.suffix.lower()].runner)(verifier, path)
        else:
            work.append(_stale(path, fingerprint, model))
    code = [each for each in work if isinstance(each, Code)]
    checks = verifier.run(code)
    for each in code:
        if each.check.ok and (rows := rows_from_constants(model, verifier.probes, *each.texts)):
            look_further(each, rows, verifier.expected(rows))
    if all(check.ok for check in checks):
        first_of_kind = {each.language: each for each in reversed(code)}
        checks += on_the_file(verifier, source, [c for c in code if c is first_of_kind[c.language]])
    return checks + [each for each in work if isinstance(each, Check)]

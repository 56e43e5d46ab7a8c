"""Compiling a file in a language other than Python, and running it on rows.

A runner reads the file `rows` and writes the file `results`. Each is a run of little-endian
doubles, in which NaN is a blank, and a text is its length and then its UTF-8.

    rows      their count, whether numbers come as text, and each row's cells
    results   the classes, and for each row its prediction and probabilities. If the file
              explains, there follow any rule's id twice, the prediction, any figures, and the
              count and texts of the reasons, and then of any codes
"""

import math
import re
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from treecompile.data.table import Cells, Table
from treecompile.emit.code.languages import syntax_for
from treecompile.emit.code.omission import explain_in
from treecompile.emit.code.source import to_source
from treecompile.emit.code.source_context import figure_types, interface, outcome_type
from treecompile.emit.code.syntax import ResultType
from treecompile.emit.templates import Templates
from treecompile.generated import read_text
from treecompile.ir.model import RuleSet
from treecompile.rules.reason_words import SEPARATOR, reason_outputs
from treecompile.rules.table import probability_names
from treecompile.verify.checks import EXPLAINED, Check, Code, Outputs, compared
from treecompile.verify.expected import outputs_of_code
from treecompile.verify.loaded import UserFile
from treecompile.verify.toolchains import TOOLCHAINS, call
from treecompile.verify.verifier import Verifier

_DOUBLE = struct.Struct("<d")
_NUMBER, _TEXT = ResultType("number"), ResultType("text")


def of_file(verifier: Verifier, path: Path) -> Iterator[Code | Check]:
    return of_text(verifier, path.name, read_text(path), path.suffix.lower())


def of_text(verifier: Verifier, name: str, text: str, suffix: str) -> Iterator[Code | Check]:
    model = verifier.model
    folder = verifier.new_folder()
    runner = Runner(model, text, suffix, folder)
    explain = explain_in(model, text)
    fresh = to_source(model, runner.path, runner.package, program=verifier.program, explain=explain)
    if lacking := runner.toolchain.lacking():
        remark = f"is what export writes. It was not run, since {lacking[0]} is not installed"
        yield compared(name, text == fresh, remark)
        return

    def on_file(file: UserFile) -> Iterator[Check]:
        def run() -> Outputs:
            return {file.output: runner.run(file.with_texts(runner.parsed))[file.output]}

        if runner.parsed:
            yield file.tried(name, "its own parser", run)

    yield Code(
        Check(name),
        runner.syntax.language,
        runner.run,
        outputs_of_code(model, text),
        parses=runner.parsed,
        texts=(text, fresh),
        on_file=on_file,
        worker=verifier.resources.enter_context(ThreadPoolExecutor(1)),
    )


class Runner:
    """A file is known by the names in its text, as it may have been renamed."""

    def __init__(self, model: RuleSet, text: str, suffix: str, folder: Path) -> None:
        self.model, self.text, self.folder = model, text, folder
        self.toolchain = TOOLCHAINS[suffix]
        self.path = Path((_found(self.toolchain.name, text) or "Rules") + suffix)
        self.package = _found(self.toolchain.package, text)
        self.syntax = syntax_for(self.path, self.package)
        self.has_explain = bool(figure_types(model) or explain_in(model, text))
        self.context = interface(model, self.syntax)
        self.context["has_explain"] = self.has_explain
        fields = self.context["fields"]
        self.parsed = [field.column for field in fields if field.is_parsed and field.kind != "date"]

    def _filled(self, form: str) -> str:
        return form.format(name=self.syntax.name, package=self.package and f"{self.package}.")

    @cached_property
    def command(self) -> list[str]:
        """The code is built on first use, so that a fault in it is a finding."""
        toolchain, templates = self.toolchain, Templates(None)
        files = {self._filled(toolchain.source): self.text}
        for name, template in toolchain.runner.items():
            files[name] = templates.render(f"runners/{template}", **self.context)
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")
        if toolchain.build:
            call(self._filled(toolchain.build).split(), self.folder)
        return self._filled(toolchain.run).split()

    def run(self, table: Table) -> Outputs:
        as_text = any(table.cells[name].kind == "text" for name in self.parsed)
        columns = [_packed(table.cells[column.name]) for column in self.model.inputs]
        cells = b"".join(chain.from_iterable(zip(*columns, strict=True)))
        (self.folder / "rows").write_bytes(_DOUBLE.pack(table.rows) + _DOUBLE.pack(as_text) + cells)
        results = self.folder / "results"
        results.unlink(missing_ok=True)
        call(self.command, self.folder)
        return _outputs(self.model, _Results(results.read_bytes()), table.rows, self.has_explain)


def _found(pattern: str, text: str) -> str:
    match = re.search(pattern, text) if pattern else None
    return match[1] if match else ""


def _packed(cells: Cells) -> list[bytes]:
    if cells.kind != "text":
        return list(cells.values.astype("<f8").view("V8").tolist())
    texts = [level.encode() for level in cells.levels]
    by_code = [*(_DOUBLE.pack(len(text)) + text for text in texts), _DOUBLE.pack(math.nan)]
    return list(np.array(by_code, object)[cells.values].tolist())


class _Results:
    def __init__(self, content: bytes) -> None:
        self.content, self.position = content, 0

    def read(self, of_type: ResultType) -> Any:
        (number,) = _DOUBLE.unpack_from(self.content, self.position)
        self.position += _DOUBLE.size
        if math.isnan(number):
            return None
        if of_type.kind != "text":
            return number
        start, self.position = self.position, self.position + int(number)
        return self.content[start : self.position].decode()


def _outputs(model: RuleSet, results: _Results, rows: int, has_explain: bool) -> Outputs:
    classes, outcome, figures = model.target.classes, outcome_type(model), figure_types(model)
    if tuple(results.read(ResultType.of(classes)) for _ in classes) != classes:
        raise ValueError("its classes are not the model's")
    types = {"prediction": outcome}
    if model.has_probabilities:
        types |= dict.fromkeys(probability_names(classes), _NUMBER)
    if figures:
        types |= {"rule_id": _TEXT, "explained_id": _TEXT}
    if has_explain:
        types |= {EXPLAINED: outcome, **figures}
    lists = reason_outputs(model) if has_explain else ()
    outputs: Outputs = {name: [] for name in (*types, *lists)}
    for _ in range(rows):
        for name, of_type in types.items():
            outputs[name].append(results.read(of_type))
        for name in lists:
            reasons = [results.read(_TEXT) for _ in range(int(results.read(_NUMBER)))]
            outputs[name].append(SEPARATOR.join(reasons) or None)
    if outputs.get("rule_id") != outputs.get("explained_id"):
        raise ValueError("it explains a row by another rule than the one whose id it gives")
    return outputs

"""Running generated Python for real, in this process."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from treecompile.data.table import Cells, Table
from treecompile.emit.code.omission import explain_in, is_explained
from treecompile.emit.code.python import to_python
from treecompile.generated import read_text
from treecompile.rules.reason_words import REASON_OUTPUTS, SEPARATOR
from treecompile.rules.table import probability_names
from treecompile.verify.checks import EXPLAINED, IN_A_BATCH, Check, Code, Outputs
from treecompile.verify.expected import all_outputs, as_list, outputs_of_code
from treecompile.verify.loaded import UserFile
from treecompile.verify.verifier import Verifier

Module = dict[str, Any]


class _Row(dict[str, Any]):
    """Asking it for a column that the model does not test is an error, however that is done."""

    def get(self, name: str, default: Any = None) -> Any:
        return self[name]

    def __contains__(self, name: Any) -> bool:
        self.get(name)
        return True


def of_file(verifier: Verifier, path: Path) -> Iterator[Code]:
    model, text = verifier.model, read_text(path)
    batch, explain = "def predict_batch" in text, explain_in(model, text)
    fresh = to_python(model, batch, program=verifier.program, explain=explain)
    code = python_code(verifier, path.name, lambda: text, text != fresh)
    yield replace(code, outputs=outputs_of_code(model, text), texts=(text, fresh))


def python_code(
    verifier: Verifier, name: str, source: Callable[[], str], is_altered: bool = False
) -> Code:
    """It is loaded on first use. A fault is then a finding, and DuckDB is at work meanwhile."""
    module = cache(lambda: _load(source()))
    model, row_type = verifier.model, _Row if is_altered else dict

    def on_file(file: UserFile) -> Iterator[Check]:
        def run(rows: Any) -> Outputs:
            function = module()["predict" if file.output == "prediction" else "rule_id"]
            return {file.output: [*map(function, rows)]}

        yield file.tried(name, "pandas.read_csv", lambda: run(file.records()))
        yield file.tried(name, "csv.DictReader", lambda: run(file.texts))

    return Code(
        Check(name),
        "Python",
        lambda table: _run(module(), table, row_type),
        all_outputs(model) if is_explained(model, None) else model.outputs,
        None if is_altered else lambda table: _run(module(), table, dict, is_brief=True),
        parses=[column.name for column in model.inputs if column.reading.takes_text],
        on_file=on_file,
    )


def _load(source: str) -> Module:
    module: Module = {"__name__": "rules"}
    exec(compile(source, "rules.py", "exec"), module)  # noqa: S102
    return module


def _run(module: Module, table: Table, row_type: Any, is_brief: bool = False) -> Outputs:
    columns = {name: _as_given(cells) for name, cells in table.cells.items()}
    values = zip(*columns.values(), strict=True)
    rows = [*map(row_type, map(zip, repeat(list(columns)), values))] or [row_type()] * table.rows
    outputs = {"prediction": [*map(module["predict"], rows)]}
    if "predict_batch" in module and columns:
        arrays = {name: c.values for name, c in table.cells.items() if c.kind == "number"}
        together = module["predict_batch"](columns | arrays if is_brief else columns)
        outputs[IN_A_BATCH] = as_list(together)
    if is_brief:
        if "rule_id" in module:
            outputs["rule_id"] = [*map(module["rule_id"], rows)]
        return outputs
    if "explain" in module:
        explained = [*map(module["explain"], rows)]
        for key in {"rule_id", "support", "confidence", "event_rate"} & explained[0].keys():
            outputs[key] = [*map(itemgetter(key), explained)]
        outputs[EXPLAINED] = [*map(itemgetter("prediction"), explained)]
        joined = cache(SEPARATOR.join)  # they can be long, and many rows have the same
        for key in explained[0].keys() & REASON_OUTPUTS:
            outputs[key] = [joined(tuple(each[key])) or None for each in explained]
    if "predict_proba" in module:
        shares, classes = [*map(module["predict_proba"], rows)], module["CLASSES"]
        for label, name in zip(classes, probability_names(classes), strict=True):
            outputs[name] = [*map(itemgetter(label), shares)]
    return outputs


def _as_given(cells: Cells) -> list[Any]:
    """The blanks are None and NaN by turns."""
    values = cells.objects()
    for row in np.flatnonzero(cells.missing)[::2]:
        values[row] = np.nan
    return values

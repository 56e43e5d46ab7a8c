"""Running generated Python for real, in this process."""

import math
from typing import Any

import numpy as np

from treecompile.data.table import Table
from treecompile.rules.table import probability_names
from treecompile.verify.engines import Outputs

ALSO_THE_PREDICTION = _BATCH, _EXPLAINED = "the prediction in a batch", "the prediction explained"


class _Row(dict[str, Any]):
    """Asking it for a column that the model does not test is an error, however that is done."""

    def get(self, name: str, default: Any = None) -> Any:
        return self[name]

    def __contains__(self, name: Any) -> bool:
        self.get(name)
        return True


def load_python(source: str) -> dict[str, Any]:
    module: dict[str, Any] = {"__name__": "rules"}
    exec(compile(source, "rules.py", "exec"), module)  # noqa: S102
    return module


def run_python(module: dict[str, Any], table: Table, is_strict: bool = False) -> Outputs:
    columns = {name: cells.objects() for name, cells in table.cells.items()}
    for name, cells in table.cells.items():
        for row in np.flatnonzero(cells.missing)[::2]:
            columns[name][row] = math.nan
    kind = _Row if is_strict else dict
    rows = [kind(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rows = rows or [kind()] * table.rows
    outputs = {"prediction": [*map(module["predict"], rows)]}
    if "predict_batch" in module and columns:
        together = module["predict_batch"](columns).tolist()
        outputs[_BATCH] = [None if each != each else each for each in together]  # noqa: PLR0124
    if "explain" in module:
        explained = [*map(module["explain"], rows)]
        for key in {"rule_id", "support", "confidence", "event_rate"} & explained[0].keys():
            outputs[key] = [each[key] for each in explained]
        outputs[_EXPLAINED] = [each["prediction"] for each in explained]
        outputs["reasons"] = ["; ".join(each["reasons"]) or None for each in explained]
    if "predict_proba" in module:
        shares, classes = [*map(module["predict_proba"], rows)], module["CLASSES"]
        for label, name in zip(classes, probability_names(classes), strict=True):
            outputs[name] = [each[label] for each in shares]
    return outputs

"""The rule table as data: CSV for spreadsheets, and JSON with each rule's conditions."""

import csv
import io

from treecompile.files import as_cell
from treecompile.ir.model import RuleSet
from treecompile.ir.save import one_line, one_per_line, when
from treecompile.rules.table import records


def to_csv(model: RuleSet) -> str:
    note = {"note": model.caveat} if model.caveat else {}
    table, text = [record | note for record in records(model)], io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_cell, table[0]))
    writer.writerows([as_cell(value) for value in record.values()] for record in table)
    return text.getvalue()


def to_paths(model: RuleSet) -> str:
    paths = (
        record
        | {{"when": "conditions"}.get(key, key): data for key, data in when(model, boxes).items()}
        for record, boxes in zip(records(model), model.alternatives(), strict=True)
    )
    about = {"fingerprint": model.fingerprint} | ({"note": model.caveat} if model.caveat else {})
    return f'{one_line(about)[:-1]}, "rules": {one_per_line(map(one_line, paths))}}}\n'

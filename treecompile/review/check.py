"""A policy's findings, counted on real rows."""

from dataclasses import replace

import numpy as np

from treecompile.data.table import Cells, Table
from treecompile.rules.findings import Finding, findings
from treecompile.rules.loopholes import suspect_moves
from treecompile.rules.measure import labelled, measure
from treecompile.rules.samples import new_name, same_samples
from treecompile.rules.stray_codes import undeclared_codes
from treecompile.score.scorer import Scorer


def findings_on(scorer: Scorer, table: Table, min_rows: int) -> list[Finding]:
    """The table is a further holdout. The rows that a gap or a blank affects are counted."""
    model, name = scorer.model, scorer.model.target.name
    if name in table.cells:
        fresh = measure(scorer, labelled(table, name))
        if not same_samples(model, fresh):
            sample = new_name(model, table.name, None)
            model = replace(model, evidence={"development": fresh, **model.evidence, sample: fresh})
    is_suspect, reached = suspect_moves(model), scorer.rule_indices(table)

    def rows(finding: Finding) -> int | None:
        if finding.kind == "gap":
            return int((scorer.ids[reached] == finding.rules[0]).sum())
        if finding.kind != "blank" or not finding.column:
            return None
        blank = Cells.blank(table.cells[finding.column].kind, table.rows)
        moved = scorer.rule_indices(table.with_cells({finding.column: blank}))
        shape = (model.rule_count, model.rule_count)
        moves, sizes = np.unique(np.ravel_multi_index((reached, moved), shape), return_counts=True)
        starts, ends = ([model.rules[at] for at in own] for own in np.unravel_index(moves, shape))
        return int(sizes[list(map(is_suspect, starts, ends))].sum())

    counted = [replace(finding, rows=rows(finding)) for finding in findings(model, min_rows)]
    for column in model.inputs:
        if codes := undeclared_codes(column, table.cells[column.name].values):
            counted.append(Finding("code", [], column.name, codes=tuple(codes)))
    return counted

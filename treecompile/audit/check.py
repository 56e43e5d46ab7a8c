"""A policy's findings, counted on real rows."""

from dataclasses import replace

import numpy as np

from treecompile.data.table import Cells, Table
from treecompile.rules.figures import severities
from treecompile.rules.findings import Finding, findings
from treecompile.rules.measure import labelled, measure
from treecompile.score.scorer import Scorer


def findings_on(scorer: Scorer, table: Table, min_rows: int) -> list[Finding]:
    """The table stands in for the holdout. The rows that a gap or a blank affects are counted."""
    model, name = scorer.model, scorer.model.target.name
    if name in table.cells:
        fresh = measure(scorer, labelled(table, name))
        model = replace(model, evidence={"development": fresh, **model.evidence, "holdout": fresh})
    severity, reached = np.array(severities(model) or [], float), scorer.rule_indices(table)

    def rows(finding: Finding) -> int | None:
        if finding.kind == "gap":
            return int((scorer.ids[reached] == finding.rules[0]).sum())
        if finding.kind != "blank" or not finding.column:
            return None
        blank = Cells.blank(table.cells[finding.column].kind, table.rows)
        moved = scorer.rule_indices(replace(table, cells={**table.cells, finding.column: blank}))
        return int((severity[moved] < severity[reached]).sum())

    return [replace(finding, rows=rows(finding)) for finding in findings(model, min_rows)]

"""Which of a file's columns to import."""

from typing import NamedTuple

from sqlglot import exp

from treecompile.errors import TreecompileError, some, unknown
from treecompile.importers.sql.jinja import not_run, stand_in_line
from treecompile.importers.sql.outputs import OPEN, Outputs, SelectItem
from treecompile.importers.sql.scripts import Relation
from treecompile.importers.sql.shapes import gives_constants, has_choice

USUAL_NAME = "prediction"


class CaseColumn(NamedTuple):
    relation: Relation
    output: SelectItem
    label: str  # its name or, with none, its place among the unnamed

    @property
    def full_label(self) -> str:
        return f"{self.relation.title}.{self.label}" if self.relation.title else self.label


def chosen_column(outputs: Outputs, column: str | None) -> CaseColumn:
    """The named one, or else the only CASE. A statement's own columns come before a subquery's."""
    results = outputs.script.results
    selects = [each for result in results for each in result.query.root().find_all(exp.Select)]
    inner = [Relation(each, title=_cte_name(each)) for each in selects]
    levels = [_candidates(outputs, results), _candidates(outputs, inner)]
    if column and (found := _called(column, levels)):
        return found
    labels = _cases(levels)
    if column:
        raise unknown("CASE column", column, labels)
    if len(labels) > 1 and USUAL_NAME not in map(str.lower, labels):
        raise TreecompileError(
            f"The SQL has {len(labels)} CASE columns: {some(labels, 30)}. "
            "Choose one with --column, or column= in Python."
        )
    label = labels[0] if len(labels) == 1 else USUAL_NAME
    if labels and (found := _called(label, levels)):
        return found
    is_bare = len(levels[0]) == 1 and not any(each.find(exp.From) for each in selects)
    if is_bare:
        return levels[0][0]
    for select in selects:
        if line := stand_in_line(select.sql()):
            raise not_run(line)
    raise TreecompileError("The SQL has no column that a CASE works out for each row.")


def _candidates(outputs: Outputs, relations: list[Relation]) -> list[CaseColumn]:
    found, unnamed = [], 0
    for relation in relations:
        for output in outputs.of(relation):
            if not output.name and output.source is None:
                unnamed += 1
                found.append(CaseColumn(relation, output, f"unnamed_{unnamed}"))
            elif output.name not in (OPEN, ""):
                found.append(CaseColumn(relation, output, output.name))
    return found


def _cases(levels: list[list[CaseColumn]]) -> list[str]:
    """The labels of the columns that come from a CASE: first of all, from one of constants."""
    defined = [each for level in levels for each in level if each.output.node is not None]
    for needs_constants in (True, False):
        names: set[str] = set()
        while True:  # a column that is made from such a column is one too
            found = {c.label.lower() for c in defined if _is_case(c, names, needs_constants)}
            if found <= names:
                break
            names |= found
        for level in levels:
            cases = {c.label.lower(): c.label for c in level if _is_case(c, names, needs_constants)}
            if cases:
                return list(cases.values())
    return []


def _is_case(candidate: CaseColumn, names: set[str], needs_constants: bool) -> bool:
    node = candidate.output.node
    if node is None or candidate.output.source is not None:
        return (node or candidate.label).lower() in names
    return has_choice(node, names) and (not needs_constants or gives_constants(node, names))


def _called(label: str, levels: list[list[CaseColumn]]) -> CaseColumn | None:
    for level in levels:
        found = [c for c in level if label.lower() in (c.label.lower(), c.full_label.lower())]
        found = [each for each in found if not _is_passed_on(each)] or found[-1:]
        if len({each.output.node for each in found}) > 1:
            titles = [each.full_label for each in found]
            how = f"Choose among {some(titles)}" if len({*titles}) == len(titles) else "Keep one"
            raise TreecompileError(f"The SQL defines {label!r} in {len(found)} places. {how}.")
        if found:
            return found[-1]
    return None


def _is_passed_on(candidate: CaseColumn) -> bool:
    output = candidate.output
    return output.source is not None or isinstance(output.node, exp.Column)


def _cte_name(select: exp.Expression) -> str:
    return select.parent.alias if isinstance(select.parent, exp.CTE | exp.Subquery) else ""

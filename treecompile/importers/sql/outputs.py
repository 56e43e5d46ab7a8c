"""The columns that each query and each source of a query offers."""

from typing import Any, NamedTuple

from sqlglot import exp

from treecompile.importers.sql.jinja import stand_in_line
from treecompile.importers.sql.scripts import Relation, Script

OPEN = "*"  # stands for all the columns of a table, which the SQL does not list


class SelectItem(NamedTuple):
    name: str  # empty if the SQL gives it none
    node: Any  # a column of the SELECT or, from a `*`, the name that it has in `source`
    source: Any = None


class Outputs:
    def __init__(self, script: Script) -> None:
        self.script = script
        self._known: dict[int, list[SelectItem]] = {}

    def relation(self, source: Any) -> Relation | None:
        """The query behind a source, unless that is a stored table."""
        names = tuple(source.alias_column_names)
        if isinstance(source, exp.Subquery):
            query = source.unnest()
            return Relation(query, names) if isinstance(query, exp.Query) else None
        if cte := _cte(source):
            own = Relation(cte.this, tuple(cte.alias_column_names))
        elif (made := self.script.made_from.get(id(source))) is not None:
            own = made
        else:
            return None
        return own._replace(names=names + own.names[len(names) :])

    def of_source(self, source: Any) -> list[SelectItem]:
        if relation := self.relation(source):
            return self.of(relation)
        return [
            *(SelectItem(name, None) for name in source.alias_column_names),
            SelectItem(OPEN, None),
        ]

    def of(self, relation: Relation) -> list[SelectItem]:
        """A list of names goes by position. Where that is not known, the output has no node."""
        outputs, names = self._of_select(branches(relation.query)[0]), relation.names
        if not names:
            return outputs
        joined = len(sources_of(branches(relation.query)[0])) > 1
        if any(is_unlisted(each) or (joined and each.source) for each in outputs[: len(names)]):
            return [*(SelectItem(name, None) for name in names), *outputs]
        renamed = [each._replace(name=name) for each, name in zip(outputs, names, strict=False)]
        return renamed + outputs[len(names) :]

    def _of_select(self, select: Any) -> list[SelectItem]:
        if id(select) not in self._known:
            outputs: list[SelectItem] = []
            for node in select.expressions:
                if is_star(node):
                    outputs += self._starred(node, select)
                else:
                    outputs.append(SelectItem(name_of(node), node))
            self._known[id(select)] = outputs
        return self._known[id(select)]

    def _starred(self, node: Any, select: Any) -> list[SelectItem]:
        star, table = node.find(exp.Star), node.text("table").lower()
        replaced = {each.alias.lower(): each for each in star.args.get("replace") or ()}
        renamed = {each.this.name.lower(): each.alias for each in star.args.get("rename") or ()}
        outputs = []
        for source in sources_of(select):
            if table not in ("", source_name(source)):
                continue
            names = [each.name for each in self.of_source(source)]
            if OPEN in names:
                names += sorted({*replaced, *renamed} - {*map(str.lower, names)})
            for name in names:
                if name.lower() in replaced:
                    outputs.append(SelectItem(name, replaced[name.lower()]))
                elif name.lower() not in left_out(node):
                    outputs.append(SelectItem(renamed.get(name.lower(), name), name, source))
        return outputs


def is_star(node: Any) -> bool:
    return isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star)


def left_out(node: Any) -> set[str]:
    """The names that a `*` does not pass on."""
    lists = [each for key, each in node.find(exp.Star).args.items() if key.startswith("except")]
    return {name.name.lower() for names in lists for name in names or ()}


def is_unlisted(output: SelectItem) -> bool:
    """Whether it may stand for any number of columns, of any names."""
    is_pattern = isinstance(output.node, exp.Columns)
    return output.name == OPEN or is_pattern or stand_in_line(output.name) is not None


def name_of(node: Any) -> str:
    return str(node.alias_or_name) if isinstance(node, exp.Alias | exp.Column) else ""


def branches(query: Any) -> list[Any]:
    """The SELECTs of a UNION, or the one SELECT."""
    selects, pending = [], [query]
    while pending:
        part = pending.pop().unnest()
        if isinstance(part, exp.SetOperation):
            pending += [part.expression, part.this]
        else:
            selects.append(part)
    return selects


def sources_of(select: Any) -> list[Any]:
    parts = select.iter_expressions() if select else ()
    return [part.this for part in parts if isinstance(part, exp.From | exp.Join)]


def source_name(source: Any) -> str:
    return str(source.alias_or_name).lower()


def _cte(source: Any) -> Any:
    """The nearest of that name. A CTE sees only those before it."""
    if not isinstance(source, exp.Table) or source.db:
        return None
    inner: Any = source
    while (outer := inner.parent) is not None:
        if isinstance(outer, exp.With):
            ctes = outer.expressions[: inner.index or 0]
        else:
            withs = [each for each in outer.iter_expressions() if isinstance(each, exp.With)]
            ctes = [cte for each in withs if each is not inner for cte in each.expressions]
        if found := [cte for cte in ctes if cte.alias.lower() == source.name.lower()]:
            return found[-1]
        inner = outer
    return None

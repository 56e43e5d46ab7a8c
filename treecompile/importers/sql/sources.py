"""Following the columns of a CASE back through subqueries, to the tables that hold them."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from treecompile.emit.sql.dialect import Dialect
from treecompile.errors import TreecompileError
from treecompile.importers.sql import engines
from treecompile.importers.sql.jinja import not_run, stand_in_line
from treecompile.importers.sql.outputs import (
    OPEN,
    Outputs,
    SelectItem,
    branches,
    is_star,
    is_unlisted,
    left_out,
    source_name,
    sources_of,
)
from treecompile.importers.sql.scripts import Relation, Script
from treecompile.importers.sql.shapes import OF_MANY_ROWS, has_choice, keeps_null, names_in
from treecompile.importers.sql.values import quoted, refusal
from treecompile.ir.schema import has_column

Path = tuple[str, ...]  # the names of the sources on the way to a table

_MOST_COPIED = 100_000  # parts of expressions, beyond a few times those of the text itself


class Sources:
    """The rules see one row of one table, so a name must mean the same column wherever it is."""

    def __init__(
        self,
        dialect: Dialect,
        script: Script,
        in_data: Sequence[str] | None = None,
        takes_as_given: bool = False,
    ) -> None:
        """With `takes_as_given`, a column that the data has is not followed back, unless it is a
        CASE. With no data, nor is one that is worked out from an aggregate."""
        self.dialect, self.script, self.outputs = dialect, script, Outputs(script)
        self.in_data, self.takes_as_given = in_data, takes_as_given
        self.given: dict[str, str] = {}  # the SQL of columns that a row must supply ready made
        self.assumed_aliases: set[str] = set()  # a column of the table would come before them
        self.is_filtered = False
        self._origins: dict[str, Path] = {}
        self._known: dict[tuple[Path, int], tuple[Any, int]] = {}
        self._room = _MOST_COPIED

    def column(self, relation: Relation, output: SelectItem, path: Path = ()) -> Any:
        """One of a query's outputs, as an expression on stored columns."""
        first, *others = branches(relation.query)
        if not others:
            return self._output(output, first, path)
        listed, origins = self.outputs.of(relation), self._origins
        place = next(at for at, each in enumerate(listed) if each.node is output.node)
        found = []
        for select in (first, *others):
            own, self._origins = self.outputs.of(Relation(select)), {}
            if any(map(is_unlisted, own + listed)) or len(own) != len(listed):
                found.append(self._in_relation(output.name, Relation(select), path))
            else:
                found.append(self._output(own[place], select, path))
        self._origins = origins
        if any(each != found[0] for each in found):
            raise self._lost(output.name, "the parts of a UNION define it in different ways")
        for name in names_in(found[0]):
            self._stored(name, path)
        return found[0]

    def inlined(self, node: Any, select: Any = None, path: Path = ()) -> Any:
        """The expression, with what each subquery works out in place of its name."""
        earlier = _before(node, select)

        def traced(part: Any) -> Any:
            if isinstance(part, OF_MANY_ROWS):
                return self._by_its_alias(part, select, path)
            if isinstance(part, exp.Column):
                alias = None if part.table else self._alias(part, node, earlier, select)
                if alias is not None:
                    return self._output(SelectItem(alias.alias, alias), select, path)
                return self._traced(part, select, path)
            return part

        return node.unalias().transform(traced)

    def _output(self, output: SelectItem, select: Any, path: Path) -> Any:
        self.is_filtered |= any(map(select.args.get, ("where", "having", "qualify")))
        if output.node is None:
            raise self._lost(output.name, "it cannot be followed back to one column")
        if output.source is not None:
            return self._in_source(output.node, output.source, select, path)
        key = path, id(output.node)
        if key in self._known:
            result, size = self._known[key]
            self._room -= size
            if self._room < 0:
                raise self._lost(output.name, "written out in full, it is too long")
            return result.copy()
        result = self._defined(output, select, path)
        self._room += 5 * sum(1 for _ in output.node.walk())
        self._known[key] = result, sum(1 for _ in result.walk())
        return self._output(output, select, path)

    def _defined(self, output: SelectItem, select: Any, path: Path) -> Any:
        node, name = output.node.unalias(), output.name
        if (line := stand_in_line(name)) is not None:
            raise not_run(line)
        may_be_given = name and not has_choice(node) and not isinstance(node, exp.Column)
        if may_be_given and node.find(*OF_MANY_ROWS):
            return self._given(name, node, select, path)
        may_be_given = may_be_given and self.takes_as_given and name.lower() not in names_in(node)
        if may_be_given and has_column(name, self.in_data or ()):
            return self._given(name, node, select, path)
        result = self.inlined(output.node, select, path)
        if may_be_given and self.in_data is None and names_in(result) & self.given.keys():
            return self._given(name, node, select, path)
        group = select.args.get("group")
        if group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets) and not keeps_null(result):
            raise self._lost(name, "the rows of totals make it NULL")
        result.unnest().meta.setdefault("alias", output.node.alias)  # a formula keeps it as a name
        return exp.Paren(this=result) if isinstance(result, exp.Binary) else result

    def _given(self, name: str, node: Any, select: Any, path: Path) -> Any:
        """It must not be mistaken for a column of the same name in the table that it is from."""
        passed = {each.name.lower() for each in self.outputs.of(Relation(select))}
        dropped = () if OPEN in passed else names_in(node) - passed
        in_data = self.in_data or ()
        is_of_that_table = has_column(name, in_data) and any(
            has_column(n, in_data) for n in dropped
        )
        if name.lower() in names_in(node) or is_of_that_table:
            why = f"it goes by {name!r}, as a column of the table that it is from does. Rename it"
            raise refusal(node, why, self.dialect)
        self.given[name.lower()] = quoted(node, self.dialect)
        return self._stored(name, (*path, ""))

    def _by_its_alias(self, part: Any, select: Any, path: Path) -> Any:
        """An aggregate is an input if the SELECT also gives it a name."""
        for each in select.expressions if select else ():
            if isinstance(each, exp.Alias) and each.this == part:
                return self._given(each.alias, part, select, path)
        why = "rules see one row at a time. Give it a name with AS, and it becomes an input"
        raise refusal(part, why, self.dialect)

    def _alias(self, column: Any, node: Any, earlier: list[Any], select: Any) -> Any:
        """The column of the same SELECT that a name stands for. A source's own comes first."""
        name, dialect = column.name.lower(), self.dialect
        listed = select.expressions if dialect.aliases_shadow and select else earlier
        alias = next((a for a in listed if type(a) is exp.Alias and a.alias.lower() == name), None)
        if alias is None:
            return None
        if dialect.aliases_shadow and alias is not node:
            if name in names_in(alias) or not any(alias is each for each in earlier):
                raise refusal(column, "an alias of the same SELECT hides that column", dialect)
            return alias
        offered = {o.name.lower() for s in sources_of(select) for o in self.outputs.of_source(s)}
        read = {each for before in (*_before(alias, select), alias) for each in names_in(before)}
        if alias is node or name in offered | read:
            return None
        if OPEN not in offered and offered:
            return alias
        if self.in_data is not None:
            return None if has_column(name, self.in_data) else alias
        if dialect.name not in engines.SEES_EARLIER_ALIASES:
            return None
        self.assumed_aliases.add(alias.alias)
        return alias

    def _traced(self, column: exp.Column, select: Any, path: Path) -> Any:
        qualifier = column.table.lower()
        if (line := stand_in_line(qualifier)) is not None:
            raise not_run(line)
        sources = [each for each in sources_of(select) if qualifier in ("", source_name(each))]
        if not sources:
            return self._stored(column.name, (*path, qualifier) if qualifier else (), column)
        return self._among([(column.name, each) for each in sources], select, path)

    def _among(self, places: list[tuple[str, Any]], select: Any, path: Path) -> Any:
        """A column that is in one of several sources: the one that lists it, if any does."""
        name, offered = places[0][0], [self.outputs.of_source(source) for _, source in places]
        listing = [p for p, own in zip(places, offered, strict=True) if _named(own, name)]
        unlisted = [p for p, own in zip(places, offered, strict=True) if any(map(is_unlisted, own))]
        candidates = listing or unlisted or places
        shared = {each.name.lower() for j in select.args.get("joins") or () for each in _using(j)}
        if name.lower() in shared:
            candidates = listing + unlisted
        if len(candidates) == 1:
            return self._in_source(*candidates[0], select, path)
        origins = self._origins
        for place in candidates:
            self._origins = {}
            found = self._in_source(*place, select, path)
            if not isinstance(found, exp.Column) or found.name.lower() != name.lower():
                raise self._lost(name, "say which table of the join it is in")
        self._origins = origins
        return exp.column(name)

    def _in_source(self, name: str, source: Any, select: Any, path: Path) -> Any:
        path, relation = (*path, source_name(source)), self.outputs.relation(source)
        if (line := stand_in_line(f"{source.name} {source.alias}")) is not None:
            raise not_run(line)
        if name.lower() in self.script.updated.get(id(source), ()):
            raise self._lost(name, "an earlier UPDATE changes it")
        if source.args.get("pivots") or (source.alias_column_names and not relation):
            raise self._lost(name, "it cannot be followed back to one column")
        if relation is None:
            if isinstance(source, exp.Subquery):
                raise self._lost(name, "it cannot be followed into a join in brackets")
            return self._stored(name, path)
        result = self._in_relation(name, relation, path)
        if _may_be_absent(source, select) and not keeps_null(result):
            raise self._lost(name, "an outer join can make it NULL again")
        return result

    def _in_relation(self, name: str, relation: Relation, path: Path) -> Any:
        outputs, selects = self.outputs.of(relation), branches(relation.query)
        if found := _named(outputs, name):
            if _is_hidden(found[0], outputs, selects[0]):
                raise self._lost(name, "a * before it gives another column of that name")
            return self.column(relation, found[0], path)
        unlisted = [each for each in outputs if is_unlisted(each)]
        for each in unlisted:
            if line := stand_in_line(each.name):
                raise not_run(line)
        if not unlisted or any(each.source is None for each in unlisted):
            raise self._lost(name, "the query that it is read from does not list it")
        if len(selects) > 1:
            return self.column(relation, unlisted[0]._replace(name=name), path)
        self.is_filtered |= bool(selects[0].args.get("where"))
        return self._among([(name, each.source) for each in unlisted], selects[0], path)

    def _stored(self, name: str, origin: Path, written: Any = None) -> Any:
        if origin and self._origins.setdefault(name.lower(), origin) != origin:
            why = "two tables have a column of this name. Join them first, with two names"
            raise refusal(written or exp.column(name), why, self.dialect)
        return exp.column(name)

    def _lost(self, name: str, why: str) -> TreecompileError:
        return refusal(exp.column(name or "the column"), why, self.dialect)


def _named(outputs: list[SelectItem], name: str) -> list[SelectItem]:
    return [each for each in outputs if each.name.lower() == name.lower()]


def _before(node: Any, select: Any) -> list[Any]:
    is_listed = select is not None and node.parent is select
    return list(select.expressions[: node.index]) if is_listed else []


def _using(join: Any) -> list[Any]:
    return list(join.args.get("using") or ())


def _is_hidden(output: SelectItem, outputs: list[SelectItem], select: Any) -> bool:
    """As in `SELECT *, COALESCE(x, 0) AS x`, of which an outer query reads the table's own."""
    name = output.name.lower()
    if not isinstance(output.node, exp.Alias) or name not in names_in(output.node):
        return False
    stars = [each for each in _before(output.node, select) if is_star(each)]
    is_open = any(each.name == OPEN for each in outputs)
    return is_open and any(name not in left_out(star) for star in stars)


def _may_be_absent(source: Any, select: Any) -> bool:
    """Whether an outer join can give a row with none of this source's."""
    joins = select.args.get("joins") or []
    own = next((at for at, join in enumerate(joins) if join.this is source), -1)
    is_optional = own >= 0 and joins[own].side in ("LEFT", "FULL")
    return is_optional or any(join.side in ("RIGHT", "FULL") for join in joins[own + 1 :])

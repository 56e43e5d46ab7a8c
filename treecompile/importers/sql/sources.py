"""Following the columns of a CASE back through subqueries, to the tables that hold them."""

from typing import Any

from sqlglot import exp

from treecompile.emit.sql.dialect import Dialect
from treecompile.importers.sql.values import refusal

Path = tuple[str, ...]  # the names of the sources on the way to a table


class Sources:
    """The rules see one row of one table, so a name must mean the same column wherever it is."""

    def __init__(self, dialect: Dialect, statement: exp.Expression) -> None:
        self.dialect = dialect
        self.ctes = {cte.alias.lower(): cte for cte in statement.find_all(exp.CTE)}
        self.origins: dict[str, Path] = {}
        self._known: dict[tuple[Path, str, str], Any] = {}

    def inlined(self, node: exp.Expression, select: Any = None, path: Path = ()) -> Any:
        """The expression, with what each subquery works out in place of its name."""

        def traced(part: Any) -> Any:
            if not isinstance(part, exp.Column):
                return part
            key = path, part.table.lower(), part.name.lower()
            if key not in self._known:
                self._known[key] = self._traced(part, select, path)
            return self._known[key].copy()

        return node.transform(traced, copy=bool(path))

    def _traced(self, column: exp.Column, select: Any, path: Path) -> Any:
        name, qualifier = column.name.lower(), column.table.lower()
        may_be_hidden = self.dialect.aliases_shadow and not qualifier and not path
        if may_be_hidden and isinstance(_definition(select, name), exp.Alias):
            raise refusal(column, "an alias of the same SELECT hides that column", self.dialect)
        sources = [each for each in _sources(select) if qualifier in ("", _name(each))]
        if len(sources) > 1:  # of a join's sources, the one that lists it
            listing = [each for each in sources if _definition(self._query(each), name)]
            if len(listing) != 1:
                if any(self._is_worked_out(each, name) for each in sources):
                    raise refusal(column, "say which table of the join it is in", self.dialect)
                return exp.Column(this=column.this.copy())
            sources = listing
        if not sources:
            return self._stored(column, (*path, qualifier) if qualifier else ())
        result = self._in_source(column, sources[0], (*path, _name(sources[0])))
        if result.find(exp.Coalesce) and any(join.side for join in select.args.get("joins") or ()):
            raise refusal(column, "an outer join can make it NULL again", self.dialect)
        return result

    def _in_source(self, column: exp.Column, source: exp.Expression, path: Path) -> Any:
        name, query = column.name.lower(), self._query(source)
        if query is None and not _renames(source):
            return self._stored(column, path)
        if _renames(source) or _renames(self._cte(source)) or not isinstance(query, exp.Select):
            if self._is_worked_out(source, name):
                raise refusal(column, "it cannot be followed back to one column", self.dialect)
            return self._stored(column, path)
        if definition := _definition(query, name):
            inlined = self.inlined(definition.unalias(), query, path)
            inlined.unnest().meta["alias"] = definition.alias  # a formula keeps it as its name
            return inlined
        stars = [each for each in query.expressions if each.is_star]
        for star in stars:
            if any(alias.alias.lower() == name for alias in star.find_all(exp.Alias)):
                raise refusal(column, "a * replaces or renames it", self.dialect)
        table = stars[0].table if len(stars) == 1 and isinstance(stars[0], exp.Column) else None
        return self._traced(exp.column(column.this.copy(), table or None), query, path)

    def _stored(self, column: exp.Column, origin: Path) -> Any:
        if origin and self.origins.setdefault(column.name.lower(), origin) != origin:
            why = "two tables have a column of this name. Join them first, with two names"
            raise refusal(column, why, self.dialect)
        return exp.Column(this=column.this.copy())

    def _cte(self, source: exp.Expression) -> Any:
        if not isinstance(source, exp.Table) or source.db:
            return None
        cte = self.ctes.get(source.name.lower())
        if cte is None or source.find_ancestor(exp.CTE) is cte:  # within it, that is the table
            return None
        return cte

    def _query(self, source: exp.Expression) -> Any:
        if isinstance(source, exp.Subquery):
            return source.unnest()
        cte = self._cte(source)
        return cte.this.unnest() if cte else None

    def _is_worked_out(self, source: exp.Expression, name: str) -> bool:
        """Whether anything in the source, or in a CTE that it may read, is given this name."""
        if self._query(source) is None:
            return _renames(source)
        for part in (source, *self.ctes.values()):
            aliases = [alias.alias for alias in part.find_all(exp.Alias)]
            aliases += [c.name for each in part.find_all(exp.TableAlias) for c in each.columns]
            if name in map(str.lower, aliases):
                return True
        return False


def _sources(select: Any) -> list[Any]:
    parts = select.iter_expressions() if select else ()
    return [part.this for part in parts if isinstance(part, exp.From | exp.Join)]


def _name(source: exp.Expression) -> str:
    return str(source.alias_or_name).lower()


def _renames(source: exp.Expression) -> bool:
    """As `t(a, b)` does."""
    return bool(source and source.alias_column_names)


def _definition(query: exp.Expression, name: str) -> Any:
    listed = query.expressions if isinstance(query, exp.Select) else ()
    named = (each for each in listed if isinstance(each, exp.Alias | exp.Column))
    return next((each for each in named if each.alias_or_name.lower() == name), None)

"""A dbt file as plain SQL, line for line. No Jinja is run.

What cannot be known without running it becomes a name that holds its line. So it is refused only if
the column to import turns out to use it.
"""

import re
from collections.abc import Iterator

from treecompile.errors import TreecompileError

_CONFIG = r"""\{\{-?\s*config\s*\((?:"[^"]*"|'[^']*'|[^"'])*?\)\s*-?\}\}"""  # it may hold tags
_TAG = re.compile(
    _CONFIG + r"|\{#.*?#\}|\{\{[-+]?(?P<value>.*?)-?\}\}|\{%[-+]?\s*(?P<word>\w+).*?%\}", re.DOTALL
)
_NOT_CODE = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_OPENING = re.compile(r"\{[{%#]")
_VARIABLE = re.compile(r"\{\{-?\s*(env_)?var\(")
_STAND_IN = re.compile(r"(?i)jinja_at_line_(\d+)_")
_TABLE = re.compile(r"""(ref|source)\s*\((?:\s*['"][^'"]*['"]\s*,)?\s*['"]([^'"]*)['"][^()]*\)""")
_CLAUSE = re.compile(r"(?i)\b(distinct\s+from|select|from|where|having|qualify|when)\b")
_OUR_OUTPUT = re.compile(r'\{%- (?:el)?if output == "(\w+)" -%\}(.*?)(?=\{%- el)', re.DOTALL)
_WRAPPERS = ("snapshot", "endsnapshot", "macro", "endmacro")
_SILENT = ("set", "do", "import", "from", "call", "docs")


def stand_in_line(text: str) -> int | None:
    found = _STAND_IN.search(text)
    return int(found[1]) if found else None


def stand_in_lines(text: str) -> list[int]:
    return [*map(int, _STAND_IN.findall(text))]


def not_run(line: int) -> TreecompileError:
    return TreecompileError(
        f"The Jinja at line {line} is not run, and the column may depend on it. "
        "Import the file that `dbt compile` writes."
    )


def without_jinja(text: str) -> str:
    if not (_OPENING.search(_NOT_CODE.sub(" ", text)) or _VARIABLE.search(text)):
        return text
    if outputs := _OUR_OUTPUT.findall(text):
        header = text.partition("\n")[0].replace("{#", "--")
        return f"{header}\nSELECT " + ", ".join(f"{sql} AS {name}" for name, sql in outputs)
    sql, done = "", 0
    for tag, end in _outermost(text):
        sql += text[done : tag.start()]
        whole, line = text[tag.start() : end], text.count("\n", 0, tag.start()) + 1
        if tag["value"] is not None:
            sql += _value(tag["value"].strip(), sql, line)
        elif tag["word"] and tag["word"] not in _WRAPPERS + _SILENT:
            sql += _block(_TAG.sub(_emptied, whole), sql, text[end:], line)
        sql, done = sql + "\n" * whole.count("\n"), end
    return sql + text[done:]


def _outermost(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each tag that is in no block, and where it or the block that it opens ends."""
    opened: list[re.Match[str]] = []
    for tag in _TAG.finditer(text):
        word = tag["word"] or ""
        if word in ("if", "for", "call", "docs", "raw", "filter", "with") or (
            word == "set" and "=" not in tag[0]
        ):
            opened.append(tag)
        elif opened and word == f"end{opened[-1]['word']}":
            first = opened.pop()
            if not opened:
                yield first, tag.end()
        elif not opened:
            yield tag, tag.end()
    if opened:
        line = text.count("\n", 0, opened[0].start()) + 1
        raise TreecompileError(f"The Jinja block at line {line} has no end.")


def _emptied(tag: re.Match[str]) -> str:
    return " " if tag["value"] is None else " x "


def _value(value: str, before: str, line: int) -> str:
    if re.match(r"log\s*\(", value):
        return ""
    is_a_table = re.search(r"(?i)\b(from|join|into|update)\s*$", before[-200:])
    if is_a_table and (table := _TABLE.fullmatch(value)):
        return "dbt." + re.sub(r"\W|^(?=\d)", "_", table[2])  # with a schema, it is no CTE
    if is_a_table and re.fullmatch(r"this|var\s*\([^()]*\)", value):
        return f"dbt.table_{line}"
    return f"jinja_at_line_{line}_"


def _block(inside: str, before: str, after: str, line: int) -> str:
    """A block that only filters rows is dropped. One that adds columns stands as one column."""
    inside, before, after = (_NOT_CODE.sub(_masked, part) for part in (inside, before, after))
    inside, before, after = inside.strip(), before.rstrip(), after.lstrip()
    if re.search(r"(?i)\b(union|intersect)\b", inside) or inside.count("(") != inside.count(")"):
        raise not_run(line)
    if not inside or re.match(r"(?i)(where|having|qualify|limit|order\s+by)\b", inside):
        return ""
    if re.match(r"(?i)(and|or)\b", inside) and _clause(before) in ("from", "where", "having"):
        return ""
    name = f" jinja_at_line_{line}_ "
    ends_a_column = re.match(r"(?i),|from\b", after)
    if inside.startswith(",") and ends_a_column:
        return f",{name}"
    if inside.endswith(",") and not ends_a_column and re.search(r"(?i)(,|\bselect)$", before):
        return f"{name},"
    return name


def _masked(found: re.Match[str]) -> str:
    return " " if found[0][0] in "-/" else " x "


def _clause(before: str) -> str:
    """The clause in which the text ends."""
    changes = 1
    while changes:
        before, changes = re.subn(r"\([^()]*\)", " x ", before)
    clauses: list[str] = _CLAUSE.findall(before)
    return clauses[-1].lower() if clauses else ""

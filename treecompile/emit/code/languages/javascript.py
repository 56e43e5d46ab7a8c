"""JavaScript, and TypeScript, which is the same with its types."""

from dataclasses import replace
from functools import partial

from treecompile.emit.code.literals import quoted, utf16_escape
from treecompile.emit.code.syntax import BRACE_FORMS, Syntax

_RESERVED = """
    arguments await break case catch class const continue debugger default delete do else enum eval
    export extends false finally for function if implements import in instanceof interface let new
    null package private protected public return static super switch this throw true try typeof
    undefined var void while with yield
    row toKey toMoment toNumber toText
"""

_JAVASCRIPT = Syntax(
    language="JavaScript",
    templates="javascript",
    takes_text=True,
    reserved=set(_RESERVED.split()),
    quote=partial(quoted, escape=utf16_escape),
    infinity="Infinity",
    nan="NaN",
    forms={
        **BRACE_FORMS,
        "abs": "Math.abs({0})",
        "exp": "Math.exp({0})",
        "log": "Math.log({0})",
        "max": "Math.max({all})",
        "clamp": "Math.max({1}, Math.min({2}, {0}))",
        "==": " === ",
        "!=": " !== ",
        "in": "{1}.has({0})",
        "is nan": "Number.isNaN({0})",
        "is null": "{0} === null",
        "is not null": "{0} !== null",
    },
    text_forms={},
    reads={
        "number": "toNumber(row[{column}], {column})",
        "boolean": "toNumber(row[{column}], {column})",
        "date": "toMoment(row[{column}], {column})",
        "text": "toText(row[{column}], {column})",
        "key": "toKey(toText(row[{column}], {column}), {tidying})",
        "text cell": "textCell({0}, {1})",
        "number cell": "numberCell({0}, {1})",
    },
    indent="  ",
    let_number="const {} = {};",
    let_text="const {} = {};",
    ignore_row="void row;",
)


def javascript(stem: str, package: str) -> Syntax:
    return _JAVASCRIPT


def typescript(stem: str, package: str) -> Syntax:
    return replace(_JAVASCRIPT, language="TypeScript")

"""Go, from version 1.18."""

import re
from functools import partial

from treecompile.emit.code.identifiers import camel_case, pascal_case, words
from treecompile.emit.code.literals import quoted
from treecompile.emit.code.syntax import BRACE_FORMS, Syntax, unfit_name

_KEYWORDS = """
    break case chan const continue default defer else fallthrough for func go goto if import
    interface map package range return select struct switch type var
"""
_IN_USE = "blank false float64 isAmong math nil ptr row toFlag toMoment toNumber toText true"


def _escape(character: str) -> str:
    return f"\\u{ord(character):04x}" if character <= "\uffff" else f"\\U{ord(character):08x}"


_quote = partial(quoted, escape=_escape)


def _tag(column: str) -> str:
    """encoding/json takes no name with a quote, a comma or a backslash in it."""
    if re.fullmatch(r"[\w !#$%&()*+./:;<=>?@\[\]^{|}~-]+", column) and column != "-":
        return f'`json:"{column}"`'
    return _quote(f"column:{_quote(column)}")


def go(stem: str, package: str) -> Syntax:
    package = package or "".join(words(stem))
    is_taken = package in (*_KEYWORDS.split(), "main", "init")  # none of which can be imported
    if is_taken or not re.fullmatch(r"[A-Za-z]\w*", package, re.ASCII):
        raise unfit_name(package, "a Go package", "rules")
    return Syntax(
        language="Go",
        templates="go",
        package=package,
        reserved={*_KEYWORDS.split(), *_IN_USE.split()},
        field_case=pascal_case,
        constant_case=camel_case,
        quote=_quote,
        label=_tag,
        infinity="math.Inf(1)",
        nan="math.NaN()",
        some="ptr({})",
        no_number="nil",
        no_text="nil",
        forms={
            **BRACE_FORMS,
            "abs": "math.Abs({0})",
            "exp": "math.Exp({0})",
            "log": "math.Log({0})",
            "max": "largest({all})",
            "clamp": "bounded({0})",  # among several arguments, gofmt would respace the first
            "in": "isAmong({0}, {1})",
            "is nan": "math.IsNaN({0})",
            "is null": "{0} == blank",
            "is not null": "{0} != blank",
        },
        text_forms={"in": "{1}[{0}]"},
        reads={
            "number": "toNumber(row.{field})",
            "boolean": "toFlag(row.{field})",
            "date": "toMoment(row.{field})",
            "text": "toText(row.{field})",
            "key": "{tidying}.key(row.{field})",
            "text cell": "textCell({0}, {1})",
            "number cell": "numberCell({0}, {1})",
        },
        in_place=("number", "boolean", "text"),
        indent="\t",
        end="",
        let_number="{} := {}",
        let_text="{} := {}",
        let_rounded="{} := float64({})",
        opening="if {} {{",
        last_return="return {}",
    )

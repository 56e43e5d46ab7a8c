"""Rust, from version 1.60."""

from functools import partial

from treecompile.emit.code.identifiers import snake_case
from treecompile.emit.code.literals import quoted
from treecompile.emit.code.syntax import BRACE_FORMS, Syntax

_RESERVED = """
    abstract as async await become box break const continue crate do dyn else enum extern false
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self
    static struct super trait true try type typeof unsafe unsized use virtual where while yield
    has_number has_text row to_flag to_moment to_number
"""

_RUST = Syntax(
    language="Rust",
    templates="rust",
    reserved=set(_RESERVED.split()),
    field_case=snake_case,
    variable_case=snake_case,
    function_case=snake_case,
    quote=partial(quoted, escape=lambda character: f"\\u{{{ord(character):x}}}"),
    infinity="f64::INFINITY",
    nan="f64::NAN",
    some="Some({})",
    no_number="None",
    no_text="None",
    forms={
        **BRACE_FORMS,
        "abs": "f64::abs({0})",
        "exp": "f64::exp({0})",
        "log": "f64::ln({0})",
        "max": "largest(&[{all}])",
        "clamp": "f64::clamp({all})",
        "in": "has_number({1}, {0})",
        "is nan": "{0}.is_nan()",
        "is null": "{0}.is_none()",
        "is not null": "{0}.is_some()",
    },
    text_forms={
        "==": "{0}.as_deref() == Some({1})",
        "!=": "{0}.as_deref() != Some({1})",
        "in": "has_text({1}, {0}.as_deref())",
    },
    reads={
        "number": "to_number(row.{field})",
        "boolean": "to_flag(row.{field})",
        "date": "to_moment(row.{field})",
        "text": "&row.{field}",
        "key": "&{tidying}.key(&row.{field})",
        "text cell": "text_cell({1}, {0})",
        "number cell": "number_cell({1}, {0})",
    },
    let_number="let {} = {};",
    let_text="let {} = {};",
    opening="if {} {{",
    last_return="{}",
    ignore_row="let _ = row;",
)


def rust(stem: str, package: str) -> Syntax:
    return _RUST

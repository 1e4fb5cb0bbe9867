"""The value of an output's extent, which is an expression of the language, at traced sizes.

Python's int arithmetic is the language's, and keeps a symbol a symbol. Anything else is left to the
library, at sizes made definite, since only it rounds reals as a run will.
"""

import ast
import contextlib
import functools
import re
from types import CodeType
from typing import Any, TypeAlias

from ._call import Call
from ._definition import Definition
from ._errors import ArgumentError
from ._layout import Layout
from ._options import Options

Size: TypeAlias = Any
"""An int, a symbol that does arithmetic as one does, or None for one of which nothing is known."""

_WORDS = re.compile(
    r'\d[\w.]*|(?P<name>[^\s\d"(),!%&*+\-/<=>^|][^\s(),]*)'
    r'(?:(?P<call>\()| (?P<test>[=!]=) (?P<choice>"(?:[^"\\]|\\.)*"))?',
    re.ASCII,  # A name may start with a digit of another script.
)
_KEYWORDS = {"if", "else", "and", "or", "not", "true", "false", "pi", "inf", "nan"}
_OF_INTS = {"abs": abs, "max": max, "min": min, "true": True, "false": False}
_BEYOND_INTS = (ast.Div, ast.Pow, ast.LShift, ast.RShift)


def evaluate(op: Definition, extent: str, known: dict[str, Size], arithmetic: int) -> Size:
    """`known` holds the op's sizes, and its attributes that are not real."""
    template, operands = _take_apart(extent)
    values = [_value_of(op, word, known) for word in operands]
    if any(value is None for value in values):
        return None
    if code := _in_python(template):
        with contextlib.suppress(ZeroDivisionError):
            size = eval(code, {"__builtins__": {}, **_OF_INTS, "values": values})
            return int(size) if isinstance(size, bool) else size
    literals = [str(each).lower() if isinstance(each, bool) else int(each) for each in values]
    return _in_the_library(template.format(*literals), arithmetic)


@functools.cache
def _take_apart(extent: str) -> tuple[str, tuple[re.Match[str], ...]]:
    """With `({})` for each name and each test of a choice, since a name may be Python's keyword."""
    operands = []

    def replace(word: re.Match[str]) -> str:
        if word["name"] is None or word["name"] in _KEYWORDS or word["call"]:
            return word[0]
        operands.append(word)
        return "({})"

    return _WORDS.sub(replace, extent), tuple(operands)


def _value_of(op: Definition, word: re.Match[str], known: dict[str, Size]) -> Size:
    if word["name"] not in known:
        raise ArgumentError(f"{op.label(word['name'])} has no default, and was not given")
    value = known[word["name"]]
    if not word["test"]:
        return value
    return (value == ast.literal_eval(word["choice"])) == (word["test"] == "==")


@functools.cache
def _in_python(template: str) -> CodeType | None:
    """Over `values[i]`. None unless it is all int arithmetic."""
    text = template.format(*(f"values[{i}]" for i in range(template.count("{}"))))
    tree = ast.parse(text, mode="eval")
    for node in ast.walk(tree):
        is_real = isinstance(node, ast.Constant) and isinstance(node.value, float)
        is_other = isinstance(node, ast.Name) and node.id not in (*_OF_INTS, "values")
        if is_real or is_other or isinstance(node, _BEYOND_INTS):
            return None
    return compile(tree, "<extent>", "eval")


@functools.lru_cache(256)
def _in_the_library(extent: str, arithmetic: int) -> int:
    probe = Definition.from_source(f"op extent(x[]) -> y[{extent}] {{ }}".encode(), None)
    return Call(probe, [Layout.dense(arithmetic, ())], (), Options()).infer()[0].shape[0]

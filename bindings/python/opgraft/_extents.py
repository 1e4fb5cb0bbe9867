"""The value of an output's extent, which is an expression of the language, at traced sizes.

Python's int arithmetic is the language's, and keeps a symbol a symbol. Any other part is left to
the library, with the sizes in it made definite, since only it rounds reals as a run will.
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
_OF_INTS: dict[str, object] = {"abs": abs, "max": max, "min": min, "true": True, "false": False}
_LONGEST_SHIFT = 62
_BIAS = 2**40  # Further than any part of a size lies below zero.


def evaluate(op: Definition, extent: str, known: dict[str, Size], arithmetic: int) -> Size:
    """`known` holds the op's sizes, and its attributes that are not real."""
    template, operands = _take_apart(extent)
    values = [_value_of(op, word, known) for word in operands]
    if any(value is None for value in values):
        return None

    def definite(part: str) -> int:
        text = re.sub(r"values\[(\d+)\]", lambda found: _spell(values[int(found[1])]), part)
        return _in_the_library(text, arithmetic)

    def whole() -> Size:
        if code := _in_python(template):
            names = {"values": values, "definite": definite, "shift": _shift, **_OF_INTS}
            with contextlib.suppress(ArithmeticError):  # The language has an answer for those.
                return eval(code, {"__builtins__": {}, **names})
        return definite(template)

    try:
        size = whole()
    except ArgumentError:
        raise ArgumentError(f"{op.name}: the size {extent} is negative or too large") from None
    return int(size) if isinstance(size, bool) else size


def _spell(value: Size) -> str:
    return str(value).lower() if isinstance(value, bool) else f"({int(value)})"


def _shift(value: Size, count: Size, left: bool) -> Size:
    if not 0 <= int(count) <= _LONGEST_SHIFT:
        raise OverflowError
    return value * 2 ** int(count) if left else value // 2 ** int(count)


@functools.cache
def _take_apart(extent: str) -> tuple[str, tuple[re.Match[str], ...]]:
    """With `values[i]` for each name, which may be Python's keyword, and each test of a choice."""
    operands = []

    def replace(word: re.Match[str]) -> str:
        if word["name"] is None or word["name"] in _KEYWORDS or word["call"]:
            return word[0]
        operands.append(word)
        return f"values[{len(operands) - 1}]"

    return _WORDS.sub(replace, extent), tuple(operands)


def _value_of(op: Definition, word: re.Match[str], known: dict[str, Size]) -> Size:
    if word["name"] not in known:
        raise ArgumentError(f"{op.label(word['name'])} has no default, and was not given")
    value = known[word["name"]]
    if not word["test"]:
        return value
    return (value == ast.literal_eval(word["choice"])) == (word["test"] == "==")


class _Delegate(ast.NodeTransformer):
    """Puts calls in the place of the parts that give an int, but not by Python's rules."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) != "int":
            return self.generic_visit(node)
        # A size cannot be negative, but a part of one can.
        part = f"{ast.unparse(node)} + {_BIAS}"
        return ast.parse(f"definite({part!r}) - {_BIAS}", mode="eval").body

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.op, ast.LShift | ast.RShift):
            return node
        left = ast.Constant(isinstance(node.op, ast.LShift))
        return ast.Call(ast.Name("shift", ast.Load()), [node.left, node.right, left], [])


@functools.cache
def _in_python(text: str) -> CodeType | None:
    """None unless all that is left to Python is int arithmetic."""
    tree = ast.fix_missing_locations(_Delegate().visit(ast.parse(text, mode="eval")))
    known = {*_OF_INTS, "values", "definite", "shift"}
    for node in ast.walk(tree):
        is_real = isinstance(node, ast.Constant) and isinstance(node.value, float)
        is_other = isinstance(node, ast.Name) and node.id not in known
        if is_real or is_other or isinstance(node, ast.Div | ast.Pow):
            return None
    code: CodeType = compile(tree, "<extent>", "eval")
    return code


@functools.lru_cache(256)
def _in_the_library(extent: str, arithmetic: int) -> int:
    probe = Definition.from_source(f"op extent(x[]) -> y[{extent}] {{ }}".encode(), None)
    return Call(probe, [Layout.dense(arithmetic, ())], (), Options()).infer()[0].shape[0]

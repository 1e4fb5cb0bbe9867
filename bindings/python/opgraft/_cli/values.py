"""Reads the NAME=VALUE words of a command."""

import ast
import re
import tokenize
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.definition import Definition
from .._errors import ArgumentError

_WORDS = {"true": True, "false": False, "inf": np.inf, "-inf": -np.inf, "nan": np.nan}


def read_values(op: Definition, words: Sequence[str], *, described: bool) -> dict[str, Any]:
    """Keyword arguments for the op. Only if `described` may an input be text such as "f32[3]"."""
    values: dict[str, Any] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals or not name:
            raise ArgumentError(f"{op.name}: expected NAME=VALUE, but got {word!r}")
        if name in values:
            raise ArgumentError(f"{op.label(name)} is given twice")
        if name in op.choice_names:
            values[name] = text
        elif name not in op.input_names:
            is_tuple = name in op.tuples and "," in text  # As in stride=2,1 or stride=[2,1].
            parts = text.strip(" ()[]").split(",") if is_tuple else [text]
            members = [_literal(part.strip(), otherwise=part) for part in parts]
            values[name] = members if is_tuple else members[0]
        elif described and re.fullmatch(r"\s*\w+\s*\[.*\]\s*", text):
            values[name] = text
        else:
            literal = _literal(text, otherwise=None)
            values[name] = _load(text, op.label(name)) if literal is None else literal
    return values


def _literal(text: str, otherwise: object) -> Any:
    try:
        value = _WORDS[text] if text in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return otherwise
    return value if isinstance(value, int | float | list) else otherwise


def _load(path: str, what: str) -> Any:
    try:
        array = np.load(path, allow_pickle=False)
    except OSError as error:
        reason = error.strerror or str(error)
    except (ValueError, EOFError, SyntaxError, tokenize.TokenError, zipfile.BadZipFile):
        reason = "it is no .npy file of numbers, or is cut short"
    else:
        if isinstance(array, np.ndarray):
            return array
        array.close()
        reason = "it is an .npz file, which holds several arrays"
    raise ArgumentError(
        f"{what} must be a .npy file, a list or a number, and {path!r} cannot be read: {reason}"
    )

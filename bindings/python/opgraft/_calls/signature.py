"""An op's parameters, as `inspect.signature` and `help` show them."""

import keyword
from inspect import Parameter, Signature
from typing import Any

from .._core.definition import Definition


def _is_spellable(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _unused(name: str, op: Definition) -> str:
    while name in op.input_names + op.attribute_names:
        name += "_"
    return name


def _inputs(op: Definition) -> list[Parameter]:
    """One that is called `lambda` goes by position, and so then do those before it."""
    parameters = []
    kind: Any = Parameter.POSITIONAL_OR_KEYWORD
    default: Any = None
    for at, name in reversed(list(enumerate(op.input_names))):
        if name not in op.optional_names:
            default = Parameter.empty  # Python allows none before a parameter that has none.
        if not _is_spellable(name):
            name, kind = _unused(f"input{at}", op), Parameter.POSITIONAL_ONLY
        parameters.append(Parameter(name, kind, default=default))
    return parameters[::-1]


def _default_of(op: Definition, name: str) -> object:
    values = tuple(op.defaults[member] for member in op.tuples.get(name, [name]))
    return Parameter.empty if None in values else values if name in op.tuples else values[0]


def signature_of(op: Definition) -> Signature:
    names = list(filter(_is_spellable, op.attribute_names))
    attributes = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=_default_of(op, name)) for name in names
    ]
    if len(names) < len(op.attribute_names):
        attributes.append(Parameter(_unused("attributes", op), Parameter.VAR_KEYWORD))
    return Signature(_inputs(op) + attributes)


def docstring_of(op: Definition) -> str:
    return f"{op.name}{signature_of(op)} -> {', '.join(op.output_names)}\n\n{op.comment}".strip()

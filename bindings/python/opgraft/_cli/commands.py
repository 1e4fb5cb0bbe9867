"""The commands that read, run and show an op. Each docstring is the command's help."""

import sys
import zipfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .._calls.arguments import bind
from .._calls.arrays import describe
from .._catalogue import ops
from .._core.call import Call, Plan
from .._core.definition import Definition
from .._core.library import ffi, from_c, lib, owned, raise_for, to_c
from .._core.options import current_options, options
from .._errors import ArgumentError, Error, SourceError
from .._op import Op
from .values import read_values


class FileError(Error):
    """Its message begins with a place, as a compiler's does."""


def _read(path: str, name: str | None) -> Definition:
    try:
        return Definition.from_file(path, name)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from None
    except SourceError as error:
        raise FileError(f"{path}:{error.line}:{error.column}: {error}") from None


def find_op(arguments: Namespace) -> Definition:
    source = arguments.source
    if source in dir(ops) and not Path(source).is_file():
        if arguments.name not in (None, source):
            raise ArgumentError(f"the catalogue's {source} has no op named {arguments.name}")
        return Definition.from_catalogue(source)
    if source.isidentifier() and not Path(source).exists():
        raise ArgumentError(f"{source} is neither a file nor one of {', '.join(dir(ops))}")
    return _read(source, arguments.name)


def target_of(arguments: Namespace) -> str:
    return arguments.target or ("cuda" if lib.og_device_count(lib.OG_DEVICE_CUDA) else "cpu")


def gradient_call(call: Call, fixed: Any) -> Call:
    """In every real input, with cotangents laid out as the outputs are."""
    op, outputs = call.definition, call.infer()
    inputs = [*call.inputs, *op.discrete_outputs(outputs), *op.real_outputs(outputs)]
    return Call(op.vjp(op.real_input_names), inputs, fixed, call.options)


def check(arguments: Namespace) -> int:
    """Checks files, and prints each error as FILE:LINE:COLUMN: message."""
    failures = 0
    for path in arguments.files:
        try:
            _read(path, None)
        except FileError as error:
            print(error, file=sys.stderr)
            failures += 1
        except ArgumentError:  # It holds several ops, which have all been checked.
            pass
    return min(failures, 1)


def grad(arguments: Namespace) -> None:
    """Prints the op that gives an op's gradients."""
    wrt = arguments.wrt and [name.strip() for name in arguments.wrt.split(",")]
    print(Op(find_op(arguments)).vjp(wrt).source, end="")


def run(arguments: Namespace) -> None:
    """Runs an op on .npy files, and saves or prints its outputs by name."""
    definition = find_op(arguments)
    op, values = Op(definition), read_values(definition, arguments.values, described=False)
    with options(device=arguments.device):
        outputs = op(**values)
        results = dict(zip(op.outputs, outputs if len(op.outputs) > 1 else [outputs], strict=True))
        if arguments.grad:
            # The gradient's own names for them clash with no other.
            gradients = op.grad(**values)
            results |= zip(op.vjp(gradients).outputs, gradients.values(), strict=True)
    if arguments.output is None:
        for name, array in results.items():
            print(f"{name} = {np.array2string(array, prefix=f'{name} = ')}")
        return
    # Not np.savez, which keeps some names for itself and changes that of the file.
    with zipfile.ZipFile(arguments.output, "w") as archive:
        for name, array in results.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def tune(arguments: Namespace) -> None:
    """Times other schedules of an op and its gradient on .npy files, and keeps the fastest."""
    definition = find_op(arguments)
    with options(device=arguments.device):
        Op(definition).tune(**read_values(definition, arguments.values, described=False))


def _calls(arguments: Namespace) -> list[Call]:
    """The op's, and with --grad its gradient's."""
    op = find_op(arguments)
    # No kernel depends on a real attribute, so one that has no default need not be given.
    reals = [
        name for name in op.attribute_names if op.tuples.get(name, [name])[0] in op.real_defaults
    ]
    values = dict.fromkeys(reals, 0.0) | read_values(op, arguments.values, described=True)
    op, inputs, (fixed, _) = bind(op, (), values)
    call = Call(op, describe(op, inputs), fixed, current_options())
    return [call, gradient_call(call, fixed)] if arguments.grad else [call]


def build(arguments: Namespace) -> None:
    """Writes NAME.c and NAME.h: plain C for an op, which needs nothing of opgraft's.

    A ? in a shape is a size that each call gives.
    """
    calls = _calls(arguments)
    path = Path(arguments.output or calls[0].definition.name)
    path = path.with_suffix("") if path.suffix in (".c", ".h") else path
    names = [to_c(path.name + ending, "the name") for ending in ("", "_grad")]
    functions = [
        (name, call.definition.handle, call.pointer)
        for name, call in zip(names, calls, strict=False)
    ]
    array, texts = ffi.new("og_function[]", functions), ffi.new("char*[2]")
    target = to_c(arguments.target, "the target")
    raise_for(lib.og_op_write_c(names[0], array, len(array), target, texts, texts + 1))
    for suffix, text in zip((".h", ".c"), [owned("og_text", text) for text in texts], strict=True):
        path.with_suffix(suffix).write_text(from_c(text), encoding="utf-8")


def emit(arguments: Namespace) -> None:
    """Prints the CUDA or C that an op becomes at the given shapes."""
    print(Plan(_calls(arguments)[-1]).emit(target_of(arguments)), end="")


def explain(arguments: Namespace) -> None:
    """Tells how an op would run at the given shapes, and why it is slow if it is."""
    plan = Plan(_calls(arguments)[-1])
    print(plan.explain(target_of(arguments), passes=arguments.passes), end="")


def list_catalogue(_: Namespace) -> None:
    """Lists the ops that come with the library."""
    for name in dir(ops):
        source = Definition.from_catalogue(name).source()
        print(source[: source.index("{", source.index(f"op {name}("))].rstrip(), end="\n\n")

"""The command line: its grammar, and how failures are shown."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence

from .._errors import Error
from . import bench, commands, doctor

_OP = "a file such as energy.og, or the name of an op in the catalogue"
_ARRAYS = "an input as x=x.npy, x=[1,2] or x=3, or an attribute as eps=0.01 or mode=max"
_SHAPES = "an input as 'x=f32[1024,3]' or x=x.npy, or an attribute as eps=0.01 or mode=max"
_TARGET = (
    "cpu, cuda for this machine's GPU, or an architecture such as sm_90 "
    "(default: cuda if there is a GPU)"
)


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="opgraft",
        description="Fast, differentiable tensor operators from a few lines of text.",
        epilog="'opgraft COMMAND --help' tells more. The exit status is 1 after a failure.",
        allow_abbrev=False,
    )
    parsers = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(
        name: str, run: Callable[[argparse.Namespace], int | None], example: str
    ) -> argparse.ArgumentParser:
        about = run.__doc__ or ""
        each = parsers.add_parser(
            name,
            help=about.partition("\n")[0],
            description=about,
            epilog=f"Example: opgraft {name} {example}",
            allow_abbrev=False,  # Or a later flag could break a script.
        )
        each.set_defaults(run=run)
        return each

    def on_an_op(each: argparse.ArgumentParser, values: str = "") -> argparse.ArgumentParser:
        each.add_argument("source", metavar="OP", help=_OP)
        if values:
            each.add_argument("values", metavar="NAME=VALUE", nargs="*", help=values)
        each.add_argument("--name", help="picks one of several ops in a file")
        return each

    check = add("check", commands.check, "energy.og")
    check.add_argument("files", metavar="FILE.og", nargs="+")

    grad = on_an_op(add("grad", commands.grad, "scale --wrt x"))
    grad.add_argument("--wrt", metavar="x,a", help="the inputs (default: every real one)")

    run = on_an_op(
        add("run", commands.run, "potential x=x.npy eps=0.01 --grad -o out.npz"), _ARRAYS
    )
    run.add_argument(
        "--grad", action="store_true", help="also the gradient of the outputs' sum, as d_x for x"
    )
    run.add_argument("-o", "--output", metavar="FILE.npz", help="without it, results are printed")
    tune = on_an_op(add("tune", commands.tune, "potential x=x.npy --device cuda"), _ARRAYS)
    for each in run, tune:
        each.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="default: cpu")

    example = "potential 'x=f32[1024,3]' --target sm_90"
    emit = on_an_op(add("emit", commands.emit, example), _SHAPES)
    explain = on_an_op(add("explain", commands.explain, example), _SHAPES)
    for each in emit, explain:
        each.add_argument("--target", help=_TARGET)
        each.add_argument("--grad", action="store_true", help="for the gradient instead")
    explain.add_argument("--passes", action="store_true", help="show each stage of the compiler")
    timing = on_an_op(add("bench", bench.bench, "potential 'x=f32[1024,3]'"), _SHAPES)
    timing.add_argument("--target", help=f"{_TARGET}. An architecture must be this machine's")

    build = on_an_op(add("build", commands.build, "potential 'x=f32[?,3]' --grad"), _SHAPES)
    build.add_argument("--grad", action="store_true", help="also its gradient, as NAME_grad")
    build.add_argument("-o", "--output", metavar="NAME", help="default: the op's name")
    build.add_argument(
        "--target",
        default="x86-64-v3",
        help="the processor to tune for, though the code runs on any (default: x86-64-v3)",
    )

    add("list", commands.list_catalogue, "")
    add("doctor", doctor.doctor, "")
    cache = add("cache", doctor.cache, "clear")
    cache.add_argument("action", choices=["info", "clear"], nargs="?", default="info")
    return parser, parsers.choices


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser, by_command = _parsers()
    if words and words[0] in by_command:
        # Only this lets options stand between values, and it takes no subcommands.
        parsed = by_command[words[0]].parse_intermixed_args(words[1:])
    else:
        parsed = parser.parse_args(words or ["--help"])
    try:
        status: int = parsed.run(parsed) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # As after `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except commands.FileError as error:
        print(error, file=sys.stderr)
    except (Error, OSError, MemoryError) as error:
        print(f"opgraft: {error}", file=sys.stderr)
    return 1

"""The package's imports point one way."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "bindings" / "python" / "opgraft"

# From the bottom up. Each may import only from those before it.
LAYERS = [
    "_errors",
    "_core",
    "_frameworks",
    "_calls",
    "_tracers",
    "_op",
    "_catalogue",
    "_bundle",
    "_gradcheck",
    "_hash_grid",
    "_notebook",
    "_pygments",
    "compat",
    "torch",
    "_cli",
    "__init__",
    "__main__",
]

MODULES = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.rglob("*.py")}


def module_at(*names):
    return next((each for each in (names, (*names, "__init__")) if each in MODULES), None)


def imported_by(module):
    """Also inside functions, and in the strings that `our_module` is given."""
    nodes = list(ast.walk(ast.parse(MODULES[module].read_text())))
    # A piece of an f-string, as in f"{package}._private", names nothing of ours.
    pieces = {piece for node in nodes if isinstance(node, ast.JoinedStr) for piece in node.values}
    for node in nodes:
        match node:
            case ast.ImportFrom(level=level, module=name, names=aliases) if level:
                source = (*module[:-level], *(name.split(".") if name else ()))
                yield from (module_at(*source, each.name) or module_at(*source) for each in aliases)
            case ast.Constant(value=str(text)) if text.startswith("._") and node not in pieces:
                yield module_at(*text.split(".")[1:])


IMPORTS = [(module, target) for module in MODULES for target in imported_by(module)]


def test_every_import_names_a_module():
    assert [module for module, target in IMPORTS if target is None] == []


def test_no_import_points_up():
    assert sorted({module[0] for module in MODULES}) == sorted(LAYERS)
    assert [(a, b) for a, b in IMPORTS if LAYERS.index(a[0]) < LAYERS.index(b[0])] == []


@pytest.mark.parametrize("depth", range(1, max(map(len, MODULES)) + 1))
def test_no_folders_or_modules_import_each_other(depth):
    graph = defaultdict(set)
    for module, target in IMPORTS:
        if module[:depth] != target[:depth]:
            graph[module[:depth]].add(target[:depth])
    graphlib.TopologicalSorter(graph).prepare()

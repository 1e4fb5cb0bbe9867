"""Checks that each file of jit/ and capi/ includes only from its own layer and those below it.

The layers have one order, so this also rules out a circle among them.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from tools.includes import includes_of

# Lowest first. A layer is a folder, with those of its subfolders that are not listed themselves, or
# a .h and a .cpp of one name.
LAYERS = [
    "templates/kernels",
    "jit/support",
    "jit/os",
    "jit/ir",
    "jit/ir/proof",
    "jit/ir/print",
    "jit/call",
    "jit/lang",
    "jit/derive",
    "jit/reference",
    "jit/value",
    "jit/program",
    "jit/specialise",
    "jit/ragged",
    "jit/scatter",
    "jit/ordered",
    "jit/passes",
    "jit/kernel",
    "jit/cost",
    "jit/lower",
    "jit/contraction",
    "jit/team",
    "jit/schedule",
    "jit/describe",
    "jit/emit",
    "jit/standalone",
    "jit/tuned",
    "jit/inspect",
    "jit/weigh",
    "jit/pipeline",
    "jit/runtime/diagnostics",
    "jit/runtime/cache",
    "jit/runtime/device",
    "jit/runtime/cpu",
    "jit/runtime/cuda",
    "jit/runtime/bundle",
    "jit/runtime/variants",
    "jit/runtime/report",
    "jit/runtime",
    "capi",
    "capi/xla",
]


def faults(root: Path, layers: list[str]) -> Iterator[str]:
    files = [
        file for top in ("jit", "capi", "templates") for file in sorted((root / top).rglob("*"))
    ]
    layer_of: dict[Path, str] = {}
    for file in (file for file in files if file.suffix in (".h", ".cpp")):
        path = file.relative_to(root)
        # A header does not belong to a folder of its own name that stands beside it.
        stem = [] if file.with_suffix("").is_dir() else [path.with_suffix("")]
        if enclosing := [str(name) for name in (*stem, *path.parents) if str(name) in layers]:
            layer_of[file] = enclosing[0]
        else:
            yield f"{path}: is in no layer"
    for layer in layers:
        if layer not in layer_of.values():
            yield f"{layer}: is a layer with no file"
    for file, layer in layer_of.items():
        for line, header in includes_of(file, (root,)):
            included = f"{file.relative_to(root)}:{line}: includes {header.relative_to(root)}"
            if header not in files:
                yield f"{included}, which is outside jit/ and capi/"
            elif header in layer_of and layers.index(layer_of[header]) > layers.index(layer):
                yield f"{included}, but {layer_of[header]} is above {layer}"


if __name__ == "__main__":
    if found := list(faults(Path(__file__).resolve().parents[1], LAYERS)):
        sys.exit("\n".join([*found, "LAYERS in tools/layers.py has the order of the layers."]))

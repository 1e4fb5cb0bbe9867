"""Holds the C interface against its baseline. Run this file to record an addition there.

libabigail reads debug information, and sees no constant that a function does not mention. So it is
given a small library made from the header alone, with every function and one named after each
constant. The real one is
compiled against that header, and must export just those functions.
"""

import re
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

HEADER = Path(__file__).parents[2] / "capi" / "opgraft.h"
BASELINE = Path(__file__).with_name("opgraft.abi")

# As the header says, these may gain fields at their ends.
_GROWING = r"og_(?:call|run_options|signature|[a-z]+_info)"


def functions_in(header):
    """The declaration of each, by name."""
    pattern = r"(?m)^(\w[^(;{\n]*?\b(og_\w+)\([^;]*\));"
    return {name: declaration for declaration, name in re.findall(pattern, header)}


def _stand_in(header, folder):
    constants = [
        pair for pair in re.findall(r"\b(OG_\w+) = (\d+)", header) if pair[0] != "OG_VERSION"
    ]
    source = [
        header,
        *(f"void {name}_is_{value}(void) {{}}" for name, value in constants),
        *(f"{declaration} {{}}" for declaration in functions_in(header).values()),
    ]
    Path(folder, "opgraft.c").write_text("\n".join(source))
    command = ["cc", "-g", "-w", "-shared", "-fPIC", "-nostdlib", "opgraft.c", "-o", "opgraft.so"]
    subprocess.run(command, cwd=folder, check=True)
    return Path(folder, "opgraft.so")


def describe(header):
    with tempfile.TemporaryDirectory() as folder:
        bare = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-architecture"]
        command = ["abidw", *bare, "--type-id-style", "hash", _stand_in(header, folder)]
        return subprocess.check_output(command, text=True)


def _without_new_fields(header):
    """libabigail can be told to allow those, but then overlooks any other change to the struct."""
    known = {each.get("name"): len(each) for each in ElementTree.parse(BASELINE).iter("class-decl")}

    def shortened(struct):
        fields = re.findall("[^;]*;", struct[2])[: known.get(struct[1])]
        return f"struct {struct[1]} {{{''.join(fields)}}}"

    return re.sub(
        rf"(?s)struct ({_GROWING}) {{(.*?)}}", shortened, re.sub(r"(?s)/\*.*?\*/", "", header)
    )


def changes(header, *, additions=False):
    """libabigail's report of what differs from the baseline: by default, only of what breaks it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "now").write_text(
            describe(header if additions else _without_new_fields(header))
        )
        command = ["abidiff", *([] if additions else ["--no-added-syms"]), BASELINE, "now"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        return f"status {done.returncode}\n{done.stdout}{done.stderr}" if done.returncode else ""


if __name__ == "__main__":
    if report := BASELINE.exists() and changes(HEADER.read_text()):
        raise SystemExit(f"The header breaks the baseline:\n{report}")
    BASELINE.write_text(describe(HEADER.read_text()))

"""Prints docs/catalogue.md, from the opening comment and the signature of each templates/ops file.

The comment's first paragraph gives the op's meaning, and its last what the op replaces.
"""

import re
from pathlib import Path

_OPS = Path(__file__).parents[1] / "templates" / "ops"

_INTRODUCTION = """\
<!-- `make format` writes this page from templates/ops. -->

# The catalogue

These ops come with the library, as `og.ops.<name>` in Python and `Opgraft.ops.<name>` in Julia.
Each is one file in [the op language](language.md), and each real input has gradients of any order.
[Drop-ins](pytorch.md#drop-ins) offer several under the names and signatures that they replace.
"""


def _section(path: Path) -> str:
    found = re.match(r"((?:#.*\n)+?)#\n(# Replaces (?:.*\n)+?)(op [^{]*) \{", path.read_text())
    if not found:
        raise SystemExit(
            f"{path} must open with its meaning, a paragraph 'Replaces ...' and its op"
        )
    meaning, replaces = (re.sub(r"(?m)^# ?", "", comment) for comment in found.group(1, 2))
    heading = f"## [`{path.stem}`](../templates/ops/{path.name})\n"
    return "\n".join([heading, f"```text\n{found[3]}\n```\n", meaning, replaces])


def page() -> str:
    return "\n".join([_INTRODUCTION, *map(_section, sorted(_OPS.glob("*.og")))])


if __name__ == "__main__":
    print(page(), end="")

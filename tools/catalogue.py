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

A signature lists the input tensors with their shapes, then after the `;` the attributes with their
defaults, and after the `->` the outputs. Pass inputs by position or name, and attributes by name:

```python
import numpy as np
import opgraft as og

image = np.ones((1, 3, 32, 32), np.float32)  # x[N, C, H, W]
boxes = np.float32([[2, 4, 20, 30], [0, 0, 8, 8]])  # boxes[R, 4]
y = og.ops.roi_align(image, boxes, batch=[0, 0], out_h=7, out_w=7)
assert y.shape == (2, 3, 7, 7)  # y[R, C, out_h, out_w]
```

In the ops on images, `x[N, C, H, W]` is PyTorch's batch, channels, height and width. In those on
video, `x[N, T, C, S]` has `T` frames of `S` pixels, and its channels make `G` groups.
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

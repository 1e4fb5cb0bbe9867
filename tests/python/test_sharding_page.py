"""The table in docs/sharding.md says truly where its ops can be cut."""

import re
from pathlib import Path

import pytest

from opgraft._core.call import Call
from opgraft._core.cuts import cuts_of
from opgraft._core.definition import Definition
from opgraft._core.layout import Layout
from opgraft._core.options import Options

PAGE = (Path(__file__).parents[2] / "docs" / "sharding.md").read_text()
ROWS = re.findall(r"^\| `(y\[.*?)` \| (\w+).*? \| (\w+)", PAGE, re.MULTILINE)


def test_the_table_is_found():
    assert len(ROWS) > 1


@pytest.mark.parametrize(("body", "along_rows", "along_columns"), ROWS)
def test_each_row(body, along_rows, along_columns):
    output = body.partition(" =")[0].replace("r", "R").replace("d", "D")
    op = Definition.from_source(f"op f(x[R, D], w[D]) -> {output} {{ {body} }}".encode(), None)
    layouts = [Layout.parse(text, "an input") for text in ("f32[4,6]", "f32[6]")]
    axes = {cut.inputs[0] for cut in cuts_of(Call(op, layouts, (), Options()))}
    assert ["cut" if axis in axes else "gathered" for axis in (0, 1)] == [along_rows, along_columns]

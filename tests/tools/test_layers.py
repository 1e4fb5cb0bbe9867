"""tools/layers.py, on a small tree."""

import pytest

from tools.layers import faults

LAYERS = ["jit/ir", "jit/ir/print", "jit/pipeline", "capi"]
TREE = {
    "jit/ir/op.h": '#include <vector>\n#include "jit/ir/unlisted/part.h"',
    "jit/ir/unlisted/part.h": "",
    "jit/ir/print/print.h": '#include "jit/ir/op.h"',
    "jit/pipeline.h": '#include "jit/ir/print/print.h"',
    "capi/op.cpp": '#include "jit/pipeline.h"',
}


def test_includes_may_point_down(tmp_path, write):
    write(TREE)
    assert list(faults(tmp_path, LAYERS)) == []


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        (
            {"jit/ir/op.cpp": '\n#include "jit/pipeline.h"'},
            "jit/ir/op.cpp:2: includes jit/pipeline.h, but jit/pipeline is above jit/ir",
        ),
        (
            {"jit/ir/print.h": '#include "print/print.h"'},
            "jit/ir/print.h:1: includes jit/ir/print/print.h, but jit/ir/print is above jit/ir",
        ),
        (
            {"capi/op.h": '#include "tests/aid.h"', "tests/aid.h": ""},
            "capi/op.h:1: includes tests/aid.h, which is outside jit/ and capi/",
        ),
        ({"jit/new/pass.h": ""}, "jit/new/pass.h: is in no layer"),
    ],
)
def test_a_fault_is_named(tmp_path, write, files, fault):
    write(TREE | files)
    assert list(faults(tmp_path, LAYERS)) == [fault]


def test_a_layer_that_has_gone_is_named(tmp_path, write):
    write(TREE)
    assert list(faults(tmp_path, [*LAYERS, "jit/old"])) == ["jit/old: is a layer with no file"]

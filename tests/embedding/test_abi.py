"""A program that was compiled against an earlier header must go on working."""

import abi
import pytest

HEADER = abi.HEADER.read_text()


def edited(old, new):
    assert HEADER.count(old) == 1
    return HEADER.replace(old, new)


def test_nothing_in_the_baseline_has_changed():
    assert abi.changes(HEADER) == ""


def test_the_baseline_guards_every_addition():
    assert abi.changes(HEADER, additions=True) == "", "run tests/embedding/abi.py"


def test_the_library_exports_the_headers_functions_and_nothing_else(run, library):
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert sorted(exported) == sorted(abi.functions_in(HEADER))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("int32_t og_version(void);", ""),
        (
            "og_context_create(og_device device, int32_t",
            "og_context_create(og_device device, int64_t",
        ),
        ("OG_F32 = 11,\n  OG_F64 = 12", "OG_F32 = 12,\n  OG_F64 = 11"),
        ("  OG_BACKEND_COMPILED = 1,\n", ""),
        ("struct og_call {\n", "struct og_call {\n  size_t more;\n"),
        ("  const char* choice;\n", "  const char* choice;\n  size_t more;\n"),
        ("  int64_t excess;\n", "  int32_t excess;\n  int64_t more;\n"),
    ],
)
def test_a_break_is_caught(old, new):
    assert abi.changes(edited(old, new)).startswith(("status 4\n", "status 12\n"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("int32_t og_version(void);", "int32_t og_version(void);\nvoid og_more(void);"),
        ("OG_F64 = 12", "OG_F64 = 12, OG_F8 = 13"),
        ("} og_call;", "  size_t more;\n} og_call;"),
    ],
)
def test_growth_is_no_break(old, new):
    assert abi.changes(edited(old, new)) == ""
    assert abi.changes(edited(old, new), additions=True) != ""

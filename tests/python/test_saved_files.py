"""Files as people save them: each gives the clean result, or an error that names the cause."""

import re
from pathlib import Path

import numpy as np
import pytest

import opgraft as og
from opgraft._cli import main

CLEAN = """\
# Shifts the values.
op shift(x[N]; mode: "up" | "down" = "up") -> y[N] {
  require N > 0, "no values"
  for i < N {
    # A comment ends with its line.
    y[i] += x[i] *
      2
    y[i] -= 25e-2 if mode == "up" else -1
  }
}
"""
X, Y = [1.0, 2.0], [1.75, 3.75]

READ = {
    "clean": CLEAN,
    "a byte order mark": "\ufeff" + CLEAN,
    "two such files joined": "\ufefffn unused() = 0\n\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "one CR": CLEAN.replace("line.\n", "line.\r"),
    "tabs": CLEAN.replace(" ", "\t"),
    "no last newline": CLEAN.rstrip(),
    "no newline after a last comment": CLEAN + "# The end.",
    "spaces at the ends of lines": CLEAN.replace("\n", " \t\n"),
    "non-breaking spaces": CLEAN.replace(" ", "\u00a0"),
    "thin spaces": CLEAN.replace(" ", "\u2009"),
    "ideographic spaces": CLEAN.replace("  ", "\u3000"),
    "Greek": CLEAN.replace("N", "Σ").replace("mode", "τρόπος").replace("Shifts", "Μετατοπίζει"),
    "Chinese": CLEAN.replace("shift", "平移").replace("N", "长度").replace("Shifts", "平移数值。"),
    "typeset comments and messages": CLEAN.replace("values", "\u201cvalues\u201d \u2212 1"),
}

# The bytes, the line at fault, and the cause.
REFUSED = {
    "UTF-16": (CLEAN.encode("utf-16"), 1, "UTF-16"),
    "UTF-16, big-endian": (("\ufeff" + CLEAN).encode("utf-16-be"), 1, "UTF-16"),
    "UTF-16 with no mark": (CLEAN.encode("utf-16-le"), 1, "UTF-16"),
    "UTF-32": (CLEAN.encode("utf-32"), 1, "UTF-32"),
    "Latin-1": (CLEAN.replace("no v", "né v").encode("latin-1"), 3, "not UTF-8"),
    "GBK": (CLEAN.replace("A comment", "注释").encode("gbk"), 5, "not UTF-8"),
    "a zero byte in a comment": (CLEAN.replace("A c", "A\0c").encode(), 5, "zero byte"),
    "a minus sign": (CLEAN.replace("-1", "\u22121").encode(), 8, "typeset minus sign"),
    "one in an exponent": (CLEAN.replace("e-2", "e\u22122").encode(), 8, "typeset minus sign"),
    "one in -=": (CLEAN.replace("-=", "\u2212=").encode(), 8, "typeset minus sign"),
    "a dash in ->": (CLEAN.replace("->", "\u2013>").encode(), 2, "minus sign or dash"),
    "curly quotes": (CLEAN.replace('"no values"', "\u201cno\u201d").encode(), 3, "curly quote"),
    "single ones": (CLEAN.replace('"down"', "\u2018down\u2019").encode(), 2, "curly quote"),
    "a full-width comma": (CLEAN.replace(",", "\uff0c").encode(), 3, "full-width form: write ','"),
    "a zero-width space": (CLEAN.replace("for", "fo\u200br").encode(), 4, "U\\+200B.*invisible"),
}


@pytest.fixture
def path(tmp_path):
    folder = tmp_path / "my ops (第二 copy)"
    folder.mkdir()
    return folder / "it's a $file; β=1.og"


def run_command(path, *values):
    """The outputs, or None after a failure."""
    saved = path.with_name("the results.npz")
    if main(["run", str(path), *values, "-o", str(saved)]) != 0:
        return None
    with np.load(saved) as results:
        return dict(results)


@pytest.mark.parametrize("text", READ.values(), ids=READ)
def test_a_file_gives_the_clean_result(text, path, monkeypatch):
    monkeypatch.setenv("OPGRAFT_BACKEND", "reference")
    path.write_bytes(text.encode())
    assert og.op(text)(X).tolist() == Y
    assert og.load(path)(X).tolist() == Y
    assert run_command(path, f"x={X}")["y"].tolist() == Y


@pytest.mark.parametrize(("saved", "line", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_file_is_refused_with_its_cause(saved, line, cause, path, capsys):
    path.write_bytes(saved)
    doors = [lambda: og.load(path)]
    if saved.decode(errors="ignore").encode() == saved:  # Or there is no such str.
        doors.append(lambda: og.op(saved.decode()))
    for read in doors:
        with pytest.raises(og.SourceError, match=f"(?s){cause}") as caught:
            read()
        assert caught.value.line == line
    assert main(["check", str(path)]) == 1
    assert re.match(f"(?s){re.escape(str(path))}:{line}:.*{cause}", capsys.readouterr().err)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("line", [1, 3])
def test_an_error_is_where_an_editor_shows_it(mark, line_end, line):
    before = f"# 注释{line_end}" * (line - 1)
    with pytest.raises(og.SourceError) as caught:
        og.op(f"{mark}{before}op f() -> y[] {{ y = z }}{line_end}# More.")
    assert (caught.value.line, caught.value.column) == (line, 21)
    assert f"{line} | op f() -> y[] {{ y = z }}\n" in str(caught.value)


def test_a_keyword_finds_the_name_that_python_respells():
    # Python's parser turns the micro sign into mu, and the lunate epsilon into the plain one.
    micro, lunate, plain = "\u00b5", "\u03f5", "\u03b5"
    op = og.op(f"op f({micro}[]; {lunate} = 0.0) -> y[] {{ y = {micro} + {lunate} }}")
    assert eval(f"op({micro}=1.0, {lunate}=2.0)", {"op": op}) == 3
    assert op(**{micro: 1.0, lunate: 2.0}) == 3
    with pytest.raises(og.ArgumentError, match=f"there is no input or attribute {plain}"):
        op(1.0, **{lunate: 2.0, plain: 3.0})


PICK = "op pick(x[N, M], at[N, M]: int) -> y like x { y[i, j] = x[i, at[i, j]] * j }"


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("endian", ["<", ">"])
def test_an_npy_file_may_have_any_order_of_axes_and_bytes(order, endian, path, capsys):
    x, at = np.arange(6).reshape(2, 3) / 4, np.array([[2, 0, 1], [1, 1, 0]])
    path.write_text(PICK)
    values = []
    for name, array, dtype in ("x", x, "f4"), ("at", at, "i2"):
        file = Path(path.parent, f"my {name}=1.npy")
        np.save(file, np.asarray(array, endian + dtype, order=order))
        values.append(f"{name}={file}")
    results = run_command(path, *values, "--grad")
    expected = np.take_along_axis(x, at, 1) * np.arange(3)
    np.testing.assert_array_equal(results["y"], np.float32(expected), strict=True)
    assert results["d_x"].tolist() == [[1, 2, 0], [2, 1, 0]]

    assert main(["emit", str(path), *values, "--target", "cpu"]) == 0
    native = np.asarray(x, "f4", order=order), np.asarray(at, "i2", order=order)
    assert capsys.readouterr().out == og.op(PICK).plan(*native).emit("cpu")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: whole[:-1], "cut short"),
        (lambda whole: whole[:20], "cut short"),
        (lambda whole: b"", "cut short"),
        (lambda whole: whole.replace(b"(3,)", b"(3,("), "no .npy file"),
        (lambda whole: b"1,2,3\n", "no .npy file"),
        (lambda whole: b"PK\3\4" + whole, "no .npy file"),
        (lambda whole: whole.replace(b"<f8", b"<c8"), "but got complex64"),
    ],
)
def test_a_bad_npy_file_is_refused_with_its_cause(damage, cause, tmp_path, capsys):
    file = tmp_path / "x.npy"
    np.save(file, np.ones(3, "<f8"))
    file.write_bytes(damage(file.read_bytes()))
    assert main(["run", "scale", f"x={file}", "a=1"]) == 1
    assert re.fullmatch(f"opgraft: scale: input x .*{cause}.*\n", capsys.readouterr().err)

"""A user's text stays text: it changes no generated code, no command line and no Python."""

import keyword
import pickle
import re
import shutil

import numpy as np
import pytest
import torch

import opgraft as og

# Each `$word` is a name. Scratch, a range check and a fold give the code all its kinds of names.
TEMPLATE = """
# $comment
op $op($x[$N, 8], $at[$N]: int; $gain = 2.0, $bins = 24, $mode: "plain" | $option = "plain")
    -> $y[$N, 8], $z[$bins if $mode == $option else 1] {
  require $N > 1, $message
  acc $h[$bins]
  for $i < $N {
    let $top = max($x[$i, $k] for $k < 8)
    $y[$i, $j] = $f($x[$i, $j] - $top) * $gain
    $h[$at[$i]] += $top
  }
  if $mode == $option { $z[$j] = $h[$j] ** 2 }
}
fn $f($a) { let $b = exp($a); return $b * $b }
"""
TEXTS = {"comment": "Plain.", "option": "other", "message": "too few"}
ROLES = sorted(set(re.findall(r"\$(\w+)", TEMPLATE)) - set(TEXTS))
PLAIN = {role: f"my_{role}" for role in ROLES}
WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# Reserved in the language, or functions that the template calls.
NOT_NAMES = "op fn let acc for if else and or not require return like true false pi inf nan max exp"
NOT_PLAIN = (
    r"""*/ // \" ' ''' "" " #error ??/ %s %n {0} $(a) `a` ; -o é 注 == "y" or """ + "\u2028\\"
)

X = np.linspace(0, 1, 24).reshape(3, 8)
AT = np.array([2, 0, 2])


def op_with(names=PLAIN, **texts):
    texts = TEXTS | texts
    for key in "option", "message":
        texts[key] = '"' + re.sub(r'["\\]', r"\\\g<0>", texts[key]).replace("\n", r"\n") + '"'
    return og.op(re.sub(r"\$(\w+)", lambda role: (names | texts)[role[1]], TEMPLATE))


def code_of(op, target, option="other"):
    """That of the op and of its gradient."""
    inputs, chosen = ("f32[1000,8]", "i32[1000]"), {op.attributes[-1]: option}
    backward = op.vjp().plan(*inputs, "f32[1000,8]", "f32[24]", **chosen)
    return op.plan(*inputs, **chosen).emit(target) + backward.emit(target)


def check_results(y, z):
    np.testing.assert_allclose(y, 2 * np.exp(2 * (X - X[:, -1:])), rtol=1e-5)
    np.testing.assert_allclose(z, np.bincount(AT, X[:, -1], 24) ** 2, rtol=1e-5)


@pytest.mark.parametrize("target", ["cpu", "sm_90"])
def test_names_change_nothing_in_the_code_but_names(target):
    plain = code_of(op_with(), target)
    shape, words = WORD.sub("?", plain), WORD.findall(plain)
    support = WORD.findall(plain[: plain.index("my_op")])
    # No name may hide one of these. The number of a local sets it apart within its kernel.
    needed = {*support, *(word for word in words if not re.search(r"my_|_\d+$", word))}
    # Every word of the code itself, its support code and macros included.
    names = sorted(set(words) - set(NOT_NAMES.split()))
    names += ["main", "M_PI", "_", "__", "_1", "θ", "β", "数", "é1", "a" * 60, "a" * 61]
    assert {"float", "og_real", "OG_LANES", "my_x_in0"} < set(names)
    names += names[: -len(names) % len(ROLES)]
    for first in range(0, len(names), len(ROLES)):
        given = dict(zip(ROLES, names[first : first + len(ROLES)], strict=True))
        code = code_of(op_with(given), target)
        assert WORD.sub("?", code) == shape, given
        changes = {pair for pair in zip(words, WORD.findall(code), strict=True) if len({*pair}) > 1}
        assert all("my_" in before for before, _ in changes), given
        assert not {after for _, after in changes} & needed, given


@pytest.mark.parametrize("target", ["cpu", "sm_90"])
def test_comments_messages_and_options_never_reach_the_code(target):
    text = NOT_PLAIN + "\n}"
    op = op_with(comment=NOT_PLAIN, option=text, message=text)
    assert code_of(op, target, text) == code_of(op_with(), target)


def test_a_message_and_an_option_come_back_as_they_were_written(backend):
    text = NOT_PLAIN + "\n}"
    op = op_with(comment=NOT_PLAIN, option=text, message=text)
    check_results(*pickle.loads(pickle.dumps(op))(X, AT, my_mode=text))
    printed = og.op(op.jvp().source)
    for call in lambda: op(X[:1], AT[:1]), lambda: printed(X[:1], AT[:1], X[:1], my_mode=text):
        with pytest.raises(og.ArgumentError, match=re.escape(text)):
            call()


def test_no_text_reaches_the_compilers_command_line(tmp_path, monkeypatch):
    compiler = tmp_path / "my cc"
    compiler.write_text(f'#!/bin/sh\necho "$@" >> "$0.log"\nexec {shutil.which("cc")} "$@"\n')
    compiler.chmod(0o700)
    monkeypatch.setenv("CC", str(compiler))
    for name, text in ("first", "plain"), ("second", NOT_PLAIN):
        path = tmp_path / f"-o {name}; $(a).og"
        path.write_text(op_with(PLAIN | {"op": name}, comment=text, message=text).source)
        check_results(*og.load(path)(X, AT, my_mode="other"))
    log = re.sub(r"opgraft-\w{6}", "opgraft-XXXXXX", (tmp_path / "my cc.log").read_text())
    first, second = log.splitlines()
    assert first == second


def test_words_of_python_are_names():
    names = [*sorted(set(keyword.kwlist) - set(NOT_NAMES.split())), "self", "args", "kwargs", "wrt"]
    op = og.op(f"op f({'[], '.join(names)}[]) -> y[] {{ y = {' + '.join(names)} }}")
    with og.options(backend="reference"):
        assert op(**dict.fromkeys(names, 1.0)) == len(names)
        assert op.grad(**dict.fromkeys(names, 2.0)) == dict.fromkeys(names, 1)


def in_torch(op, option):
    def run(x, at):
        return op(x, at, my_mode=option)

    return torch.compile(run, dynamic=True, fullgraph=True)(*map(torch.tensor, (X, AT)))


def in_jax(op, option):
    import jax

    return jax.jit(lambda x, at: op(x, at, my_mode=option))(np.float32(X), AT)


@pytest.mark.parametrize("trace", [in_torch, in_jax])
def test_text_passes_through_a_tracer(trace):
    # `_shapes` hands the size of an output to Python, which takes this name for a number.
    names = PLAIN | {"op": "数", "N": "\u0663n", "bins": "lambda"}
    op = op_with(names, comment=NOT_PLAIN, option=NOT_PLAIN, message=NOT_PLAIN)
    check_results(*trace(op, NOT_PLAIN))

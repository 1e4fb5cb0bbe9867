"""The Pygments lexer, and the TextMate grammar on the engine of the editor babi."""

import re
import shutil
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from babi.highlight import Grammars, highlight_line
from pygments import token

import opgraft as og

ROOT = Path(__file__).parents[2]

# The first that fits is taken.
KINDS_IN_PYGMENTS = {
    token.Comment: "comment",
    token.String: "string",
    token.Number: "number",
    token.Keyword.Type: "type",
    token.Keyword: "keyword",
    token.Operator.Word: "keyword",
    token.Operator: "operator",
    token.Name.Function: "function",
    token.Name: "name",
    token.Punctuation: "punctuation",
}
KINDS_IN_TEXTMATE = {
    "comment": "comment",
    "string": "string",
    "constant.numeric": "number",
    "storage.type.format": "type",
    "keyword.operator.opgraft": "operator",
    ("keyword", "storage", "constant"): "keyword",
    "entity.name.function": "function",
    "variable": "name",
    "punctuation": "punctuation",
}


@pytest.fixture(scope="module")
def pygments():
    """The lexer that the package's entry point names."""
    settings = (ROOT / "pyproject.toml").read_text()
    target = re.search(r'entry-points."pygments.lexers"\]\nopgraft = "(.*)"', settings)[1]
    lexer = EntryPoint("opgraft", target, "pygments.lexers").load()()

    def kind_of(given):
        return next((kind for key, kind in KINDS_IN_PYGMENTS.items() if given in key), None)

    return lambda source: [(x, kind_of(kind)) for kind, x in lexer.get_tokens(source) if x.strip()]


@pytest.fixture(scope="module")
def textmate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grammars")
    shutil.copy(ROOT / "editors" / "opgraft.tmLanguage.json", folder / "source.opgraft.json")
    compiler = Grammars(str(folder)).compiler_for_file("energy.og", "")

    def kind_of(scope):
        return next((x for key, x in KINDS_IN_TEXTMATE.items() if scope.startswith(key)), None)

    def tokens(source):
        state, found = compiler.root_state, []
        for line in source.splitlines():
            state, regions = highlight_line(compiler, state, line + "\n", first_line=False)
            found += [(line[start:end], kind_of(scopes[-1])) for start, end, scopes in regions]
        return [(text, kind) for text, kind in found if text.strip()]

    return tokens


@pytest.mark.parametrize("name", dir(og.ops))
def test_both_know_every_token_of_the_catalogue(name, pygments, textmate):
    source = (ROOT / "templates" / "ops" / f"{name}.og").read_text()
    tokens = pygments(source)
    assert textmate(source) == tokens
    assert [text for text, kind in tokens if kind is None] == []
    assert tokens[tokens.index(("op", "keyword")) + 1] == (name, "function")


@pytest.mark.parametrize("highlighter", ["pygments", "textmate"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            'import "a#b.og" # op x',
            {"keyword": "import", "string": '"a#b.og"', "comment": "# op x"},
        ),
        (
            "op 缩放(θ[..., N]?, s[S + 1]: offsets of N) -> y[N]: bf16, z updates θ, w sum like s",
            {"keyword": "op of updates sum like", "type": "offsets bf16", "function": "缩放"},
        ),
        ("x1 = 1_000 + .5 * 1e-3 - 0xFf // 2.", {"number": "1_000 .5 1e-3 0xFf 2.", "name": "x1"}),
        ("scan t < T reversed { var h = pi; break }", {"keyword": "scan reversed var pi break"}),
        ("let index = scan if var else format", {"name": "index scan var format"}),
        ("y[i] max= max(x[i] ?? 0, cos)", {"operator": "max= ??", "function": "max"}),
    ],
)
def test_each_word_has_its_kind(highlighter, line, expected, request):
    tokens = request.getfixturevalue(highlighter)(line)
    found = {wanted: " ".join(x for x, kind in tokens if kind == wanted) for wanted in expected}
    assert found == expected

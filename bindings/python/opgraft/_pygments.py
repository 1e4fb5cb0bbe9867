"""The op language for Pygments, which finds this through an entry point of the package."""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups, words
from pygments.token import (
    Comment,
    Keyword,
    Name,
    Number,
    Operator,
    Punctuation,
    String,
    Whitespace,
)

_NAME = r"[^\W\d]\w*"
_TYPES = "real|int|bool|index|offsets|wide|[iu]8|i16|i32|b?f16|f32|f64"
_RESERVED = ("let", "acc", "for", "if", "else", "require", "return", "like")


class OpgraftLexer(RegexLexer):
    """Words such as `scan` and `index` are not reserved, so their neighbours tell what they are."""

    name = "opgraft"
    aliases = ("opgraft", "og")
    filenames = ("*.og",)

    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"[\s\ufeff]+", Whitespace),
            (r"#.*", Comment.Single),
            (r""""(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'""", String),
            (r"0[xX][\da-fA-F_]+", Number.Hex),
            (r"(\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][+-]?\d+)?|\d[\d_]*[eE][+-]?\d+", Number.Float),
            (r"\d[\d_]*", Number.Integer),
            (rf"(op|fn)(\s+)({_NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Function)),
            (words(("op", "fn", *_RESERVED), suffix=r"\b"), Keyword),
            (words(("and", "or", "not"), suffix=r"\b"), Operator.Word),
            (words(("true", "false", "pi", "inf", "nan"), suffix=r"\b"), Keyword.Constant),
            (r"""import(?=[ \t]*["'])""", Keyword.Namespace),
            (r"keep(?=[ \t]+let\b)", Keyword),
            (r"(scan|var|updates|of)(?=[ \t]+(?!(if|else|for|and|or|like)\b)\w)", Keyword),
            (r"scan(?=[ \t]+[-(][^=\n]*<)|sum(?=[ \t]+like\b)", Keyword),
            (r"break(?=[ \t]*($|[};#]))|reversed(?=\s*\{)", Keyword),
            (rf"(:)([ \t]*)({_TYPES})\b", bygroups(Punctuation, Whitespace, Keyword.Type)),
            (r"(?<=[\w\]] )(max|min)=(?!=)|->|\?\?|[-+*/%<>=!&|^~]+|\?", Operator),
            (rf"{_NAME}(?=\()", Name.Function),
            (_NAME, Name),
            (r"\.\.\.|[()\[\]{},;:]", Punctuation),
        ]
    }

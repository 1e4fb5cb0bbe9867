"""The cell magic `%%opgraft`, for IPython and Jupyter."""

import re
import unicodedata
from typing import Any

from ._errors import ArgumentError, Error
from ._op import Op, op

# `op` is a reserved word, so outside comments and strings it always begins an op.
_OP_NAME = re.compile(r"""#.*|(["'])(?:\\.|(?!\1).)*\1|\bop\s+([^\s(#]+)""")


def _ops_in(source: str) -> list[Op]:
    names = [found[2] for found in _OP_NAME.finditer(source) if found[2]]
    return [op(source, name) for name in names] or [op(source)]  # Which says what is wrong.


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext opgraft` calls."""

    def opgraft(line: str, cell: str) -> None:
        """Defines each op in the cell as a variable of the same name."""
        try:
            if line.strip():
                raise ArgumentError(f"%%opgraft takes no arguments, but got {line.strip()!r}")
            # The empty line stands for the magic's, so that errors count lines as the cell does.
            ops = _ops_in("\n" + cell)
        except Error as error:
            # IPython shows this in place of a traceback, none of whose frames is the user's.
            lines = [f"{type(error).__name__}: {error}"]
            error._render_traceback_ = lambda: lines  # type: ignore[attr-defined]
            raise
        # Python looks a name up in this form.
        shell.push({unicodedata.normalize("NFKC", each.name): each for each in ops})

    shell.register_magic_function(opgraft, "cell")

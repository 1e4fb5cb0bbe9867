"""The ops that come with the library."""

import itertools

from ._definition import Definition
from ._library import from_c, lib
from ._op import Op


class _Catalogue:
    """Each attribute is an op, read when it is first used. `dir` lists them."""

    def __dir__(self) -> list[str]:
        names = itertools.takewhile(bool, map(lib.og_builtin_name, itertools.count()))
        return [from_c(name) for name in names]

    def __getattr__(self, name: str) -> Op:
        if name not in dir(self):
            raise AttributeError(f"the catalogue has no op {name}; it has {', '.join(dir(self))}")
        op: Op = vars(self).setdefault(name, Op(Definition.from_catalogue(name)))
        return op

    def __repr__(self) -> str:
        return f"<opgraft.ops: {', '.join(dir(self))}>"


ops = _Catalogue()

"""The ops that come with the library."""

import itertools
import sys
from types import ModuleType

from ._core.definition import Definition
from ._core.library import from_c, lib
from ._op import Op


class _Catalogue(ModuleType):
    """Each attribute is an op, read when it is first used. `dir` lists them.

    It is a module because `torch.compile` asks a module for an attribute, where it would trace any
    other object's `__getattr__`, down into the library.
    """

    def __dir__(self) -> list[str]:
        names = itertools.takewhile(bool, map(lib.og_builtin_name, itertools.count()))
        return [from_c(name) for name in names]

    @property
    def __all__(self) -> list[str]:
        return dir(self)

    def __getattr__(self, name: str) -> Op:
        if name not in dir(self):
            raise AttributeError(f"the catalogue has no op {name}; it has {', '.join(dir(self))}")
        op: Op = vars(self).setdefault(name, Op(Definition.from_catalogue(name)))
        return op

    def __repr__(self) -> str:
        return f"<opgraft.ops: {', '.join(dir(self))}>"


ops = sys.modules["opgraft.ops"] = _Catalogue("opgraft.ops")

"""Tells of modules as they are imported, before their importers take any name from them."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType


@contextlib.contextmanager
def watching(wanted: Callable[[str], bool], tell: Callable[[ModuleType], None]) -> Iterator[None]:
    """Calls `tell` with each module, loaded or yet to be, whose name is `wanted`."""
    finder = _Finder(wanted, tell)
    sys.meta_path.insert(0, finder)
    try:
        for name, module in list(sys.modules.items()):
            if wanted(name) and module is not None:
                tell(module)
        yield
    finally:
        sys.meta_path.remove(finder)


@dataclass(eq=False)
class _Finder:
    wanted: Callable[[str], bool]
    tell: Callable[[ModuleType], None]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self.wanted(name):
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec, spec.loader, self)
        return spec


@dataclass(eq=False)
class _Loader(Loader):
    """Stands in for the real loader only until the module runs."""

    spec: ModuleSpec
    real: Loader
    finder: _Finder

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self.real.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self.spec.loader = self.real
        self.real.exec_module(module)
        if self.finder in sys.meta_path:
            self.finder.tell(module)

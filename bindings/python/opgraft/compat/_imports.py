"""Tells of modules as they are imported, before their importers take any name from them."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType


def watch(
    wanted: Callable[[str], bool], tell: Callable[[str, ModuleType], None]
) -> Callable[[], None]:
    """Tells of each module, loaded or yet to be, whose name is `wanted`. The result stops that."""
    for name, module in list(sys.modules.items()):
        if wanted(name) and module is not None:
            tell(name, module)
    finder = _Finder(wanted, tell)
    sys.meta_path.insert(0, finder)
    return lambda: sys.meta_path.remove(finder)


@dataclass(eq=False)
class _Finder:
    wanted: Callable[[str], bool]
    tell: Callable[[str, ModuleType], None]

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

    def __getattr__(self, name: str) -> object:
        return getattr(self.real, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self.real.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self.spec.loader = self.real
        self.real.exec_module(module)
        if self.finder in sys.meta_path:
            self.finder.tell(self.spec.name, module)

"""`import dedup`, `budget` and `pipelines`, as 0.1.0 released them. Nothing of ours uses these.

Each is installed as a small module (see `install/`) that puts another in its place: the user's own
of that name if there is one, else ours.
"""

import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType


class _SameModules(Loader):
    """Makes `dedup.settings` be `sixnd.dedup.settings`. Python would load it a second time."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package, _dot, rest = name.partition(".")
        ours = getattr(sys.modules.get(package), "__name__", None) == f"sixnd.{package}"
        return ModuleSpec(name, self) if ours and rest and find_spec(f"sixnd.{name}") else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(f"sixnd.{module.__name__}")


_SAME_MODULES = _SameModules()


def _hidden_by(file: str, name: str) -> Iterator[ModuleSpec | None]:
    """What Python would have found without this file. A folder with no `__init__.py` loses to any
    module, wherever the two are on the path."""
    others = [entry for entry in sys.path if not Path(entry, "sixnd", "bare_names.py").exists()]
    yield PathFinder.find_spec(name, others)
    beside = ModuleSpec(name, None)
    beside.submodule_search_locations = [file.removesuffix(".py")]
    yield beside
    for finder in sys.meta_path[sys.meta_path.index(PathFinder) + 1 :]:  # of editable installs
        yield finder.find_spec(name, None)


def _has_code(spec: ModuleSpec) -> bool:
    """A folder of data that happens to be called `dedup` is nobody's package."""
    folders = map(Path, spec.submodule_search_locations or ())
    return bool(spec.origin) or any(any(f.glob("*.py")) or any(f.glob("*/*.py")) for f in folders)


def resolve(name: str, file: str) -> None:
    """Replace the module `name`, which is being imported from `file`, with what it stands for."""
    if spec := next(filter(_has_code, filter(None, _hidden_by(file, name))), None):
        module = sys.modules[name] = module_from_spec(spec)
        if spec.origin and spec.loader:
            spec.loader.exec_module(module)
        else:
            # A namespace package searches the path again when that changes, and would find us.
            module.__path__ = list(module.__path__)
        return
    sys.modules[name] = import_module(f"sixnd.{name}")
    if _SAME_MODULES not in sys.meta_path:
        sys.meta_path.insert(0, _SAME_MODULES)

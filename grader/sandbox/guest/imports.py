"""Makes the working folder's files importable, without letting them shadow a library."""

import builtins
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.machinery import FileFinder, FrozenImporter, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from time import process_time
from types import ModuleType
from typing import Any

from grader.sandbox.loading import Importing

type Execute = Callable[[ModuleType, Path], None]

# A file that has a library's name is imported within this package, for the folder's code alone.
_OWN = "_student"
_NEVER_SHADOWED = {"torch", "numpy", *sys.builtin_module_names}
_IMPORTED_LATE = {*sys.stdlib_module_names, "sympy", "mpmath", "networkx", "functorch"}


class _Loader(SourceFileLoader):
    def __init__(self, execute: Execute, name: str, path: str) -> None:
        super().__init__(name, path)
        self._execute = execute

    def exec_module(self, module: ModuleType) -> None:
        self._execute(module, Path(os.path.normpath(self.path)))


class _Finder(FileFinder):
    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        return None if fullname in _IMPORTED_LATE else super().find_spec(fullname, target)


class Importer:
    """Has `execute` run each module of the folder, and announces the imports of libraries."""

    def __init__(self, root: Path, execute: Execute, announce: Callable[[Importing], None]) -> None:
        self._root, self._loader = root, partial(_Loader, execute)
        self._announce: Callable[[Importing], None] | None = announce
        self._started = process_time()  # moved on by the time that libraries take
        self._shadowed = {
            name
            for entry in root.iterdir()
            if _is_library(name := entry.name.removesuffix(".py")) and name not in _NEVER_SHADOWED
            if entry.suffix == ".py" or (entry / "__init__.py").exists()
            if not FrozenImporter.find_spec(name)
        }
        sys.modules[_OWN] = package = module_from_spec(ModuleSpec(_OWN, None, is_package=True))
        package.__path__ = [str(root)]
        sys.path.insert(0, str(root))
        sys.path_hooks.insert(0, self._finder)
        self._plain_import, builtins.__import__ = builtins.__import__, self._import

    def finish(self) -> None:
        """Stop announcing imports, now that the tests begin."""
        self._announce = None

    def module(self, path: str) -> ModuleType:
        """Import the file at a path in the folder, within the package that holds it."""
        file = self._root / path
        base = file.parent
        while base != self._root and (base / "__init__.py").exists():
            base = base.parent
        if base != self._root:  # src/, or a folder of scripts that import each other
            sys.path.append(str(base))
        start = self._root if base == file.parent else base
        parts = file.relative_to(start).with_suffix("").parts
        if any("." in part for part in parts):
            return self.script(file, {})
        name = ".".join(parts).removesuffix(".__init__")
        own = _is_library(parts[0]) and not _is_own(parts[0])
        return importlib.import_module(f"{_OWN}.{name}" if own else name)

    def script(self, file: Path, names: dict[str, Any]) -> ModuleType:
        """Run a file in a module of its own, which starts out with `names`."""
        loader = self._loader(name := f"{_OWN}_{len(sys.modules)}", str(file))
        spec = ModuleSpec(name, loader, origin=str(file))
        spec.has_location = True
        sys.modules[name] = module = module_from_spec(spec)
        vars(module).update(names)
        loader.exec_module(module)
        return module

    def _finder(self, path: str) -> FileFinder:
        folder = Path(os.path.normpath(Path(path).absolute()))
        if not (folder.is_relative_to(self._root) and folder.is_dir()):
            raise ImportError("not in the working folder")
        return _Finder(path, (self._loader, [".py"]))  # type: ignore[arg-type]

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if isinstance(globals, dict) and isinstance(globals.get("__loader__"), _Loader):
            if level == 1 and not globals.get("__package__"):  # `from . import x` in no package
                return self._plain_import(f"{_OWN}.{name}".strip("."), fromlist=fromlist)
            if not level and top in self._shadowed:
                found = self._plain_import(f"{_OWN}.{name}", fromlist=fromlist)
                return found if fromlist else sys.modules[f"{_OWN}.{top}"]
        if self._announce and not level and _is_new(name, fromlist) and not _is_own(top):
            with self._library(self._announce):
                return self._plain_import(name, globals, locals, fromlist, level)
        return self._plain_import(name, globals, locals, fromlist, level)

    @contextmanager
    def _library(self, announce: Callable[[Importing], None]) -> Iterator[None]:
        spent, self._announce = process_time() - self._started, None
        announce(Importing(False, spent))
        try:
            yield
        finally:
            self._started, self._announce = process_time() - spent, announce
            announce(Importing(True, spent))


def _is_library(name: str) -> bool:
    return name in sys.modules or name in _IMPORTED_LATE


def _is_own(name: str) -> bool:
    """Return whether a top-level name leads into the working folder."""
    if module := sys.modules.get(name):
        spec = getattr(module, "__spec__", None)
    else:
        spec = PathFinder.find_spec(name)
    # A folder without __init__.py has no origin, and nothing slow to run.
    return spec is not None and (isinstance(spec.loader, _Loader) or spec.origin is None)


def _is_new(name: str, fromlist: Any) -> bool:
    """Return whether an import has anything left to load."""
    known = getattr(sys.modules.get(name), "__dict__", None)
    return known is None or any(item not in known and item != "*" for item in fromlist or ())

"""The folder in which a suite runs, and the student's code in it."""

import linecache
import os
import sys
import traceback
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import ModuleType

from grader.course.assignment import Settings
from grader.sandbox.guest.folder import as_module
from grader.sandbox.guest.in_process import hypothesis_private
from grader.sandbox.guest.in_process.importing import Importer
from grader.sandbox.guest.rules import Rules
from grader.sandbox.guest.runner import is_out_of_memory, seed_all
from grader.sandbox.in_process import WORK, Error, Run
from grader.sandbox.protocol import Place, as_text

_UNICODE_TABLES = "hypothesis/unicode_data/*/*"  # they take two seconds to build


class Workspace:
    """Lays the files out, and makes the working folder current."""

    def __init__(self, run: Run, settings: Settings, rules: Rules) -> None:
        self.root = Path(WORK).resolve()
        self.settings, self.rules, self._modules_before = settings, rules, len(sys.modules)
        own = run.submission.files | {settings.module: as_module(run.submission)}
        self.given = {name: data for name, data in run.layout.files.items() if name not in own}
        # The empty settings stop pytest's search before it leaves the sandbox's folder.
        _write(self.root.parent, run.layout.beside | {"pytest.ini": b""})
        _write(self.root, self.given | own)
        self.importer = Importer(self.root, run, settings, rules)
        self._enter()

    def _enter(self) -> None:
        os.chdir(self.root)
        sys.path[:0] = map(str, (self.root, self.root / "src", self.root.parent / "site"))
        hypothesis_private.move_in(self.root, self.root.parent / "hypothesis")
        seed_all(0)

    def caches(self) -> dict[str, bytes]:
        """Return what this run has compiled or built that is the same for every student."""
        outer = self.root.parent
        paths = [*outer.glob(_UNICODE_TABLES)]
        for path in (self.root / name for name in self.given if name.endswith(".py")):
            paths += path.parent.glob(f"__pycache__/{path.stem}.*-pytest-*.pyc")
        return {path.relative_to(outer).as_posix(): path.read_bytes() for path in paths}

    def imported(self) -> dict[str, ModuleType]:
        """Return the modules that have come from the working folder, by their paths in it."""
        start, found = f"{self.root}{os.sep}", {}
        # Touching the earlier ones would copy thousands of pages from the fork server.
        count = max(len(sys.modules) - self._modules_before, 0)
        for module in [*islice(reversed(sys.modules.values()), count)]:
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and file.startswith(start):
                found[Path(file.removeprefix(start)).as_posix()] = module
        return found

    def _place(self, file: str | None, line: int | None) -> Place | None:
        return (file, line or 1) if file and file in self.rules.files else None

    def describe(self, error: BaseException) -> Error:
        place, statement = None, ""
        for frame, line in traceback.walk_tb(error.__traceback__):
            file = frame.f_code.co_filename
            place = self._place(file, line) or place
            if not statement and file.startswith(str(self.root)):
                statement = linecache.getline(file, line or 0).strip()
        if isinstance(error, SyntaxError):
            place = self._place(error.filename, error.lineno) or place
        message = ""
        with suppress(Exception):  # the student may have written its __str__
            text = error.msg if isinstance(error, SyntaxError) else error
            message = "\n".join([str(text).strip(), *getattr(error, "__notes__", ())])
        return Error(
            as_text(type(error).__name__),
            as_text(message.replace(f"{self.root}{os.sep}", "")),
            place,
            as_text(statement),
            is_out_of_memory(error, message),
        )


def _write(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        with suppress(NotADirectoryError, IsADirectoryError, FileExistsError):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)

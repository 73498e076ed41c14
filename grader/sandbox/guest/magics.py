"""Stands in for IPython, as far as a notebook's magics can tell. Only `%run` does anything."""

import builtins
import sys
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

from grader.program import scripts

# Runs the file at a path in a new module, which starts out with the given names.
type RunScript = Callable[[PurePosixPath, dict[str, Any]], ModuleType]


def install(run_script: RunScript) -> None:
    """Give all code the built-ins of a notebook."""
    vars(builtins).update(get_ipython=partial(_Shell, run_script), display=print)


class _Shell:
    def __init__(self, run_script: RunScript) -> None:
        self._run_script = run_script

    def run_line_magic(self, name: str, line: str = "") -> None:
        if name == "run" and (script := scripts.script_in(line)):
            namespace = sys._getframe(1).f_globals
            shared = _public(namespace) if "-i" in line.split() else {}
            module = self._run_script(
                script if script.suffix else script.with_suffix(".py"), shared
            )
            namespace.update(_public(vars(module)))

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *args, **kwargs: None


def _public(namespace: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in namespace.items() if not name.startswith("__")}

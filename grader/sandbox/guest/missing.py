"""Finds the names that a student's module lacks, when a test or another module asks for one."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.errors import Refused
from grader.program.slicing import Program
from grader.submission import decode_module


class MissingNames:
    """A module's `__getattr__`. It tries what was left out, the `others`, and then the stub.

    `provide` runs the left-out statements that a name needs.
    """

    def __init__(self, module: ModuleType, provide: Callable[[str], None], stub: Path | None):
        self._module, self._provide, self._stub_file = module, provide, stub
        self.others: list[ModuleType] = []
        self.lent: set[str] = set()  # the names that were looked for in the stub
        vars(module)["__getattr__"] = self

    @cached_property
    def _stub(self) -> Program | None:
        if file := self._stub_file:
            try:
                return Program(decode_module(str(file), file.read_bytes()), ())
            except OSError, Refused:
                pass
        return None

    def __call__(self, name: str) -> Any:
        namespace = vars(self._module)
        if name == "__all__" and self._stub:  # a star import, which counts on the stub's names
            for given in sorted(self._stub.names - {"*", name}):
                hasattr(self._module, given)
        elif not name.startswith("__"):
            self._provide(name)
            if name not in namespace and self._stub and name in self._stub.names - self.lent:
                self._lend(self._stub, name)
            for other in self.others:
                if name not in namespace and hasattr(other, name):
                    return getattr(other, name)
        if name not in namespace:
            raise AttributeError(f"module {self._module.__name__!r} has no attribute {name!r}")
        return namespace[name]

    def _lend(self, stub: Program, name: str) -> None:
        """Define a name as the stub does, with the student's own names where they have them."""
        namespace = vars(self._module)
        needed = sorted(stub.needed([name]), key=lambda statement: statement.index)
        names = {bound for statement in needed for bound in statement.binds}
        for bound in sorted(names - namespace.keys()):
            self._provide(bound)
        names -= namespace.keys()
        self.lent |= names
        for statement in needed:
            if statement.code and names & (statement.binds | statement.changes):
                exec(statement.code, namespace)

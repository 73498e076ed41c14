"""Commands to suggest, in the form in which the student can type them."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
lazy import json
lazy import shutil


@dataclass(frozen=True)
class Commands:
    """The commands about one assignment, with the options that the student gave."""

    id: str
    file: Path | None = None
    device: str = "auto"
    public: bool = False
    course: Path | None = None

    def check(self, exercise: str = "") -> str:
        return self._check({"exercise": exercise})

    def check_all(self) -> str:
        return self._check({"all": True})

    def hint(self, exercise: str) -> str:
        if _by_make() and not self.course:
            return _joined(["make", "hint", f"ASSIGN={self.id}", f"EXERCISE={exercise}"])
        course = ["--course", str(self.course)] if self.course else []
        return _joined([*_program(), "hint", self.id, exercise, *course])

    def _check(self, first: dict[str, object]) -> str:
        device = self.device != "auto" and self.device
        options = first | {"file": self.file, "device": device}
        options |= {"public": self.public, "course": self.course}
        given = {name: value for name, value in options.items() if value}
        if _by_make() and not self.public and not self.course:
            settings = (f"{n.upper()}={1 if v is True else v}" for n, v in given.items())
            return _joined(["make", "check", f"ASSIGN={self.id}", *settings])
        words = [*_program(), "check", self.id]
        for name, value in given.items():
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
        return _joined(words)


@dataclass(frozen=True)
class Calls:
    """The same commands, as calls in a notebook."""

    id: str
    course: str | os.PathLike[str] | None = None

    def check(self, *exercises: str) -> str:
        return self._call("check", *map(_literal, exercises))

    def check_all(self) -> str:
        return self._call("check", "all=True")

    def hint(self, exercise: str) -> str:
        return self._call("hint", _literal(exercise))

    def _call(self, function: str, *arguments: str) -> str:
        course = [f"course={_literal(os.fspath(self.course))}"] if self.course else []
        return f"grader.{function}({', '.join([_literal(self.id), *arguments, *course])})"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _by_make() -> bool:
    """Return whether the course's Makefile, which exports ASSIGN, started this command."""
    return {"MAKELEVEL", "ASSIGN"} <= os.environ.keys()


def _program() -> list[str]:
    """Return how to start the grader, which is seldom on a student's PATH."""
    if shutil.which("grader"):
        return ["grader"]
    started = Path(sys.argv[0])
    return [str(started)] if started.stem == "grader" else [sys.executable, "-m", "grader"]


def _joined(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)

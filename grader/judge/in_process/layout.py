"""Chooses the files for the sandbox of each suite: the staff's, and those of the student."""

import configparser
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path, PurePosixPath

from msgspec.structs import replace
lazy from packaging.requirements import Requirement

from grader.course import Assignment
from grader.course.files import counted, is_students, is_test, staff_files, tree
from grader.sandbox.in_process import Layout
from grader.submission import Submission

_SETTINGS = r"\.?pytest\.(ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg"
_TESTS = r"conftest\.py|test_[^/]*\.py|[^/]*_test\.py"
_steers_pytest = re.compile(rf"(.*/)?({_SETTINGS}|{_TESTS})").fullmatch
_PROGRAM_NAME = re.compile(rb"""\bname\s*=\s*["']([\w.-]+)["']""")


def is_handed_in(assignment: Assignment, name: str) -> bool:
    """Return whether a file is the student's. No wildcard makes a test or a setting theirs."""
    if _steers_pytest(name):
        return name in (*assignment.modules, *assignment.hand_in)
    return is_students(assignment, name)


def staff_layout(assignment: Assignment, hidden: bool) -> Layout:
    """Return the public folder, and for the hidden suite the tests of solutions/ over it."""
    own = paths = staff_files(assignment)
    if hidden:
        own = _hidden_files(assignment)
    # The judge's own suites hold expected values, and the settings hold rubrics.
    withheld = {"assignment.toml"}
    if any(exercise.in_process is None for exercise in assignment.exercises.values()):
        withheld |= {"test_public.py", "test_hidden.py"}
    files = {
        name: path.read_bytes() for name, path in (paths | own).items() if name not in withheld
    }
    beside = {f"site/{path.name}": path.read_bytes() for path in assignment.shared_modules}
    sources = frozenset(name for name in own if name in files)
    return Layout(files, sources, beside | dict(_metadata(files)), _plugins(assignment))


def _hidden_files(assignment: Assignment) -> dict[str, Path]:
    """Return the files of solutions/ that are tests, by their names or by the arguments."""
    paths = tree(assignment.staff_folder)
    answers = [name for name in paths if is_handed_in(assignment, name)]
    words = (w for e in assignment.exercises.values() for w in shlex.split(e.in_process or ""))
    named = {word.partition("::")[0].rstrip("/") for word in words}
    # A folder that holds part of the model may hold its helpers too.
    named = {path for path in named if not any(f"{n}/".startswith(f"{path}/") for n in answers)}
    return {
        name: path
        for name, path in paths.items()
        if name not in answers
        if is_test(assignment, name)
        or _steers_pytest(name)
        or any(f"{name}/".startswith(f"{start}/") for start in named)
    }


def laid_over(assignment: Assignment, submission: Submission, layout: Layout) -> Submission:
    """Return the student's files that count: not their own tests, conftest.py or settings."""
    files = {
        name: data
        for name, data in counted(assignment, submission, layout.files).files.items()
        if name == submission.main or is_handed_in(assignment, name) or not _steers_pytest(name)
    }
    return replace(submission, files=files)


def _plugins(assignment: Assignment) -> tuple[str, ...]:
    """Return the pytest plugins of the packages in `requires`. No others are loaded."""
    needs = [Requirement(text) for text in assignment.requires]
    names = {need.name for need in needs if not need.marker or need.marker.evaluate()}
    points = (distribution(name).entry_points for name in sorted(names - {"hypothesis"}))
    return tuple(point.module for own in points for point in own.select(group="pytest11"))


def _metadata(files: dict[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield what installing the folder would leave for `importlib.metadata` to find."""
    project = _project(files)
    packages = (PurePosixPath(name.removeprefix("src/")).parts for name in files)
    names = {parts[0] for parts in packages if parts[1:] == ("__init__.py",)}
    for name in sorted(names | {project.get("name", "")} - {""}):
        version = project.get("version", "0")
        folder = f"site/{re.sub(r'[-_.]+', '_', name).lower()}-{version}.dist-info"
        text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        yield f"{folder}/METADATA", text.encode()


def _project(files: dict[str, bytes]) -> dict[str, str]:
    """Return the name and version that the folder declares, in any of the usual three files."""
    found: dict[str, str] = {}
    if match := _PROGRAM_NAME.search(files.get("setup.py", b"")):
        found["name"] = match[1].decode()
    with suppress(configparser.Error, KeyError, ValueError):
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(files["setup.cfg"].decode())
        found |= parser["metadata"]
    with suppress(KeyError, ValueError):
        found |= tomllib.loads(files["pyproject.toml"].decode())["project"]
    plain = re.compile(r"[\w.+!-]+").fullmatch
    return {key: found[key] for key in ("name", "version") if plain(str(found.get(key, "")))}

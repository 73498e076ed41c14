"""Which of an assignment's files go out to students. Whatever else lies in its folder stays."""

import re
from pathlib import Path
from urllib.parse import unquote

import tomlkit

from grader.course import Assignment
from grader.course.files import given_files, is_students, is_test, matches_any, tree
from grader.publish.ledger import Files
from grader.student.work import notebook_file

# Where pytest, and a package that asks for its own metadata, find their settings.
_PROJECT_FILES = (
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"),
    *("pyproject.toml", "setup.cfg", "setup.py"),
)
# To tomlkit, the comments above a table belong to the table before it.
_COMMENTS_ON_QUESTIONS = re.compile(
    r"(?m)(?:^[ \t]*(?:#.*)?\n)+(?=[ \t]*(?:\[+ *questions\b|questions(?:\.\S+)? *=))"
)
_LINK = re.compile(r"""(?:\]\( *<?|\]: +|\b(?:src|href)=["'])([^\s"'<>)#?]+)""")


def public_files(assignment: Assignment) -> Files:
    """Return the files by their paths in the assignment's folder."""
    folder = assignment.folder
    tests = (name for name in tree(folder) if is_test(assignment, name))
    names = ["README.md", *given_files(assignment), *tests, *_linked(assignment)]
    paths = [*(folder / name for name in names), *project_files(folder)]
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in paths
        # The notebook is built afresh: the one that lies here may hold someone's answers.
        if path != notebook_file(assignment) and not _is_hidden_suite(assignment, path)
    }
    files["assignment.toml"] = _without_staff_keys(folder / "assignment.toml")
    return {
        name: data
        for name, data in files.items()
        if not (_is_stray(assignment, name, files) or _is_saved_work(assignment, name, data))
    }


def project_files(folder: Path) -> list[Path]:
    return [folder / name for name in _PROJECT_FILES if (folder / name).is_file()]


def _linked(assignment: Assignment) -> list[str]:
    handout = (assignment.folder / "README.md").read_text("utf-8-sig", "replace")
    links = {Path(unquote(link)).as_posix() for link in _LINK.findall(handout)}
    return [name for name in tree(assignment.folder) if name in links]


def _is_hidden_suite(assignment: Assignment, path: Path) -> bool:
    """Return whether it is a copy of the hidden suite, going by its name."""
    # An existing suite may well have a test_hidden_layers.py.
    existing = any(exercise.in_process for exercise in assignment.exercises.values())
    return path.match("test_hidden.py" if existing else "test_hidden*.py")


def _is_saved_work(assignment: Assignment, name: str, data: bytes) -> bool:
    """Return whether it is a binary file to hand in, such as weights that a TA has trained."""
    return (
        is_students(assignment, name) and b"\0" in data and not matches_any(name, assignment.data)
    )


def _is_stray(assignment: Assignment, name: str, files: Files) -> bool:
    """Return whether it is a module that no other file speaks of, such as an author's draft."""
    if "/" in name or not name.endswith(".py") or name in ("__init__.py", *_PROJECT_FILES):
        return False
    if is_students(assignment, name) or is_test(assignment, name):
        return False
    staff = [*assignment.staff_folder.rglob("*.py"), *assignment.shared_modules]
    texts = [
        *(data for other, data in files.items() if other != name),
        *map(Path.read_bytes, staff),
    ]
    stem = re.compile(rb"(?<!\w)%s(?!\w)" % re.escape(name.removesuffix(".py").encode()))
    return not (matches_any(name, assignment.data) or any(map(stem.search, texts)))


def _without_staff_keys(path: Path) -> bytes:
    settings = tomlkit.parse(_COMMENTS_ON_QUESTIONS.sub("\n", path.read_text("utf-8-sig")))
    settings.pop("canvas", None)
    if "questions" in settings:
        # Written anew, since a comment beside a question tells as much as its rubric.
        settings["questions"] = {
            name: {key: question[key] for key in ("points", "prompt")}
            for name, question in settings.pop("questions").unwrap().items()
        }
    return tomlkit.dumps(settings).encode()

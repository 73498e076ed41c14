"""What a course needs to run away from here: its assignments' files, and the grader itself."""

import hashlib
import json
import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote

from grader.authoring.verify import verify
from grader.course import Assignment, Course
from grader.errors import Refused
from grader.intake.code import load_submission
from grader.staff.outputs import write_file
from grader.student.work import notebook_file

Files = dict[str, bytes]  # by their paths in a course, with forward slashes

TEMPLATES = Path(__file__).with_name("templates")
_PACKAGE = Path(__file__).parents[1]
_LINK = re.compile(r"""(?:\]\( *<?|\]: +|\b(?:src|href)=["'])([^\s"'<>)#?]+)""")


def require_sound(course: Course, ids: Iterable[str]) -> None:
    if not verify(course, ids):
        raise Refused("Nothing was written. Fix the problems above, and run the command again.")


def public_paths(assignment: Assignment) -> list[Path]:
    """The list of what may go out. Whatever else lies in the assignment's folder stays."""
    folder = assignment.folder
    named = [folder / name for name in ("assignment.toml", "README.md", "test_public.py")]
    data = [folder / name for name in assignment.data]
    paths = [*named, *with_imports(assignment, assignment.stub), *data, *assignment.shared_modules]
    handout = (folder / "README.md").read_text(encoding="utf-8-sig", errors="replace")
    for link in map(unquote, _LINK.findall(handout)):
        # A notebook is built afresh: the one that lies here may hold someone's answers.
        inside = not Path(link).is_absolute() and ".." not in Path(link).parts and len(link) < 200
        if inside and (folder / link).is_file() and folder / link != notebook_file(assignment):
            paths.append(folder / link)
    return list(dict.fromkeys(paths))


def with_imports(assignment: Assignment, module: Path) -> list[Path]:
    """A module, and the files beside it that it imports."""
    return [module.parent / source.name for source in load_submission(assignment, module).sources]


def read(root: Path, paths: Iterable[Path]) -> Files:
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, [data])


def template(name: str) -> Files:
    """A folder of templates. `dot_` stands for a dot, which would make a file act on this repo."""
    folder = TEMPLATES / name
    files = read(folder, (path for path in sorted(folder.rglob("*")) if path.is_file()))
    return {path.replace("dot_", "."): data for path, data in files.items()}


def toolkit() -> Files:
    """A Makefile, and in .grader/ the source of this very grader, which it installs.

    The templates stay out: they are for authors, and hold the answers of the example course.
    """
    paths = (
        path
        for path in sorted(_PACKAGE.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
        if not path.is_relative_to(TEMPLATES)
        and not path.is_relative_to(_PACKAGE / "authoring/templates")
    )
    source = {f".grader/{name}": data for name, data in read(_PACKAGE.parent, paths).items()}
    return source | {
        ".grader/pyproject.toml": _pyproject(source).encode(),
        "Makefile": (TEMPLATES / "course.mk").read_bytes(),
    }


def _pyproject(source: Files) -> str:
    """From the installed metadata, as a wheel has no pyproject.toml."""
    installed = metadata.distribution("tensor-grader")
    needs = [need for need in installed.requires or () if "extra ==" not in need]
    entries = "".join(
        f"\n[project.{'scripts' if e.group == 'console_scripts' else f'entry-points.{e.group}'}]\n"
        f'{e.name} = "{e.value}"\n'
        for e in installed.entry_points
    )
    return f"""\
# make installs the grader again when this file changes, as it does with the source:
# {hashlib.sha256(ascii(source).encode()).hexdigest()}

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[tool.hatch.build.targets.wheel]
packages = ["grader"]
ignore-vcs = true

[project]
name = "{installed.name}"
version = "{installed.version}"
requires-python = "{installed.metadata["Requires-Python"]}"
dependencies = {json.dumps(needs, indent=4)}
{entries}"""

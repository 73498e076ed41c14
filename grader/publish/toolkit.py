"""What a folder needs to run the grader by itself: a Makefile, and this grader's source."""

import hashlib
import re
from importlib import metadata
from pathlib import Path

import tomlkit

from grader.course.files import tree
from grader.publish.ledger import Changes, Files, Ledger

TEMPLATES = Path(__file__).with_name("templates")
SOURCE = ".grader/grader/"
_DISTRIBUTION = "tensor-grader"
# For starting and releasing a course. The example among them has its answers.
_STAFF_ONLY = ("authoring/templates/", "publish/templates/")


def template(name: str) -> Files:
    """Return a folder of templates. In a name, `dot_` stands for a dot."""
    paths = tree(TEMPLATES / name)
    return {name.replace("dot_", "."): path.read_bytes() for name, path in paths.items()}


def python_version() -> str:
    """Return the oldest Python that this grader runs on, as .python-version spells it."""
    return str(re.findall(r"\d+\.\d+", metadata.metadata(_DISTRIBUTION)["Requires-Python"])[0])


def toolkit(*, staff: bool = False) -> Files:
    """Return a Makefile, and what it installs."""
    source = {
        SOURCE + name: path.read_bytes()
        for name, path in tree(Path(__file__).parents[1]).items()
        if staff or not name.startswith(_STAFF_ONLY)
    }
    parts = ["course.mk", "staff.mk"] if staff else ["course.mk"]
    return source | {
        ".grader/pyproject.toml": _pyproject(source).encode(),
        ".python-version": f"{python_version()}\n".encode(),
        "Makefile": b"\n".join((TEMPLATES / part).read_bytes() for part in parts),
    }


def equip(folder: Path) -> Changes:
    """Give a course this grader, the staff's Makefile and the workflows, or update them."""
    return Ledger(folder).update(template("course") | toolkit(staff=True), scopes=(SOURCE,))


def _pyproject(source: Files) -> str:
    """Build it from the installed metadata, as a wheel has no pyproject.toml."""
    installed = metadata.distribution(_DISTRIBUTION)
    points = installed.entry_points
    groups = {g: {e.name: e.value for e in points.select(group=g)} for g in sorted(points.groups)}
    needs = tomlkit.array().multiline(True)
    needs.extend(need for need in installed.requires or () if "extra ==" not in need)
    settings = {
        "build-system": {"requires": ["hatchling"], "build-backend": "hatchling.build"},
        "project": {
            "name": installed.name,
            "version": installed.version,
            "requires-python": installed.metadata["Requires-Python"],
            "dependencies": needs,
            "scripts": groups.pop("console_scripts"),
            "entry-points": groups,
        },
        "tool": {"hatch": {"build": {"packages": ["grader"], "ignore-vcs": True}}},
    }
    return (
        "# make installs the grader again when this file changes, as it does with the source:\n"
        f"# {hashlib.sha256(ascii(source).encode()).hexdigest()}\n\n{tomlkit.dumps(settings)}"
    )

"""The packages that an assignment lists under `requires`."""

import shlex
import sys
lazy from importlib import metadata

lazy from packaging.requirements import Requirement

from grader.course.assignment import Assignment
from grader.errors import Refused


def missing_packages(assignment: Assignment) -> list[str]:
    """Return the entries of `requires` that no installed package meets."""
    return [need for need in assignment.requires if not _is_met(Requirement(need))]


def require_packages(assignment: Assignment) -> None:
    """Refuse to go on without the assignment's packages."""
    if missing := missing_packages(assignment):
        install = shlex.join([sys.executable, "-m", "pip", "install", *missing])
        raise Refused(
            f"{assignment.id} requires {', '.join(missing)}, which this Python lacks. "
            f"Run `make setup`, or: {install}"
        )


def _is_met(need: Requirement) -> bool:
    if need.marker and not need.marker.evaluate():
        return True
    try:
        return need.specifier.contains(metadata.version(need.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False

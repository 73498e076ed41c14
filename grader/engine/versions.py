"""The software that can move a score."""

import hashlib
import os
import platform
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
lazy from importlib import metadata

from grader.course import Assignment

_PACKAGE = Path(__file__).parents[1]
_MAIN_LIBRARIES = ("torch", "numpy", "pytest")


def installed() -> list[str]:
    """Return the name and version of every library, as the folders of their metadata give them."""
    found: list[str] = []
    for folder in sys.path:
        with suppress(OSError):
            found += sorted(n for n in os.listdir(folder) if n.endswith(".dist-info"))  # noqa: PTH208
    return [name.removesuffix(".dist-info") for name in found]


@cache
def _grader_version() -> str:
    """Return the release with a hash of the code, since a checkout changes between releases."""
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py")):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{metadata.version('tensor-grader')}+{digest.hexdigest()[:10]}"


def versions(assignment: Assignment | None = None) -> dict[str, str]:
    """Return the versions by name. An answer may import any library, so all count."""
    libraries = installed()
    named = dict(name.rsplit("-", 1) for name in reversed(libraries) if "-" in name)
    # torch's builds for the CPU and for CUDA count as the same.
    found = {name: named.get(name, "none").partition("+")[0] for name in _MAIN_LIBRARIES}
    others = sorted({name.partition("+")[0] for name in libraries})
    found["libraries"] = hashlib.sha256(" ".join(others).encode()).hexdigest()[:10]
    return {"grader": _grader_version(), "python": platform.python_version(), **found}

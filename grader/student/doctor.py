"""`grader doctor`: what this machine has, and what to do about what it lacks."""

import os
import platform
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

lazy import torch

from grader.course import Course
from grader.errors import GraderFault, Refused
from grader.reports.guidance import Finding
from grader.student.check import Checker

_CONFINEMENT = {"landlock": "Landlock and seccomp", "user": "an unprivileged user and seccomp"}


def look_over(course: Path | None) -> Iterator[Finding]:
    """Yield each finding as soon as it is known."""
    yield from _python()
    yield from _torch()
    yield from _engine(course)


def _python() -> Iterator[Finding]:
    system = f"{platform.system()} {platform.machine()}"
    yield Finding(
        "passed", "Python", f"{platform.python_version()} on {system}, at {sys.executable}"
    )
    if missing := [name for name in ("ipykernel", "matplotlib") if not find_spec(name)]:
        advice = f"To use them, run: {sys.executable} -m pip install jupyterlab matplotlib"
        yield Finding("not_attempted", "Notebooks", f"they need {' and '.join(missing)}. {advice}")


def _torch() -> Iterator[Finding]:
    try:
        version = str(torch.__version__)
    except (ImportError, OSError) as error:
        yield Finding(
            "failed", "torch", f"it does not load ({error}). Delete .venv, and set it up again."
        )
        return
    yield Finding("passed", "torch", version)
    if not torch.cuda.is_available():
        if not torch.version.cuda:
            why = "this build of torch has none (pytorch.org lists the builds that do)"
        elif (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
            why = f"torch finds no GPU, with CUDA_VISIBLE_DEVICES set to {visible!r}"
        else:
            why = (
                f"torch is built for CUDA {torch.version.cuda}, but finds no GPU. If there is "
                "one, see whether nvidia-smi shows it, and update its driver"
            )
        yield Finding("not_attempted", "CUDA", f"{why}. Checks run on the CPU.")
        yield Finding("not_attempted", "cuDNN", "not used without CUDA")
        return
    yield Finding("passed", "CUDA", str(torch.version.cuda))
    cudnn = torch.backends.cudnn.version()
    yield Finding("passed" if cudnn else "not_attempted", "cuDNN", str(cudnn or "none"))
    for number in range(torch.cuda.device_count()):
        gpu = torch.cuda.get_device_properties(number)
        words = f"{gpu.name}, {gpu.total_memory / 2**30:.1f} GiB"
        try:
            torch.ones(1, device=f"cuda:{number}").sum().item()
        except RuntimeError as error:
            advice = "Install a build of torch that suits it, or check with --device cpu."
            yield Finding("failed", f"GPU {number}", f"{words}, cannot be used: {error} {advice}")
        else:
            yield Finding("passed", f"GPU {number}", words)


def _engine(folder: Path | None) -> Iterator[Finding]:
    try:
        course = Course.find(folder)
        assignment = course.assignment(course.chosen()[0])
    except Refused as refusal:
        yield Finding("not_attempted", "Confinement", f"not tried. {refusal}")
        return
    try:
        with Checker() as checker:
            info = checker.start(assignment).info(assignment)
    except (Refused, GraderFault) as error:
        yield Finding("failed", "Course", f"the tests of {assignment.id} do not start. {error}")
        return
    yield Finding("passed", "Course", str(course.root))
    if info.confinement in _CONFINEMENT:
        yield Finding("passed", "Confinement", _CONFINEMENT[info.confinement])
    else:
        words = "You can check your own work; grading other people's needs confinement."
        yield Finding("not_attempted", "Confinement", f"none: {info.obstacle}. {words}")

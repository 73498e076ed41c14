"""Two made-up assignments: one of many small checks, and one whose answers train."""

import shutil
from pathlib import Path

from benchmarks.classes import Student
from grader.course import Assignment, Course

_DATA = Path(__file__).parent / "data"
_TRAIN = """\
import torch


def train(x, y):
    layers = torch.nn.Linear(2, {width}), torch.nn.Tanh(), torch.nn.Linear({width}, 1)
    net = torch.nn.Sequential(*layers)
    optimizer = torch.optim.Adam(net.parameters(), 0.01)
    for _ in range(4000):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(net(x), y).backward()
        optimizer.step()
    return net(x).detach()
"""
_FITS = '''\
import pytest
import torch


@pytest.mark.exercise("train")
def test_fits(student):
    """Fits a product."""
    x = torch.randn(256, 2)
    y = x.prod(1, keepdim=True)
    assert (student.train(x, y) - y).square().mean() < 0.1
'''


def small_checks(root: Path) -> Assignment:
    """Return 2.3 with 40 checks of one call each in the place of its suites."""
    own = Course.find().assignment("2.3")
    for folder, suite in ((own.folder, "test_public.py"), (own.staff_folder, "test_hidden.py")):
        copy = shutil.copytree(folder, root / folder.relative_to(own.root))
        shutil.copyfile(_DATA / "small" / suite, copy / suite)
    return Course(root).assignment("2.3")


def training(root: Path, size: int) -> tuple[Assignment, list[Student]]:
    """Return an assignment whose two tests each train for seconds, and a class of right answers."""
    toml = 'title = "Fit"\nmodule = "fit.py"\nexercises.train = { points = 100, seconds = 60 }\n'
    files = {
        "assignments/fit/assignment.toml": toml,
        "assignments/fit/fit.py": "def train(x, y):\n    raise NotImplementedError\n",
        "assignments/fit/test_public.py": _FITS,
        "solutions/fit/test_hidden.py": _FITS,
        "solutions/fit/fit.py": _TRAIN.format(width=32),
        **{f"class/s{n}.py": _TRAIN.format(width=24 + n) for n in range(size)},
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    students = [Student(f"s{n}", root / f"class/s{n}.py", False, False) for n in range(size)]
    return Course(root).assignment("fit"), students

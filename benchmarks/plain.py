"""A pytest plugin that runs the course's suites as other graders do: in the student's process.

It is what the engine is compared with, so it does as little as gives the right scores.
"""

import copy
import json
import signal
import time
import types
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path

import pytest
import torch

from grader.course import Course
from grader.result import rounded
from grader.sandbox.guest import inputs
from grader.sandbox.guest.observing import Batch, map_leaves
from grader.sandbox.guest.runner import seed_all
from grader.testing import diagnoses
from grader.testing.compare import Compare
from grader.testing.variations import copy_of


def arguments(root: Path, id: str) -> list[str]:
    """For pytest, with this module named as a plugin."""
    suites = Course(root).assignment(id).suites.values()
    paths = f"pythonpath={root}/assignments {root}/assignments/{id}"
    options = "-q --tb=no -c /dev/null -p no:cacheprovider -p no:grader -W ignore".split()  # noqa: SIM905
    return [*options, f"--rootdir={root}", "-o", paths, f"--assignment={id}", *map(str, suites)]


def load(file: Path) -> types.ModuleType:
    text = file.read_text(encoding="utf-8")
    if file.suffix == ".ipynb":
        cells = (cell["source"] for cell in json.loads(text)["cells"])
        text = "\n".join(cell for cell in cells if not cell.startswith("%"))
    module = types.ModuleType("answers")
    exec(compile(text, file.name, "exec"), vars(module))
    return module


class OutOfTime(BaseException):
    pass


def _out_of_time(*_):
    raise OutOfTime


def _plain(value):
    if isinstance(value, str | bytes | dict | tuple | list) or hasattr(value, "dtype"):
        return value
    return [copy.deepcopy(item) for item in value] if hasattr(value, "__iter__") else value


class Plain:
    def __init__(self, root: Path, id: str) -> None:
        self.assignment = Course(root).assignment(id)
        self.own_work = 0.0  # seconds inside answers and probes
        signal.signal(signal.SIGVTALRM, _out_of_time)

    def begin(self, module: types.ModuleType) -> None:
        self.module, self.hung, self.passed = module, set(), defaultdict(dict)

    def scores(self) -> dict[str, float]:
        scores = {}
        for name, exercise in self.assignment.exercises.items():
            tests = self.passed[name]
            won = sum(weight for (_, _, weight), ok in tests.items() if ok)
            share = Fraction(won, sum(weight for _, _, weight in tests))
            hidden = any(ok for (suite, _, _), ok in tests.items() if suite == "test_hidden.py")
            scores[name] = float(rounded(Fraction(exercise.points) * share * hidden))
        return scores

    def pytest_generate_tests(self, metafunc):
        if "device" in metafunc.fixturenames:
            metafunc.parametrize("device", [torch.device("cpu")], ids=["cpu"])

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item) -> Iterator[None]:
        mark = item.get_closest_marker("exercise")
        name, test = mark.args[0], (item.path.name, item.originalname, mark.kwargs.get("weight", 1))
        so_far = self.passed[name].get(test, True)
        self.passed[name][test] = False
        assert name not in self.hung
        diagnoses.forget()
        seed_all(0)
        seconds = self.assignment.exercises[name].seconds or self.assignment.limits.seconds
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        try:
            with torch.enable_grad():
                yield
        except OutOfTime:
            self.hung.add(name)
            pytest.fail("out of time")
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        self.passed[name][test] = so_far

    def call(self, target, /, *args, **kwargs):
        args, kwargs = copy.deepcopy((args, kwargs))
        if isinstance(target, Batch):  # its calls share memory, which a deep copy would keep
            target = Batch(target.first, map_leaves(copy_of, target.others))
        target = copy.deepcopy(target)
        inputs.forget()
        start = time.process_time()
        if isinstance(target, str):
            inputs.unchanged((args, kwargs))
            result = _plain(getattr(self.module, target)(*args, **kwargs))
        else:
            result = _plain(target(self.module, *args, **kwargs))
        self.own_work += time.process_time() - start
        assert not inputs.first_changed(), "an input changed"
        return result

    @pytest.fixture
    def probe(self):
        return self.call

    @pytest.fixture
    def compare(self):
        return Compare(self.call)

    @pytest.fixture
    def student(self):
        names = self.assignment.exercises
        return types.SimpleNamespace(**{name: partial(self.call, name) for name in names})


def run_here(root: Path, id: str, namespace: dict) -> dict[str, float]:
    """For a peer that has already run the student's code."""
    plain = Plain(root, id)
    plain.begin(types.SimpleNamespace(**namespace))
    pytest.main([a for a in arguments(root, id) if not a.startswith("--assignment")], [plain])
    return plain.scores()


def pytest_addoption(parser):
    parser.addoption("--assignment")
    parser.addoption("--answers", action="append", type=Path)
    parser.addoption("--scores", type=Path)


def pytest_configure(config):
    config.pluginmanager.register(Plain(config.rootpath, config.getoption("assignment")), "plain")


def pytest_runtestloop(session):
    """With several files it is the limit of speed: one process, one collection, no isolation."""
    plain, scores = session.config.pluginmanager.get_plugin("plain"), {}
    for file in session.config.getoption("answers"):
        plain.begin(load(file))
        for item, following in zip(session.items, [*session.items[1:], None]):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        scores[file.stem] = sum(plain.scores().values())
    session.config.getoption("scores").write_text(json.dumps([scores, plain.own_work]))
    return True

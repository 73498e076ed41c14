"""The pytest session inside a judge, which runs each test as often as it is needed."""

import copy
import gc
import os
import traceback
from typing import Any

import msgspec
import pytest

from grader.course import Assignment
from grader.course.settings import line_of
from grader.engine.pool import versions
from grader.errors import GraderFault, Refused
from grader.judge import pytest_private, suites
from grader.judge.case import Case
from grader.judge.examiner import Examiner
from grader.judge.messages import Brief, Done, Info, Job, Problem
from grader.judge.trials import Trial, Trials
from grader.sandbox.channel import Channel
from grader.sandbox.guest import rules
from grader.sandbox.host.supply import Supply

_UNUSED_PLUGINS = """
    cacheprovider doctest faulthandler junitxml logging pastebin stepwise subtests threadexception
    unittest unraisableexception warnings
"""


class Session:
    def __init__(
        self, assignment: Assignment, brief: Brief, engine: Channel, supply: Supply
    ) -> None:
        self._assignment, self._brief = assignment, brief
        self._engine, self._supply = engine, supply
        self._error: BaseException | None = None
        self._uncollected: list[str] = []

    def run(self) -> None:
        assignment = self._assignment
        limits = [
            assignment.limits.seconds,
            *(e.seconds or 0 for e in assignment.exercises.values()),
        ]
        patience = 0 if self._brief.setup.debug else 120 + 30 * max(limits)
        arguments = [
            *("-c", os.devnull, f"--rootdir={assignment.root}", "--noconftest", "-sq"),
            *("-p", "pytest_timeout", f"--timeout={patience}", "--assert=plain"),
            *(f"-pno:{name}" for name in _UNUSED_PLUGINS.split()),
        ]
        pytest.main(arguments, [self])

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", suites.MARKER)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected.append(report.longreprtext.strip())

    def pytest_collection(self) -> bool:
        return True

    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Never returns: pytest's own ending would only take time."""
        try:
            self._serve(session)
        except (Refused, GraderFault) as error:
            self._engine.send(Problem(str(error), isinstance(error, Refused)))
        except EOFError:
            pass
        except BaseException:
            self._engine.send(Problem(f"A judge failed:\n{traceback.format_exc()}"))
        finally:
            os._exit(0)

    def _serve(self, session: pytest.Session) -> None:
        devices = suites.available_devices(self._brief.device)
        if self._brief.device == "cuda" and "cuda" not in devices:
            raise Refused(
                "--device cuda needs a GPU, and torch finds none. "
                "Leave the option out, or run `grader doctor` to see why."
            )
        self._check_rules()
        trials = self._collect(session, devices)
        examiner = Examiner(
            self._assignment, trials, self._supply, Trials(self._assignment, self._run_test)
        )
        tests = tuple(dict.fromkeys(trial.test for trial in trials))
        gc.freeze()
        gc.enable()
        offer = self._supply.offer()
        self._engine.send(Info(devices, offer.confinement, offer.obstacle, versions(), tests))
        while True:
            job = msgspec.msgpack.decode(self._engine.receive(), type=Job)
            try:
                self._engine.send(Done(examiner.examine(job)))
            except EOFError:
                raise
            except Exception as fault:  # one submission must not cost the class a judge
                expected = isinstance(fault, GraderFault | OSError)
                self._engine.send(Problem(str(fault) if expected else traceback.format_exc()))

    def _check_rules(self) -> None:
        for name, exercise in self._assignment.exercises.items():
            for rule in exercise.forbid:
                if not rules.targets(rule):
                    raise Refused(
                        f"{self._setting(name, 'forbid')}: forbid lists {rule!r}, which is no "
                        "function, class or module. Write its full name, such as torch.gather."
                    )

    def _setting(self, *keys: str) -> str:
        path = self._assignment.folder / "assignment.toml"
        return f"{path}:{line_of(path.read_text(encoding='utf-8-sig'), ('exercises', *keys))}"

    def _collect(self, session: pytest.Session, devices: tuple[str, ...]) -> list[Trial]:
        assignment = self._assignment
        paths = [
            p for n, p in assignment.suites.items() if n == "public" or not self._brief.public_only
        ]
        fixtures = suites.Fixtures(devices)
        fixtures.suites.update(paths)
        session.config.pluginmanager.register(fixtures)
        for shared in assignment.shared_modules:
            if shared.name == "conftest.py":
                session.config.pluginmanager.register(
                    suites.import_suite(assignment, shared), "course"
                )
        # Where no graded device is present, a check falls back on the CPU.
        graded = set(assignment.devices) & set(devices) or {"cpu"}
        trials = []
        for path in paths:
            loaded = suites.import_suite(assignment, path)
            module = pytest_private.LoadedModule.from_parent(session, path=path, loaded=loaded)
            for item in session.genitems(module):
                assert isinstance(item, pytest.Function)
                test, device = suites.describe(item, assignment), suites.device_of(item)
                counts = device is None or device in graded
                trials.append(Trial(item, suites.case_name(item), test, device, counts))
            for problem in self._uncollected:
                raise GraderFault(f"{path}:{suites.line_named_in(path, problem)}: {problem}")
        for name in assignment.exercises.keys() - {trial.test.exercise for trial in trials}:
            raise GraderFault(
                f"{self._setting(name)}: {name} has no tests. Add one to test_public.py, "
                f'under @pytest.mark.exercise("{name}").'
            )
        return trials

    def _run_test(
        self, item: pytest.Function, case: Case, overrides: dict[str, Any]
    ) -> BaseException | None:
        # A test may change its parameters, and must get the same ones for the next submission.
        parameters: dict[str, Any] = item.callspec.params if hasattr(item, "callspec") else {}
        originals = dict(parameters)
        parameters.update({name: _fresh(value) for name, value in originals.items()} | overrides)
        item.stash[suites.CASE] = case
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)  # inside pytest-timeout's
        parameters.update(originals)
        return self._error

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Function) -> bool:
        self._error = None
        try:
            with suites.steady_torch():
                pytest_private.run_again(item)
        except BaseException as error:
            self._error = error
        return True


def _fresh(value: object) -> object:
    try:
        return copy.deepcopy(value)
    except TypeError, RuntimeError:  # a module, or a tensor with a graph
        return value

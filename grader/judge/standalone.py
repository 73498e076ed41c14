"""Runs suites under a plain `pytest` command, on the same sandbox as the judges use."""

import shutil
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path

import pytest

from grader.course import Assignment, Course
from grader.errors import GraderFault, Refused
from grader.intake.code import load_submission
from grader.judge import pytest_private, suites
from grader.judge.case import Case
from grader.judge.conversation import Conversation, Interrupted
from grader.judge.explain import explain
from grader.judge.loading import obstacle
from grader.sandbox.host.launch import FORKS, Child
from grader.sandbox.host.process import Died
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.host.supply import Forks, Spawns, Supply, make_setup
from grader.sandbox.loading import Loaded


class Standalone(suites.Fixtures):
    def __init__(self, config: pytest.Config) -> None:
        super().__init__(suites.available_devices("auto"))
        config.addinivalue_line("markers", suites.MARKER)
        self._assignments: dict[Path, Assignment] = {}
        self._open = ExitStack()
        self._current: tuple[object, Sandbox, Loaded] | None = None
        config.add_cleanup(self._open.close)

    def collect(self, path: Path, parent: pytest.Collector) -> pytest.Module:
        try:
            assignment = Course(path.parents[2]).assignment(path.parent.name)
            loaded = suites.import_suite(assignment, path)
        except (Refused, GraderFault) as error:
            raise pytest.Collector.CollectError(str(error)) from None
        self._assignments[path] = assignment
        self.suites.add(path)
        return pytest_private.LoadedModule.from_parent(parent, path=path, loaded=loaded)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Keeps together the cases that share a sandbox."""
        ours = [i for i in items if i.path in self.suites and isinstance(i, pytest.Function)]
        ours.sort(key=lambda item: (item.path, suites.device_of(item) or "cpu"))
        items[:] = [item for item in items if item.path not in self.suites] + ours

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if item.path not in self.suites or not isinstance(item, pytest.Function):
            return
        assignment = self._assignments[item.path]
        try:
            exercise = suites.describe(item, assignment).exercise
            sandbox, loaded = self._sandbox(item, assignment)
        except (Refused, GraderFault, Died) as error:
            pytest.exit(f"grader: {error}", getattr(error, "exit_status", 1))
        case = Case(Conversation(sandbox, assignment, exercise, suites.case_name(item)))
        if miss := obstacle(exercise, loaded, sandbox, assignment):
            case.stop = Interrupted(miss.status, miss.failure)
        item.stash[suites.CASE] = case

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        case = item.stash.get(suites.CASE, None)
        try:
            yield
        except (Exception, Interrupted) as error:
            if case is None:
                raise
            if case.stop is None:
                error.add_note(explain(case, error).diagnosis if case.calls else "")
                raise
        if case and case.stop:
            pytest.fail(str(case.stop), pytrace=False)

    def _sandbox(self, item: pytest.Function, assignment: Assignment) -> tuple[Sandbox, Loaded]:
        device = suites.device_of(item) or "cpu"
        if self._current is None or self._current[0] != (item.path, device):
            self._open.close()
            file = item.config.getoption("submission") or item.path.with_name(assignment.module)
            submission = load_submission(assignment, item.config.invocation_params.dir / file)
            sandbox = self._open.enter_context(
                Sandbox(self._supply(assignment), submission, device)
            )
            self._current = (item.path, device), sandbox, sandbox.load()
        return self._current[1:]

    def _supply(self, assignment: Assignment) -> Supply:
        setup = make_setup(assignment)
        self._open.callback(shutil.rmtree, setup.home, ignore_errors=True)
        if not FORKS:
            return Spawns(setup)
        nursery = Child("grader.sandbox.guest.fork_server", setup, Path(setup.home))
        self._open.callback(nursery.wait)
        self._open.callback(nursery.kill)
        return Forks(setup, nursery.channels[0])

"""Gives the suites their sandboxes under a plain `pytest` command."""

import shutil
from collections.abc import Generator
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from grader.course import Assignment, Course
from grader.engine.root import Root
from grader.errors import GraderFault, Refused
from grader.intake.code import load_model, load_submission
from grader.judge import loading, pytest_private
from grader.judge.calls import Interrupted
from grader.judge.cases import case_of, device_of
from grader.judge.collection import available_devices
from grader.judge.mirror import Mirror
from grader.judge.plugin import SuitePlugin
from grader.judge.verdicts import miss_for
from grader.sandbox.host.launch import FORKS
from grader.sandbox.host.process import Died
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.host.setup import make_home, make_setup
from grader.sandbox.host.supply import Forks, Spawns, Supply
from grader.sandbox.loading import Reading


class Standalone:
    def __init__(self, config: pytest.Config) -> None:
        self._plugin = SuitePlugin(config, available_devices("auto"))
        config.pluginmanager.register(self._plugin)
        self._open = ExitStack()
        config.add_cleanup(self._open.close)
        self._home = make_home()
        self._open.callback(shutil.rmtree, self._home, ignore_errors=True)
        self._root = Root(self._home) if FORKS else None
        if self._root:
            self._open.callback(self._root.close)
        self._assignments: dict[str, tuple[Assignment, Mirror]] = {}
        self._supplies: dict[Path, Supply] = {}
        self._sandboxes: dict[tuple[object, ...], Sandbox] = {}

    def collect(self, path: Path, parent: pytest.Collector) -> pytest.Module:
        try:
            if (key := self._key(path)) not in self._assignments:
                assignment = Course(path.parents[2]).assignment(path.parent.name)
                self._assignments[key] = (
                    assignment,
                    Mirror(assignment, str(self._home), hidden=True),
                )
            return self._plugin.collect(path, parent, *self._assignments[key])
        except (Refused, GraderFault) as error:
            raise pytest.Collector.CollectError(str(error)) from None

    def _key(self, suite: Path) -> str:
        return f"{suite.parents[2]}/{suite.parent.name}"

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Keep together the cases that share a sandbox."""
        ours = [i for i in items if self._plugin.owns(i) and isinstance(i, pytest.Function)]
        ours.sort(key=lambda item: (item.path, device_of(item) or "cpu"))
        items[:] = [item for item in items if not self._plugin.owns(item)] + ours

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        """Run a case, and if it fails, again as Python reads the submission."""
        if not (self._plugin.owns(item) and isinstance(item, pytest.Function)):
            return None
        assignment = self._assignments[self._key(item.path)][0]
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        try:
            exercise = case_of(item, assignment).test.exercise
            sandbox = self._begin(item, assignment, "sliced")
            reports = pytest_private.run_with_reports(item, nextitem)
            if any(r.failed for r in reports) and loading.worth_rereading(sandbox, [exercise]):
                with suppress(Died):
                    self._begin(item, assignment, "whole")
                    again = pytest_private.run_with_reports(item, nextitem)
                    reports = reports if any(report.failed for report in again) else again
        except (Refused, GraderFault, Died) as error:
            pytest.exit(f"grader: {error}", getattr(error, "exit_status", 1))
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _begin(self, item: pytest.Function, assignment: Assignment, reading: Reading) -> Sandbox:
        case = case_of(item, assignment)
        key = item.path, case.device or "cpu", reading
        if key not in self._sandboxes:
            if file := item.config.getoption("submission"):
                submission = load_submission(assignment, item.config.invocation_params.dir / file)
            elif case.test.hidden:
                submission = load_model(assignment)
            else:
                submission = load_submission(assignment, assignment.stub)
            sandbox = Sandbox(self._supply(assignment), submission, key[1], reading)
            self._sandboxes[key] = self._open.enter_context(sandbox)
        sandbox = self._sandboxes[key]
        calls = self._plugin.begin(case, sandbox, assignment, 0, None)
        assert sandbox.loaded
        if miss := loading.obstacle(case.test.exercise, sandbox.loaded, sandbox, assignment):
            calls.stop = Interrupted(miss.status, miss.failure)
        return sandbox

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        if not self._plugin.owns(item):
            return (yield)
        calls = self._plugin.calls
        try:
            yield
        except (Exception, Interrupted) as error:
            calls.end()
            if calls.stop is None:
                with suppress(GraderFault):
                    error.add_note(miss_for(calls, error, follows_student=True).failure.diagnosis)
                raise
        if calls.stop:
            pytest.fail(str(calls.stop), pytrace=False)

    def _supply(self, assignment: Assignment) -> Supply:
        if assignment.folder not in self._supplies:
            setup = make_setup(assignment, make_home(self._home))
            if self._root:
                [server] = self._root.start_sandboxes(setup, 1)
                self._supplies[assignment.folder] = Forks(setup, self._open.enter_context(server))
            else:
                self._supplies[assignment.folder] = Spawns(setup, spares=0)
        return self._supplies[assignment.folder]

"""Collects an assignment's suites in a pytest session of the judge's own."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import pytest
import torch

from grader.course import Assignment
from grader.course.settings import line_of
from grader.errors import GraderFault, Refused
from grader.judge.cases import Case, case_of, share_fixtures
from grader.judge.messages import Brief
from grader.judge.mirror import Mirror
from grader.judge.plugin import SuitePlugin
from grader.judge.state import SuiteState
from grader.judge.suite import Suite
from grader.sandbox.guest import rules
from grader.sandbox.host.supply import Forks, Supply

_UNUSED_PLUGINS = (
    "cacheprovider doctest faulthandler junitxml logging pastebin stepwise threadexception"
)


def available_devices(wanted: str) -> tuple[str, ...]:
    if wanted != "cpu" and torch.cuda.is_available():
        return "cpu", "cuda"
    if wanted == "cuda":
        raise Refused(
            "--device cuda needs a GPU, and torch finds none. "
            "Leave the option out, or run `grader doctor` to see why."
        )
    return ("cpu",)


def with_suite(brief: Brief, supply: Supply, mirror: Mirror, use: Callable[[Suite], None]) -> None:
    """Collect the suites, and call `use` while their session lasts."""
    _check_rules(brief.assignment)
    session = _Session(brief, supply, mirror, use)
    arguments = [
        *("-c", os.devnull, f"--rootdir={brief.assignment.root}", "--noconftest", "-sq"),
        *("--assert=plain", "-pno:unraisableexception"),
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS.split()),
    ]
    pytest.main(arguments, [session])
    if session.error:
        raise session.error


class _Session:
    def __init__(
        self, brief: Brief, supply: Supply, mirror: Mirror, use: Callable[[Suite], None]
    ) -> None:
        self._brief, self._supply, self._mirror, self._use = brief, supply, mirror, use
        self._uncollected: list[str] = []
        self.error: BaseException | None = None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected.append(report.longreprtext.strip())

    def pytest_collection(self) -> bool:
        return True

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        brief = self._brief
        try:
            state = SuiteState()
            # A spawned judge collects again for each task, so a watch would only cost it time.
            watch = state.watch if isinstance(self._supply, Forks) else None
            plugin = SuitePlugin(session.config, available_devices(brief.device), watch)
            session.config.pluginmanager.register(plugin)
            session.config.add_cleanup(plugin.close)
            cases = self._collect(session, plugin)
            self._use(
                Suite(brief.assignment, cases, plugin, self._supply, brief.public_only, state)
            )
        except BaseException as error:  # pytest would only print it
            self.error = error
        return True

    def _collect(self, session: pytest.Session, plugin: SuitePlugin) -> list[Case]:
        assignment, config = self._brief.assignment, session.config
        cases: list[Case] = []
        judged = any(exercise.in_process is None for exercise in assignment.exercises.values())
        for kind, path in assignment.suites.items():
            if judged and (kind == "public" or not self._brief.public_only):
                module = plugin.collect(path, session, assignment, self._mirror)
                items = list(session.genitems(module))
                for problem in self._uncollected:
                    raise GraderFault(f"{path}:{_line_named_in(path, problem)}: {problem}")
                config.hook.pytest_collection_modifyitems(
                    session=session, config=config, items=items
                )
                cases += (case_of(i, assignment) for i in items if isinstance(i, pytest.Function))
        tested = {case.test.exercise for case in cases}
        for name, exercise in assignment.exercises.items():
            if name not in tested and exercise.in_process is None:
                raise GraderFault(
                    f"{_setting(assignment, name)}: {name} has no tests. Add one to "
                    f'test_public.py, under @pytest.mark.exercise("{name}").'
                )
        share_fixtures(cases)
        return cases


def _check_rules(assignment: Assignment) -> None:
    for name, exercise in assignment.exercises.items():
        for key, listed in (("forbid", exercise.forbid), ("allow", exercise.allow or ())):
            for rule in listed:
                if not rules.targets(rule):
                    raise Refused(
                        f"{_setting(assignment, name, key)}: {key} lists {rule!r}, which is no "
                        "function, class or module. Write its full name, such as torch.gather."
                    )


def _setting(assignment: Assignment, *keys: str) -> str:
    path = assignment.folder / "assignment.toml"
    return f"{path}:{line_of(path.read_text(encoding='utf-8-sig'), ('exercises', *keys))}"


def _line_named_in(path: Path, problem: str) -> int:
    """Return the line of the test that one of pytest's collection errors speaks of."""
    named = set(re.findall(r"\btest\w+", problem))
    for number, line in enumerate(path.read_bytes().decode(errors="replace").split("\n"), 1):
        if (defined := re.match(r"\s*def (\w+)", line)) and defined[1] in named:
            return number
    return 1

"""The pytest plugin that runs a course's suites, in a judge and under plain `pytest` alike."""

import unittest
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
import torch
lazy import hypothesis

from grader.course import Assignment
from grader.judge import pytest_private
from grader.judge.calls import Calls, seed_for
from grader.judge.cases import MARKER, Case
from grader.judge.importer import Importer, Watch
from grader.judge.mirror import Mirror
from grader.sandbox.guest.runner import seed_all
from grader.sandbox.host.sandbox import Sandbox
from grader.testing import diagnoses
from grader.testing.compare import Compare
from grader.testing.folders import SharedFolders
from grader.testing.handles import Student


def _fixtures_of(plugin: SuitePlugin) -> ModuleType:
    """Return what every suite can ask for. They last as long as the sandbox, so any fixture can."""

    @pytest.fixture(scope="session")
    def student() -> Any:
        return plugin.values["student"]

    @pytest.fixture(scope="session")
    def probe() -> Any:
        return plugin.values["probe"]

    @pytest.fixture(scope="session")
    def compare() -> Any:
        return plugin.values["compare"]

    @pytest.fixture(scope="session")
    def tmp_path_factory() -> SharedFolders:
        return SharedFolders(plugin.calls.process.scratch)

    @pytest.fixture
    def tmp_path(tmp_path_factory: SharedFolders) -> Path:
        return tmp_path_factory.mktemp("tmp")

    holder = ModuleType("fixtures")
    vars(holder).update({f.name: f for f in (student, probe, compare, tmp_path_factory, tmp_path)})
    return holder


class SuitePlugin:
    def __init__(
        self, config: pytest.Config, devices: Sequence[str], watch: Watch | None = None
    ) -> None:
        self._watch = watch
        config.addinivalue_line("markers", MARKER)
        self.devices = {d: torch.device("cuda:0" if d == "cuda" else d) for d in devices}
        self._importers: dict[Path, Importer] = {}  # by the path of each suite
        self._calls: Calls | None = None
        self.values: dict[str, Any] = {}  # of the fixtures that reach the student
        self._fixtures = _fixtures_of(self)
        self.caught: list[BaseException] = []  # by subtests of the present case

    @property
    def calls(self) -> Calls:
        assert self._calls
        return self._calls

    def collect(
        self, path: Path, parent: pytest.Collector, assignment: Assignment, mirror: Mirror
    ) -> pytest.Module:
        """Import a suite and the conftest.py files that it sees, and return its node."""
        siblings = (self._importers.get(suite) for suite in assignment.suites.values())
        importer = next(filter(None, siblings), None) or Importer(assignment, mirror, self._watch)
        self._importers[path] = importer
        folders = dict.fromkeys((assignment.folder.parent, assignment.folder, path.parent))
        files = [
            folder / "conftest.py"
            for folder in folders
            if (mirror.root / folder.relative_to(assignment.root) / "conftest.py").is_file()
        ]
        if any(b"hypothesis" in f.read_bytes() for f in (path, *files, *assignment.shared_modules)):
            _steady_hypothesis()
        conftests = []
        for file in files:
            name = "conftest" if file == files[0] else f"conftest_of_{file.parts[-3]}"
            conftests.append(module := importer.load(file, name))
            if not parent.config.pluginmanager.has_plugin(str(file)):  # for its hooks
                parent.config.pluginmanager.register(module, str(file))
        return pytest_private.LoadedModule.from_parent(
            parent,
            path=path,
            loaded=importer.load(path, path.stem),
            holders=[self._fixtures, *conftests],
        )

    @property
    def modules(self) -> list[ModuleType]:
        """The modules of the course that have been imported."""
        importers = dict.fromkeys(self._importers.values())
        return [module for importer in importers for module in importer.modules.values()]

    def has_value_of(self, fixture: pytest.FixtureDef[Any]) -> bool:
        """Return whether the fixture only hands out one of `values`."""
        ours = fixture.func.__module__ == __name__
        return ours and fixture.argname in ("student", "probe", "compare")

    def owns(self, node: pytest.Item) -> bool:
        return node.path in self._importers

    def begin(
        self, case: Case, sandbox: Sandbox, assignment: Assignment, seed: int, seconds: float | None
    ) -> Calls:
        """Get ready for a case. In a new sandbox process, every fixture starts afresh."""
        if self._calls is None or self._calls.process is not sandbox.running():
            self.end_fixtures(case.item.session)
            self._calls = calls = Calls(sandbox, assignment)
            self.values = {
                "student": Student(calls),
                "probe": calls.call,
                "compare": Compare(calls.call),
            }
        self._importers[case.item.path].activate()
        name = f"{case.name} {seed}" if seed else case.name
        self._calls.begin(case.test.exercise, name, seconds)
        self.caught.clear()
        diagnoses.forget()
        seed_all(seed_for(name, "judge"))
        return self._calls

    def end_fixtures(self, session: pytest.Session) -> None:
        if self._calls:
            self._calls.end()
        with suppress(Exception, BaseExceptionGroup):  # their sandbox has gone
            pytest_private.end_fixtures(session)

    def close(self) -> None:
        for importer in self._importers.values():
            with suppress(ValueError):
                importer.deactivate()

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "device" in metafunc.fixturenames and self.owns(metafunc.definition):
            fixtures = pytest_private.fixtures_of(metafunc).values()
            # A wide parameter makes pytest reorder the tests, so it is wide only where it must be.
            wide = any("device" in f.argnames and f.scope != "function" for f in fixtures)
            metafunc.parametrize(
                "device",
                list(self.devices.values()),
                ids=list(self.devices),
                scope="session" if wide else "function",
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except BaseException as error:
            # pytest raises it again in later tests, which must show the same call.
            if self._calls and self._calls.history:
                vars(error).setdefault("grader_exchange", self._calls.history[-1])
            raise

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        instance = getattr(item, "instance", None)
        if isinstance(instance, unittest.TestCase) and self.owns(item):
            for name, value in self.values.items():  # its methods take no arguments
                if not hasattr(instance, name):
                    setattr(instance, name, value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if call.excinfo:
            self.caught.append(call.excinfo.value)


def _steady_hypothesis() -> None:
    """Make it draw the same examples for everyone, and judge nothing by the clock."""
    hypothesis.settings.register_profile(
        "grader",
        derandomize=True,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        print_blob=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=set(hypothesis.Phase) - {hypothesis.Phase.explain},
    )
    hypothesis.settings.load_profile("grader")
    # Its first run sets up much, which each fork of the judge would do again.
    hypothesis.given(hypothesis.strategies.integers())(lambda number: None)()

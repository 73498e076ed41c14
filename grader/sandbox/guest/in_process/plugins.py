"""The pytest plugins that list the cases which some arguments select, and that run given cases."""

import importlib
import inspect
import os
from collections.abc import Generator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pytest

from grader.sandbox.channel import Channel
from grader.sandbox.guest.in_process import tampering
from grader.sandbox.guest.in_process.workspace import Workspace
from grader.sandbox.in_process import (
    MAX_REPORTED,
    Case,
    Collected,
    Collecting,
    Error,
    Listed,
    Run,
    Verdict,
)
from grader.sandbox.protocol import as_text

_SELECTING = ("-k", "-m", "--deselect", "--ignore", "--ignore-glob")


class Collector:
    """Keeps collection to the suite's own files, and notes what cannot be collected."""

    def __init__(self, channel: Channel, run: Run, space: Workspace) -> None:
        self.channel, self.run, self.space = channel, run, space
        self.errors: list[tuple[str, Error]] = []
        self.has_reported = False

    def report(self, items: list[pytest.Item]) -> None:
        raise NotImplementedError

    def relative(self, path: Path) -> str:
        return path.relative_to(self.space.root, walk_up=True).as_posix()

    def note(self, where: str, error: BaseException) -> None:
        # pytest wraps the error of an import in one of its own.
        wrapped = type(error).__module__.startswith("_pytest") and error.__cause__
        self.errors.append((as_text(where), self.space.describe(wrapped or error)))

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except Exception as error:
            self.note("", error)
            raise

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.note("", excinfo.value)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_other = self.relative(collection_path) not in self.run.layout.sources
        return (is_other and collection_path.is_file()) or None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self.channel.send(Collecting(as_text(self.relative(collector.path))))

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            self.note(node.nodeid.partition("::")[0].removeprefix("."), call.excinfo.value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.has_reported = True
        self.report(session.items)
        return True


class Lister(Collector):
    """Applies the arguments to one of the two folders, where some of their paths may be absent."""

    def __init__(self, channel: Channel, run: Run, space: Workspace) -> None:
        super().__init__(channel, run, space)
        self._targets: dict[str, tuple[Path, str]] = {}
        self._named: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, Any]:
        config, paths = session.config, []
        self._named = config.getoption("file_or_dir")
        sources = [self.space.root / name for name in self.run.layout.sources]
        for argument in config.args:
            name, _, within = argument.partition("::")
            path = (self.space.root / name).resolve()
            self._targets[argument] = path, within
            paths += [str(path)] if any(file.is_relative_to(path) for file in sources) else []
        config.args = list(dict.fromkeys(paths))
        try:
            return (yield)
        except pytest.UsageError as error:
            self.note("", error)
            raise

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._named = [name for name in self._named if not self._selects(name, item)]

    def _selects(self, argument: str, item: pytest.Item) -> bool:
        path, within = self._targets[argument]
        name = f"{item.nodeid.partition('::')[2]}::"
        is_named = not within or name.startswith((f"{within}::", f"{within}["))
        return is_named and item.path.is_relative_to(path)

    def report(self, items: list[pytest.Item]) -> None:
        chosen = [item for item in items if any(self._selects(a, item) for a in self._targets)]
        self.channel.send(Listed([*map(_case, chosen)], self._options(), self._named, self.errors))

    def _options(self) -> list[str]:
        options, arguments = [], iter(self.run.arguments)
        for argument in arguments:
            if argument in _SELECTING:
                next(arguments, None)
            elif argument not in self._targets and not argument.startswith(_SELECTING):
                options.append(argument)
        return options


def _case(item: pytest.Item) -> Case:
    name = getattr(item, "originalname", item.name)
    # A unittest method would inherit a docstring from inspect.getdoc.
    label = inspect.cleandoc(getattr(getattr(item, "function", None), "__doc__", None) or "")
    function = f"{item.nodeid.removesuffix(item.name)}{name}"
    return Case(item.nodeid, function, label.partition("\n")[0], (item.location[1] or 0) + 1)


class Runner(Collector):
    """Runs the cases in pytest's order, and sends a verdict for each as it ends."""

    def __init__(
        self, channel: Channel, run: Run, space: Workspace, watch: tampering.Watch
    ) -> None:
        super().__init__(channel, run, space)
        self._cases, self._rules, self._watch = run.cases or {}, space.rules, watch
        self._reports: list[pytest.TestReport] = []
        self._error: Error | None = None

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, Any]:
        # The settings may select other cases than the exercises' arguments did.
        session.config.option.keyword = session.config.option.markexpr = ""
        return (yield)

    def report(self, items: list[pytest.Item]) -> None:
        positions = {id: position for position, id in enumerate(self._cases)}
        chosen = list({item.nodeid: item for item in items if item.nodeid in positions}.values())
        self._import_answers(chosen)
        self.channel.send(
            Collected(
                [positions[item.nodeid] for item in chosen],
                self.errors[:MAX_REPORTED],
                self.space.importer.troubles[:MAX_REPORTED],
                self.space.importer.left_out,
            )
        )
        for name, module in self.space.imported().items():
            if name in self.space.given:
                self._watch.add(name, module)
        for item, following in zip_longest(chosen, chosen[1:]):
            self.channel.receive()  # the judge has started this case's clock
            self.channel.send(self._verdict(item, following))
        if not self.run.keep_caches:
            os._exit(0)  # nobody reads pytest's summary

    def _import_answers(self, items: list[pytest.Item]) -> None:
        """Import now what a test would import in its body, so that no case pays for the loading."""
        files = {self.space.settings.module_of(self._cases[item.nodeid]) for item in items}
        for file in sorted(files - self.space.imported().keys()):
            self.channel.send(Collecting(file))
            parts = Path(file.removeprefix("src/")).with_suffix("").parts
            try:
                importlib.import_module(".".join(parts).removesuffix(".__init__"))
            except BaseException as error:
                self.note(file, error)

    def _verdict(self, item: pytest.Item, following: pytest.Item | None) -> Verdict:
        self._reports, self._error = [], None
        # Drawing a traceback takes longer than most cases do.
        item.repr_failure = lambda *args, **kwargs: ""  # type: ignore[method-assign]
        self._rules.enforce(self._cases[item.nodeid])
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        own = [report for report in self._reports if not isinstance(report, pytest.SubtestReport)]
        skipped = any(report.skipped or hasattr(report, "wasxfail") for report in own)
        error = None
        if failures := [report for report in self._reports if report.failed]:
            error = self._error or Error("Failed", as_text(failures[0].longreprtext))
        elif not any(report.when == "call" for report in own):
            skipped = True
        hit = self._rules.hit()
        replaced = [*self._watch.replaced()]
        if following is None:
            replaced += tampering.added_hooks(item.config, self._rules.files)
            replaced += tampering.rewritten(self.space.root, self.space.given)
        return Verdict(
            error,
            skipped,
            as_text(own[-1].capstdout if own else ""),
            hit,
            [*map(as_text, islice(replaced, MAX_REPORTED))],
            own[0].duration if own else 0,
        )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and call.excinfo and not self._error:
            self._error = self.space.describe(call.excinfo.value)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

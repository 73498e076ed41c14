"""Every use of pytest's internals. pyproject.toml bounds its version for this module's sake."""

import ast
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import pytest
from _pytest.assertion.rewrite import rewrite_asserts
from _pytest.outcomes import OutcomeException as Outcome
from _pytest.python import get_direct_param_fixture_func
from _pytest.runner import runtestprotocol
from _pytest.scope import Scope

__all__ = ["Outcome"]  # a fixture that raises one is not set up again

ASSERT_HELPER = "@pytest_ar"  # the global through which a rewritten assert explains itself


def compile_with_asserts(source: bytes, path: Path) -> CodeType:
    tree = ast.parse(source, str(path))
    rewrite_asserts(tree, source, str(path))
    return compile(tree, str(path), "exec", dont_inherit=True)


class LoadedModule(pytest.Module):
    """Collects from a module that is already imported, so pytest imports nothing near it.

    Its tests see the fixtures of `holders`, of which the later override the earlier.
    """

    def __init__(self, *, loaded: ModuleType, holders: Iterable[object], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._loaded = loaded
        for holder in holders:
            self.session._fixturemanager.parsefactories(holder=holder, node=self)

    def _getobj(self) -> ModuleType:
        return self._loaded


def run(item: pytest.Function) -> None:
    """Run a test without building reports. Fixtures wider than the test stay for the next."""
    item._initrequest()
    end_other_fixtures(item)
    try:
        item.ihook.pytest_runtest_setup(item=item)
        item.ihook.pytest_runtest_call(item=item)
        for failure in vars(item).pop("_excinfo", ()):  # unittest keeps them to itself
            raise failure.value
    finally:
        item.ihook.pytest_runtest_teardown(item=item, nextitem=item.parent)


def end_other_fixtures(item: pytest.Function) -> None:
    """Tear down the fixtures of the classes and modules that the test is not in."""
    if item.session._setupstate.stack:
        item.session._setupstate.teardown_exact(item)


def end_fixtures(session: pytest.Session) -> None:
    session._setupstate.teardown_exact(None)


def fixtures_of(node: pytest.Function | pytest.Metafunc) -> dict[str, pytest.FixtureDef[Any]]:
    """Return the definitions of the fixtures that a test needs, directly or not."""
    item = node.definition if isinstance(node, pytest.Metafunc) else node
    return {name: found[-1] for name, found in item._fixtureinfo.name2fixturedefs.items() if found}


def argument_names(item: pytest.Function) -> tuple[str, ...]:
    return item._fixtureinfo.argnames


def is_autouse(fixture: pytest.FixtureDef[Any]) -> bool:
    return fixture._autouse


def share_fixture(item: pytest.Function, fixture: pytest.FixtureDef[Any]) -> None:
    """Give a test the fixture of another module, and keep that to the end of the session."""
    table = item._fixtureinfo.name2fixturedefs
    table[fixture.argname] = (*table[fixture.argname][:-1], fixture)
    fixture._scope = Scope.Session  # type: ignore[misc]


def test_of(request: pytest.FixtureRequest) -> Any:
    """Return the test function for which a fixture of any scope is being set up."""
    return request._pyfuncitem.function


def direct_parameters(item: pytest.Function) -> set[str]:
    """Return the arguments that `parametrize` gives as they are, and not through a fixture."""
    return {
        name for name, f in fixtures_of(item).items() if f.func is get_direct_param_fixture_func
    }


def run_with_reports(item: pytest.Item, nextitem: pytest.Item | None) -> list[pytest.TestReport]:
    """Run a test as pytest does, and return its reports in place of logging them."""
    return runtestprotocol(item, log=False, nextitem=nextitem)

"""Calls a test directly where pytest's protocol would add nothing but time."""

import inspect
from collections.abc import Callable
from typing import Any

import pytest

from grader.judge import pytest_private
from grader.judge.cases import parameters
from grader.judge.plugin import SuitePlugin

_PER_TEST_HOOKS = (
    "runtest_setup",
    "runtest_call",
    "runtest_teardown",
    "pyfunc_call",
    "fixture_setup",
)


def shortcut(item: pytest.Function, plugin: SuitePlugin) -> Callable[[], None] | None:
    """Return a function that runs the test, if its fixtures are no more than function calls."""
    conftests = [p for n, p in item.config.pluginmanager.list_name_plugin() if "conftest.py" in n]
    if (
        item.cls
        or not _is_plain(item.obj)
        or any(mark.name not in ("exercise", "parametrize") for mark in item.iter_markers())
        or any(hasattr(p, f"pytest_{hook}") for p in conftests for hook in _PER_TEST_HOOKS)
    ):
        return None
    fixtures = pytest_private.fixtures_of(item)
    given, known = parameters(item), pytest_private.direct_parameters(item)
    known |= {name for name, fixture in fixtures.items() if plugin.has_value_of(fixture)}
    steps: list[pytest.FixtureDef[Any]] = []

    def plan(name: str, asking: tuple[str, ...] = ()) -> bool:
        if name in known:
            return True
        fixture = fixtures.get(name)
        if fixture is None or name in (*asking, *given) or fixture.scope != "function":
            return False
        if not (
            _is_plain(fixture.func) and all(plan(n, (*asking, name)) for n in fixture.argnames)
        ):
            return False
        known.add(name)
        steps.append(fixture)
        return True

    if not all(map(plan, item.fixturenames)):
        return None
    calls = [(fixture.argname, fixture.func, fixture.argnames) for fixture in steps]
    calls.append(("", item.obj, pytest_private.argument_names(item)))

    def run() -> None:
        pytest_private.end_other_fixtures(item)
        values = plugin.values | given
        for name, function, arguments in calls:
            values[name] = function(**{argument: values[argument] for argument in arguments})

    return run


def _is_plain(function: object) -> bool:
    kinds = inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction
    return inspect.isfunction(function) and not any(is_kind(function) for is_kind in kinds)

"""What a collected pytest item is to the grader: a case of a test function of an exercise."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import pytest
import torch

from grader.course import Assignment
from grader.errors import GraderFault, suggest
from grader.judge import pytest_private
from grader.judge.messages import Test

MARKER = "exercise(name, weight=1): the exercise whose points this test shares"
_WIDE = ("module", "package", "session")


@dataclass(frozen=True, eq=False)
class Case:
    item: pytest.Function
    name: str  # the same in every copy of the course, because the case's seed comes from it
    test: Test
    device: str | None  # None for a test that takes no `device`


def parameters(item: pytest.Function) -> dict[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def device_of(item: pytest.Function) -> str | None:
    device = parameters(item).get("device")
    return device.type if isinstance(device, torch.device) else None


def case_of(item: pytest.Function, assignment: Assignment) -> Case:
    function = inspect.unwrap(item.function)
    function = getattr(getattr(function, "hypothesis", None), "inner_test", function)
    where = f"{item.path}:{function.__code__.co_firstlineno}"
    name = f"{item.cls.__name__}.{item.originalname}" if item.cls else item.originalname
    mark = item.get_closest_marker("exercise")
    try:
        exercise, weight = _mark_arguments(*mark.args, **mark.kwargs) if mark else _mark_arguments()
    except TypeError, ValueError:
        raise GraderFault(
            f'{where}: {name} needs @pytest.mark.exercise("NAME"), with any weight above 0.'
        ) from None
    if exercise not in assignment.exercises:
        raise GraderFault(
            f"{where}: {name} is marked for {exercise!r}, which assignment.toml does not list. "
            + suggest(exercise, assignment.exercises)
        )
    if assignment.exercises[exercise].in_process is not None:
        raise GraderFault(
            f"{where}: {name} is marked for {exercise!r}, whose tests are those of its in_process. "
            "Give this test an exercise of its own."
        )
    label = (item.function.__doc__ or "").strip().partition("\n")[0]
    test = Test(name, label, exercise, weight, item.path.name == "test_hidden.py", where)
    return Case(item, f"{item.path.name}::{item.nodeid.partition('::')[2]}", test, device_of(item))


def _mark_arguments(name: object = None, weight: object = 1) -> tuple[str, str]:
    if not isinstance(name, str) or Fraction(str(weight)) <= 0:
        raise ValueError
    return name, str(weight)


def share_fixtures(cases: Sequence[Case]) -> None:
    """Let the hidden suite go on with the wide fixtures that the public one has set up."""
    public = {
        (name, fixture.func): fixture
        for case in cases
        if not case.test.hidden
        for name, fixture in pytest_private.fixtures_of(case.item).items()
    }

    def is_same(name: str, own: dict[str, pytest.FixtureDef[Any]]) -> bool:
        fixture = own.get(name)
        if fixture is None or (name, fixture.func) not in public or fixture.params is not None:
            return False
        # One that is used unasked may change a setting for the length of its module.
        if fixture.scope not in (("session",) if pytest_private.is_autouse(fixture) else _WIDE):
            return False
        return all(is_same(n, own) for n in fixture.argnames if n not in (name, "request"))

    for case in cases:
        own = pytest_private.fixtures_of(case.item) if case.test.hidden else {}
        for name in own.keys() - parameters(case.item).keys():
            if is_same(name, own):
                pytest_private.share_fixture(case.item, public[name, own[name].func])

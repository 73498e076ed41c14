"""What a running test sees of the student, and what its failure means."""

import builtins
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from grader.errors import GraderFault, suggest
from grader.judge.conversation import Conversation, Interrupted
from grader.judge.pickling import pack_call
from grader.sandbox.codec.values import unpack
from grader.sandbox.guest.runner import seed_all
from grader.sandbox.protocol import Raised, Returned
from grader.testing import diagnoses


class Unrepeatable(BaseException):
    """The test did not ask what it asked the last time."""


class StudentError(Exception):
    """An exception of the student's, raised again in the test."""

    text = ""

    def __init__(self, message: str) -> None:
        self.args = (message,)

    def __str__(self) -> str:
        return str(self.args[0])


@lru_cache(maxsize=128)
def _error_class(builtin: str) -> type[StudentError]:
    base = vars(builtins).get(builtin)
    usable = isinstance(base, type) and issubclass(base, Exception) and base is not Exception
    if not usable or issubclass(base, ExceptionGroup):  # type: ignore[arg-type]
        return StudentError
    return type(builtin, (StudentError, base), {})  # type: ignore[arg-type]


class Case:
    """One run of a test. It first hears the replies that the conversation already holds."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.calls = 0
        self.stop: BaseException | None = None  # stands even if the test catches it
        self.latest: Returned | None = None  # None after an exception
        diagnoses.forget()
        seed_all(conversation.seed("judge"))

    def call(self, target: object, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        try:
            outcome = self._exchange(target, args, kwargs)
        except (Interrupted, Unrepeatable, GraderFault) as stop:
            self.stop = self.stop or stop
            raise
        if not isinstance(outcome, Raised):
            return outcome
        error = _error_class(outcome.builtin)(outcome.message)
        error.text = f"{outcome.name}: {outcome.message}"
        raise error

    def _exchange(self, target: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        conversation = self.conversation
        if self.stop:
            raise self.stop
        try:
            payload = pack_call(target, args, kwargs)
        except GraderFault:
            raise
        except Exception as error:
            raise GraderFault(f"{conversation.case}: an argument cannot be sent: {error}") from None
        if self.calls < len(conversation.history):
            asked, reply = conversation.history[self.calls]
            if asked != payload:
                raise Unrepeatable
        else:
            reply = conversation.ask(payload)
        self.calls += 1
        outcome = conversation.read(reply)
        if isinstance(outcome, Raised):
            self.latest = None
            return outcome
        self.latest = outcome
        return self.value(outcome)

    def value(self, outcome: Returned) -> Any:
        try:
            return unpack(outcome.value, self.conversation.assignment.limits.result_mb * 2**20)
        except ValueError:
            raise self.conversation.garbled() from None


class Student:
    """`student.NAME(...)` calls the student's function."""

    def __init__(self, case: Case) -> None:
        self.__case = case

    def __getattr__(self, name: str) -> Callable[..., Any]:
        exercises = self.__case.conversation.assignment.exercises
        if name not in exercises:
            raise AttributeError(f"{name!r} is not an exercise. {suggest(name, exercises)}")
        return partial(self.__case.call, name)

"""A test's calls into a sandbox."""

import builtins
import os
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from typing import Any

import msgspec

from grader.course import Assignment
from grader.errors import GraderFault
from grader.feedback import faults
from grader.judge.loading import forbidden
from grader.judge.pickling import label_result, pack_call
from grader.judge.pytest_private import Outcome
from grader.result import Failure, Status
from grader.sandbox.codec.values import unpack
from grader.sandbox.guest import objects
from grader.sandbox.host.process import Died
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.protocol import Call, Changed, GpuBusy, Place, Raised, Reply, Returned, Stopped
from grader.testing.handles import Handle

_REPLY = msgspec.msgpack.Decoder(Reply)


@dataclass(slots=True)
class Exchange:
    """One call, and the reply if there was one."""

    payload: bytes
    reply: Reply | None = None


class Interrupted(Outcome):
    """The case is decided, whatever its test would say. No `except Exception` can stop it."""

    def __init__(
        self, status: Status, failure: Failure, place: Place | None = None, retry: bool = False
    ) -> None:
        super().__init__(f"{failure.reason} {failure.detail}", pytrace=False)
        self.status, self.failure, self.place, self.retry = status, failure, place, retry


class StudentError(Exception):
    """An exception of the student's, raised again in the test."""

    def __init__(self, raised: Raised) -> None:
        self.args = (raised.message,)
        self.raised = raised

    def __str__(self) -> str:
        return self.raised.message


@lru_cache(maxsize=128)
def _error_class(builtin: str) -> type[StudentError]:
    base = vars(builtins).get(builtin)
    usable = isinstance(base, type) and issubclass(base, Exception) and base is not Exception
    if not usable or issubclass(base, ExceptionGroup):  # type: ignore[arg-type]
        return StudentError
    return type(builtin, (StudentError, base), {})  # type: ignore[arg-type]


def seed_for(case: str, side: str) -> int:
    """Return a case's seed. The two sides differ, so that neither repeats the other's draws."""
    return zlib.crc32(f"{case} {side}".encode())


class Calls:
    """The calls into one sandbox process, case after case."""

    def __init__(self, sandbox: Sandbox, assignment: Assignment) -> None:
        self.sandbox, self.assignment = sandbox, assignment
        self.process = sandbox.running()
        self.exercise = self.case = ""
        self.history: list[Exchange] = []  # of the present case
        self.stop: Interrupted | GraderFault | None = None  # stands even if the test catches it
        self._open = False
        self._seconds: float | None = None
        self._seed: int | None = None
        self._tickets = count(int.from_bytes(os.urandom(4)))
        self._released: list[int] = []
        self._callables: set[str] | None = None
        self._attribute = ""  # that the latest call asked a handle for

    def begin(self, exercise: str, case: str, seconds: float | None = None) -> None:
        """Start a case. `seconds` replaces the assignment's limit for each call."""
        self.exercise, self.case, self._seconds = exercise, case, seconds
        self.history, self.stop, self._open = [], None, True
        self._seed = seed_for(case, "sandbox")

    def end(self) -> None:
        self._open = False

    def is_open(self) -> bool:
        return self._open

    def release(self, key: int) -> None:
        self._released.append(key)

    def is_callable(self, name: str) -> bool:
        """Return whether a name of the student's is a function or a class, and not a variable."""
        if self._callables is None:  # all at once, since each question is a round trip
            names = {
                *self.assignment.exercises,
                *(n.split(".")[0] for n in self.assignment.exercises),
            }
            self._callables = self._ask_callables(sorted(names | {name}))
        elif name not in self._callables:
            self._callables |= self._ask_callables([name])
        return name in self._callables

    def _ask_callables(self, names: list[str]) -> set[str]:
        found = self.call(objects.callables, names)
        self.history.pop()
        return {name for name in names if isinstance(found, list) and name in map(str, found)}

    def call(self, target: object, /, *args: Any, **kwargs: Any) -> Any:
        """Call an answer by its name, or a probe. Raise again what it raised."""
        __tracebackhide__ = True
        if not self._open:
            raise RuntimeError("The student's code can be called only while a test runs.")
        if self.stop:
            raise self.stop
        try:
            outcome = self._exchange(target, args, kwargs)
            if isinstance(outcome, Returned):
                return self.value(outcome, target)
        except (Interrupted, GraderFault) as stop:
            self.stop = stop
            raise
        raise _error_class(outcome.builtin)(outcome)

    def value(self, outcome: Returned, target: object = None) -> Any:
        """Build the returned value, afresh each time. Without `target`, it is only to show."""

        def handle(key: int, kind: str) -> Handle:
            return Handle(self, key if target else -1, kind, label_result(target, kind, name))

        name = self._attribute
        try:
            return unpack(outcome.value, self.assignment.limits.result_mb * 2**20, handle)
        except ValueError:
            raise self._interrupt(self.process.end("garbled"), 0) from None

    def _exchange(
        self, target: object, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Returned | Raised:
        try:
            self.history.append(exchange := Exchange(pack_call(target, args, kwargs)))
        except GraderFault:
            raise
        except Exception as error:
            raise GraderFault(f"{self.case}: an argument cannot be sent: {error}") from None
        getting = isinstance(target, objects.Operation) and target.function is getattr
        self._attribute = args[0] if getting else ""
        seconds = self._seconds or self._limit(target)
        call = Call(
            next(self._tickets), self.exercise, self._seed, exchange.payload, self._released
        )
        self._seed, self._released = None, []
        try:
            if not self.process.alive:
                raise Died("ended")
            reply = self.process.exchange(call, _REPLY, seconds)
            if reply.ticket != call.ticket:
                raise self.process.end("garbled")
        except Died as death:
            raise self._interrupt(death, seconds) from None
        exchange.reply = reply
        if reply.spoiled:
            self.process.stop()
        if reply.hit:
            failure = forbidden(reply.hit, self.assignment.exercises[self.exercise])
            raise Interrupted("forbidden", failure, reply.hit.place)
        return self._usable(reply)

    def _limit(self, target: object) -> float:
        """Return the longer limit, where a fixture calls another exercise than its test's."""
        exercises, usual = self.assignment.exercises, self.assignment.limits.seconds
        seconds = exercises[self.exercise].seconds or usual
        if isinstance(target, str) and target in exercises:
            return max(seconds, exercises[target].seconds or 0)
        return seconds

    def _usable(self, reply: Reply) -> Returned | Raised:
        match outcome := reply.outcome:
            case Returned() | Raised():
                return outcome
            case Changed():
                detail = f"{outcome.name} was different after the call."
                failure = Failure(
                    "It changed an input.", detail, faults.CHANGED_INPUT, kind="changed_input"
                )
                raise Interrupted("failed", failure)
            case GpuBusy() if self.sandbox.device == "cuda":
                raise GraderFault("Other programs hold most of the GPU's memory. Try again later.")
            case Stopped(limit) if limit != "memory":
                raise Interrupted(*faults.stopped(limit, self.assignment.limits), reply.place)
        raise self._interrupt(replace(self.process.end("memory"), place=reply.place), 0)

    def _interrupt(self, death: Died, seconds: float) -> Interrupted:
        status, failure = faults.died(death, seconds, self.assignment.limits)
        return Interrupted(status, failure, death.place, death.retry)

"""One case's calls into a sandbox."""

import secrets
import zlib
from dataclasses import dataclass, replace

import msgspec

from grader.course import Assignment
from grader.feedback import faults
from grader.judge.loading import forbidden
from grader.result import Failure, Status
from grader.sandbox.host.process import Died
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.protocol import (
    Call,
    Changed,
    Outcome,
    Place,
    Raised,
    Reply,
    Returned,
    Stopped,
)

_REPLY = msgspec.msgpack.Decoder(Reply)
_decode_outcome = msgspec.msgpack.Decoder(Outcome).decode


@dataclass
class Interrupted(BaseException):
    """The case is decided, whatever its test would say. No `except Exception` can stop it."""

    status: Status
    failure: Failure
    place: Place | None = None
    retry: bool = False

    def __str__(self) -> str:
        return f"{self.failure.reason} {self.failure.detail}"


class Conversation:
    def __init__(self, sandbox: Sandbox, assignment: Assignment, exercise: str, case: str) -> None:
        self.exercise, self.case = exercise, case
        self.assignment = assignment
        self.history: list[tuple[bytes, Reply]] = []
        self.payload = b""  # of the latest call, answered or not
        self._sandbox = sandbox
        self._seconds = assignment.exercises[exercise].seconds or assignment.limits.seconds

    def seed(self, side: str) -> int:
        """The two sides differ, so that the sandbox cannot draw what the judge drew."""
        return zlib.crc32(f"{self.case} {side}".encode())

    def ask(self, payload: bytes) -> Reply:
        self.payload = payload
        seed = None if self.history else self.seed("sandbox")
        ticket = secrets.randbits(32)
        try:
            reply = (process := self._sandbox.running()).exchange(
                Call(ticket, self.exercise, seed, payload), _REPLY, self._seconds
            )
            if reply.ticket != ticket:
                raise process.end("garbled")
        except Died as death:
            raise self._interrupt(death) from None
        self.history.append((payload, reply))
        if reply.hit:
            failure = forbidden(reply.hit, self.assignment.exercises[self.exercise])
            raise Interrupted("forbidden", failure, reply.hit.place)
        return reply

    def read(self, reply: Reply) -> Returned | Raised:
        """The outcome, if it is one that a test can go on with."""
        try:
            outcome: Outcome = _decode_outcome(reply.outcome)
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            raise self.garbled() from None
        if isinstance(outcome, Changed):
            detail = f"{outcome.name} was different after the call."
            raise Interrupted(
                "failed", Failure("It changed an input.", detail, faults.CHANGED_INPUT)
            )
        if isinstance(outcome, Stopped) and outcome.limit == "memory":
            raise self._interrupt(replace(self._sandbox.running().end("memory"), place=reply.place))
        if isinstance(outcome, Stopped):
            raise Interrupted(*faults.stopped(outcome.limit, self.assignment.limits), reply.place)
        return outcome

    def garbled(self) -> Interrupted:
        return self._interrupt(self._sandbox.running().end("garbled"))

    def _interrupt(self, death: Died) -> Interrupted:
        status, failure = faults.died(death, self._seconds, self.assignment.limits)
        return Interrupted(status, failure, death.place, death.retry)

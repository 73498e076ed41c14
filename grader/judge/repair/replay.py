"""Turns most edits down without running a test, by making its failing calls again."""

import msgspec

from grader.judge.calls import Calls, seed_for
from grader.sandbox.host.process import Died
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.protocol import Call, Raised, Reply, Returned

type Outcomes = tuple[bytes, ...]

_REPLY = msgspec.msgpack.Decoder(Reply)
_encode = msgspec.msgpack.encode


class Replay:
    """The calls of a case that failed, and the outcomes with which it is known to fail."""

    def __init__(self, calls: Calls, seconds: float) -> None:
        self._exercise, self._seed = calls.exercise, seed_for(calls.case, "sandbox")
        self._seconds = seconds
        self._payloads = [exchange.payload for exchange in calls.history]
        self._original = tuple(_encode(e.reply.outcome) for e in calls.history if e.reply)
        self.failing = {self._original}

    def is_faithful(self, sandbox: Sandbox) -> bool:
        """Return whether the calls repeat exactly. With a handle or true randomness they do not."""
        return bool(self._payloads) and self.outcomes(sandbox, "") == self._original

    def outcomes(self, sandbox: Sandbox, source: str) -> Outcomes | None:
        """Return what the calls give now, or None if one stops in a new way.

        An error that `source` names may be the one that the test expects.
        """
        found: list[bytes] = []
        for number, payload in enumerate(self._payloads):
            call = Call(number, self._exercise, None if number else self._seed, payload, [])
            try:
                outcome = sandbox.running().exchange(call, _REPLY, self._seconds).outcome
            except Died:
                return None
            found.append(_encode(outcome))
            meant = isinstance(outcome, Raised) and outcome.name in source
            if not (isinstance(outcome, Returned) or meant or found[-1] in self._original):
                return None
        return tuple(found)

"""Turns most edits down without running a test, by making its failing calls again."""

from contextlib import suppress

import msgspec

from grader.feedback.difference import Difference, Mismatch, matches
from grader.judge.calls import Calls, Interrupted, seed_for
from grader.sandbox.guest.observing import leaves
from grader.sandbox.host.process import Died
from grader.sandbox.protocol import Call, Raised, Reply, Returned

type Outcomes = list[Returned | Raised]
type Position = tuple[int, int]  # of a call, and of a leaf in what it returned

_REPLY = msgspec.msgpack.Decoder(Reply)
_encode = msgspec.msgpack.encode
_ROUGHLY = 0.05  # the test itself has the last word on what is close enough


class Replay:
    """The calls of a case that failed, and what has been learnt about their right outcomes."""

    def __init__(self, calls: Calls, seconds: float) -> None:
        self._calls, self._seconds = calls, seconds
        self._exercise, self._seed = calls.exercise, seed_for(calls.case, "sandbox")
        self._payloads = [exchange.payload for exchange in calls.history]
        self._original = [exchange.reply.outcome for exchange in calls.history if exchange.reply]
        self._failing = {_encode(self._original)}
        self._mismatch: Difference | None = None
        self._positions: list[Position] = []  # where its wrong tensor may have come from

    def is_faithful(self) -> bool:
        """Return whether the calls repeat exactly. With a handle or true randomness they do not."""
        return bool(self._payloads) and self.outcomes("") == self._original

    def outcomes(self, source: str) -> Outcomes | None:
        """Return what the calls give now, or None if one stops in a new way.

        An error that `source` names may be the one that the test expects.
        """
        found: Outcomes = []
        for number, payload in enumerate(self._payloads):
            call = Call(number, self._exercise, None if number else self._seed, payload, [])
            try:
                reply = self._calls.sandbox.running().exchange(call, _REPLY, self._seconds)
            except Died:
                return None
            match reply.outcome:
                case Returned() as returned:
                    found.append(returned)
                case Raised() as raised if raised.name in source or raised in self._original:
                    found.append(raised)
                case _:
                    return None
        return found

    def would_fail(self, outcomes: Outcomes) -> bool:
        if _encode(outcomes) in self._failing:
            return True
        if self._mismatch is None:
            return False
        held, expected = self._leaves(outcomes), self._mismatch.expected
        rtol, atol = (_ROUGHLY + allowed for allowed in self._mismatch.tolerance)
        return all(
            at in held and not matches(held[at], expected, rtol=rtol, atol=atol)
            for at in self._positions
        )

    def learn(self, outcomes: Outcomes, run: Calls, error: BaseException) -> None:
        """Take note of a run of the case that gave these outcomes, and failed."""
        asked = [exchange.payload for exchange in run.history]
        if asked != self._payloads[: len(asked)]:
            return
        self._failing.add(_encode(outcomes))
        if self._mismatch or not isinstance(error, Mismatch):
            return
        if (found := error.difference).kind in ("values", "shape", "dtype"):
            held = self._leaves(outcomes[: len(asked)])
            self._positions = [at for at, leaf in held.items() if matches(leaf, found.actual)]
            self._mismatch = found if self._positions else None

    def _leaves(self, outcomes: Outcomes) -> dict[Position, object]:
        held: dict[Position, object] = {}
        for number, outcome in enumerate(outcomes):
            with suppress(Interrupted):
                value = self._calls.value(outcome) if isinstance(outcome, Returned) else None
                held |= {(number, n): leaf for n, leaf in enumerate(leaves(value))}
        return held

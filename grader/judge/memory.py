"""Verdicts that were reached before.

A seeded test is a function of the replies that it gets. So its calls are sent as recorded, and the
test itself runs only when a submission gives a reply that none has given before.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from grader.result import Failure

MAX_BYTES = 32 * 2**20
_ENTRY = 2048  # charged for each verdict
_MAX_ANSWERS = 200  # to one question; past that, the answers are most likely random


@dataclass(frozen=True)
class Verdict:
    failure: Failure | None
    raised: bool = False  # the failure is an exception of the student's


@dataclass
class Question:
    payload: bytes
    answers: dict[bytes, Question | Verdict] = field(default_factory=dict)


class Memory:
    def __init__(self) -> None:
        self._first: dict[bytes, Question | Verdict] = {}
        self._unrepeatable: set[str] = set()
        self._size = 0

    def recall(self, case: str) -> Question | Verdict | None:
        return self._first.get(case.encode())

    def distrust(self, case: str) -> None:
        self._unrepeatable.add(case)
        self._first.pop(case.encode(), None)

    def store(self, case: str, exchanges: Iterable[tuple[bytes, bytes]], verdict: Verdict) -> None:
        if case in self._unrepeatable or self._size > MAX_BYTES:
            return
        branches, key = self._first, case.encode()
        for payload, outcome in exchanges:
            if key not in branches:
                branches[key] = Question(payload)
                self._size += len(key) + len(payload)
            question = branches[key]
            if not isinstance(question, Question) or len(question.answers) >= _MAX_ANSWERS:
                return
            branches, key = question.answers, outcome
        branches[key] = verdict
        self._size += len(key) + _ENTRY

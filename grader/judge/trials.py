"""Decides one case: from memory where the replies are known, and else by running its test."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest
from msgspec.structs import replace

from grader.course import Assignment
from grader.feedback import errors
from grader.feedback.difference import Mismatch
from grader.judge.case import Case, StudentError, Unrepeatable
from grader.judge.conversation import Conversation, Interrupted
from grader.judge.explain import explain
from grader.judge.memory import Memory, Question, Verdict
from grader.judge.messages import Job, Test
from grader.judge.pickling import describe_call
from grader.judge.scoring import Miss
from grader.result import Failure
from grader.sandbox.guest import simulation
from grader.sandbox.host.sandbox import Sandbox
from grader.testing import diagnoses

RunTest = Callable[[pytest.Function, Case, dict[str, Any]], BaseException | None]


@dataclass(frozen=True)
class Trial:
    """One case of a test function."""

    item: pytest.Function
    name: str
    test: Test
    device: str | None  # None for a test that takes no `device`
    graded: bool


class Trials:
    def __init__(self, assignment: Assignment, run_test: RunTest) -> None:
        self._assignment, self._run_test = assignment, run_test
        self._memory = Memory()

    def decide(self, trial: Trial, sandbox: Sandbox, job: Job) -> Miss | None:
        """None if the case passes."""
        case = f"{trial.name} {job.seed}" if job.seed else trial.name
        retried = False
        while True:
            conversation = Conversation(sandbox, self._assignment, trial.test.exercise, case)
            try:
                verdict = self._verdict(trial, conversation, sandbox.device, job.remember)
                break
            except Unrepeatable:
                self._memory.distrust(f"{case} {sandbox.device}")
            except Interrupted as stop:
                if sandbox.device == simulation.DEVICE:
                    return None
                if retried or not stop.retry:
                    failure = replace(stop.failure, call=describe_call(conversation.payload))
                    failure = replace(failure, location=sandbox.locate(stop.place))
                    return Miss(
                        stop.status, _with_output(failure, conversation), len(conversation.payload)
                    )
                retried = True
        if verdict.failure is None:
            return None
        failure = _with_output(verdict.failure, conversation)
        if verdict.raised:
            location = sandbox.locate(conversation.history[-1][1].place)
            line = location.text if location else ""
            diagnosis = failure.diagnosis or errors.explain(failure.detail, line, failure.printed)
            failure = replace(failure, location=location, diagnosis=diagnosis)
        return Miss("failed", failure, len(conversation.payload))

    def _verdict(
        self, trial: Trial, conversation: Conversation, device: str, remember: bool
    ) -> Verdict:
        key = f"{conversation.case} {device}"
        known = None
        while isinstance(known, Question):
            reply = conversation.ask(known.payload)
            if (known := known.answers.get(reply.outcome)) is None:
                conversation.read(reply)
        if known:
            return known
        case = Case(conversation)
        if device == simulation.DEVICE:
            with simulation.Simulation():
                error = self._run_test(trial.item, case, {"device": simulation.GPU})
        else:
            error = self._run_test(trial.item, case, {})
        if case.stop:
            raise case.stop
        if case.calls < len(conversation.history):
            raise Unrepeatable
        failure = error and (
            _on_gpu(error) if device == simulation.DEVICE else explain(case, error)
        )
        verdict = Verdict(failure or None, isinstance(error, StudentError))
        exchanges = ((payload, reply.outcome) for payload, reply in conversation.history)
        self._memory.store(key, exchanges, verdict)
        return verdict


def _with_output(failure: Failure, conversation: Conversation) -> Failure:
    printed = conversation.history[-1][1].printed if conversation.history else ""
    return replace(failure, printed=printed, special=diagnoses.special())


def _on_gpu(error: BaseException) -> Failure | None:
    """Only two things that happen on the pretend GPU are sure to happen on a real one."""
    if isinstance(error, StudentError) and error.text.startswith(
        simulation.WouldFailOnGpu.__name__
    ):
        return Failure(f"{simulation.WARNING} {error}.")
    if isinstance(error, Mismatch) and error.difference.kind == "device":
        return Failure(f"{simulation.WARNING} {simulation.WRONG_DEVICE}.")
    return None

"""Decides whether an error in a test is the student's failure or the suite's own fault."""

lazy import unittest

import pytest
from msgspec.structs import replace

from grader.errors import GraderFault
from grader.judge import pytest_private
from grader.judge.calls import Calls, Exchange, Interrupted, StudentError
from grader.judge.explain import explain
from grader.judge.importer import line_in_course
from grader.judge.pickling import describe_call
from grader.judge.scoring import Miss
from grader.result import Failure, Status
from grader.testing import diagnoses

_NEVER_THE_STUDENTS = (NameError, ImportError, MemoryError, TimeoutError, pytest.FixtureLookupError)


def miss_for(calls: Calls, error: BaseException, *, follows_student: bool) -> Miss:
    """Return the verdict on a case that ended with an error, or raise the suite's fault.

    `follows_student` says that the test may have used what an earlier test or a fixture got from
    the student.
    """
    if isinstance(error, GraderFault):
        raise error
    if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception | unittest.SkipTest):
        cause = "The test was skipped, which earns nothing."
        return Miss("failed", Failure(cause, str(error), kind="skipped"))
    latest: Exchange | None = vars(error).get("grader_exchange")
    latest = latest or (calls.history[-1] if calls.history else None)
    status: Status = "failed"
    if isinstance(error, Interrupted):
        status = error.status
        failure = replace(error.failure, location=calls.sandbox.locate(error.place))
    elif not isinstance(error, StudentError) and (
        isinstance(error, _NEVER_THE_STUDENTS) or not (latest or follows_student)
    ):
        raise GraderFault(_blame_suite(calls, error))
    else:
        failure = explain(calls, latest, error)
    if latest is None:
        return Miss(status, failure)
    failure = replace(
        failure,
        call=failure.call or describe_call(latest.payload),
        printed=latest.reply.printed if latest.reply else "",
        special=diagnoses.special(),
    )
    return Miss(status, failure, len(latest.payload))


def _blame_suite(calls: Calls, error: BaseException) -> str:
    if isinstance(error, pytest.FixtureLookupError):
        code = pytest_private.test_of(error.request).__code__
        return (
            f"{code.co_filename}:{code.co_firstlineno}: there is no fixture {error.argname!r}. "
            "Define it, or drop the argument."
        )
    where = line_in_course(error, calls.assignment) or calls.case
    return f"{where}: the test itself failed: {type(error).__name__}: {error}"

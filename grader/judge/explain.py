"""What an exception in a test means: the student's failure, or the suite's own fault."""

import traceback
from pathlib import Path

import pytest
from msgspec.structs import replace

from grader.course.files import judging_files
from grader.errors import GraderFault
from grader.feedback import general, show
from grader.feedback.difference import Mismatch
from grader.judge.case import Case, StudentError
from grader.judge.pickling import describe_call
from grader.result import Failure
from grader.testing import diagnoses


def explain(case: Case, error: BaseException) -> Failure:
    if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
        return Failure("The test was skipped, which earns nothing.", str(error), kind="skipped")
    hung = isinstance(error, pytest.fail.Exception) and "from pytest-timeout" in str(error)
    if isinstance(error, StudentError):
        name = error.text.partition(":")[0]
        failure = Failure(
            f"It raised {name}.",
            error.text,
            diagnoses.for_error(error.text),
            kind="raised",
            error=name,
        )
    elif hung or not case.calls or isinstance(error, NameError | ImportError):
        raise GraderFault(_blame_suite(case, error))
    else:
        try:
            failure = _of_output(case, error)
        except RuntimeError, TypeError, ValueError:  # torch cannot print or compare every dtype
            failure = Failure("The result is wrong, and too unusual to show.")
    return replace(failure, call=describe_call(case.conversation.payload))


def _of_output(case: Case, error: BaseException) -> Failure:
    got = diagnosis = ""
    if case.latest:
        output = case.value(case.latest)  # afresh, since the test may have changed its copy
        got = f"It returned {show.short(output)[:400]}."
        diagnosis = diagnoses.for_output(output)
    if isinstance(error, pytest.fail.Exception) and str(error).startswith("DID NOT RAISE"):
        wanted = str(error).removeprefix("DID NOT RAISE ").removeprefix("<class '").rstrip("'>")
        return Failure(f"It should have raised {wanted}.", got, diagnosis)
    if case.latest and case.latest.bare:
        diagnosis = general.NO_RETURN
    if isinstance(error, Mismatch):
        found = error.difference
        diagnosis = diagnosis or general.recognise(found)
        return Failure(found.cause, found.detail, diagnosis, comparison=show.compare(found))
    message = str(error).replace("\n  Use -v to get more diff", "")[:2000]
    if not isinstance(error, AssertionError | pytest.fail.Exception):
        detail = f"{got} Using it gave {type(error).__name__}: {message}".strip()
        return Failure("The test could not use the result.", detail, diagnosis)
    first, _, rest = message.partition("\n")
    if first.startswith("assert ") or not first:
        return Failure("The result failed a check.", message, diagnosis)
    return Failure(
        first, got if rest.startswith("assert ") or not rest else rest.strip(), diagnosis
    )


def _blame_suite(case: Case, error: BaseException) -> str:
    if isinstance(error, pytest.FixtureLookupError):
        code = error.request.function.__code__
        return (
            f"{code.co_filename}:{code.co_firstlineno}: there is no fixture {error.argname!r}. "
            "Define it, or drop the argument."
        )
    files = judging_files(case.conversation.assignment)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename) in files]
    where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else case.conversation.case
    return f"{where}: the test itself failed: {type(error).__name__}: {error}"

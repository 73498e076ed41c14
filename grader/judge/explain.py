"""Explains why a test failed on what the student's code did."""

import pytest

from grader.feedback import errors, general, show
from grader.feedback.difference import Mismatch
from grader.judge.calls import Calls, Exchange, StudentError
from grader.result import Failure
from grader.sandbox.protocol import Returned
from grader.testing import diagnoses


def explain(calls: Calls, latest: Exchange | None, error: BaseException) -> Failure:
    """`latest` is the last call before the error. The caller adds that call and its output."""
    reply = latest.reply if latest else None
    if isinstance(error, StudentError):
        name, text = error.raised.name, f"{error.raised.name}: {error}"
        location = calls.sandbox.locate(reply.place if reply else None)
        line, printed = location.text if location else "", reply.printed if reply else ""
        diagnosis = diagnoses.for_error(text) or errors.explain(text, line, printed)
        return Failure(
            f"It raised {name}.", text, diagnosis, location=location, kind="raised", error=name
        )
    returned = reply.outcome if reply and isinstance(reply.outcome, Returned) else None
    try:
        return _of_output(calls, returned, error)
    except RuntimeError, TypeError, ValueError:  # torch cannot print or compare every dtype
        return Failure("The result is wrong, and too unusual to show.")


def _of_output(calls: Calls, latest: Returned | None, error: BaseException) -> Failure:
    got = diagnosis = ""
    if latest:
        output = calls.value(latest)  # afresh, since the test may have changed its copy
        got = f"It returned {show.short(output)[:400]}."
        diagnosis = diagnoses.for_output(output)
    if isinstance(error, pytest.fail.Exception) and str(error).startswith("DID NOT RAISE"):
        wanted = str(error).removeprefix("DID NOT RAISE ").removeprefix("<class '").rstrip("'>")
        return Failure(f"It should have raised {wanted}.", got, diagnosis)
    if latest and latest.bare:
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

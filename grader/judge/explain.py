"""Explains why a test failed on what the student's code did."""

import pytest
from msgspec.structs import replace

from grader.feedback import errors, general, show
from grader.feedback.difference import Mismatch
from grader.judge.calls import Calls, Exchange, StudentError
from grader.result import Failure
from grader.sandbox.protocol import Returned
from grader.testing import diagnoses

_DID_NOT_RAISE = "DID NOT RAISE "  # pytest has no class for this failure


def explain(calls: Calls, latest: Exchange | None, error: BaseException) -> Failure:
    """Return the failure, less its call and output. `latest` is the last call before the error."""
    reply = latest.reply if latest else None
    if isinstance(error, StudentError):
        name, text = error.raised.name, f"{error.raised.name}: {error}"
        location = calls.sandbox.locate(reply.place if reply else None)
        line, printed = location.text if location else "", reply.printed if reply else ""
        advice = errors.explain(text, line, printed)
        failure = Failure(f"It raised {name}.", text, advice, location=location, kind="raised")
        return _diagnosed(replace(failure, error=name), diagnoses.verdicts_on_error(text))
    try:
        if not (reply and isinstance(returned := reply.outcome, Returned)):
            return _of_output(error, "")
        output = calls.value(returned)  # afresh, since the test may have changed its copy
        drawn = isinstance(error, Mismatch)  # so it need not be printed, which is slow
        failure = _of_output(error, "" if drawn else f"It returned {show.short(output)[:400]}.")
    except RuntimeError, TypeError, ValueError:  # torch cannot print or compare every dtype
        return Failure("The result is wrong, and too unusual to show.", kind="mismatch")
    if returned.bare and failure.kind != "not_raised":
        return replace(failure, diagnosis=general.NO_RETURN)
    return _diagnosed(failure, diagnoses.verdicts_on_output(output))


def _diagnosed(failure: Failure, verdicts: dict[str, bool]) -> Failure:
    """Put the suite's own sentences before the grader's, until other cases refute them."""
    fitting = (*(sentence for sentence, fits in verdicts.items() if fits), failure.diagnosis)
    refuted = (*(sentence for sentence, fits in verdicts.items() if not fits), *failure.refuted)
    return replace(failure, diagnosis=fitting[0], fitting=fitting, refuted=refuted)


def _of_output(error: BaseException, got: str) -> Failure:
    if isinstance(error, Mismatch):
        found = error.difference
        advice = general.recognise(found, only_here=bool(diagnoses.special()))
        drawn = show.compare(found)
        failure = Failure(found.cause, found.detail, advice, comparison=drawn, kind="mismatch")
        return replace(failure, refuted=general.ruled_out(found, advice))
    message = str(error).replace("\n  Use -v to get more diff", "")[:2000]
    if isinstance(error, pytest.fail.Exception) and message.startswith(_DID_NOT_RAISE):
        wanted = message.removeprefix(_DID_NOT_RAISE).removeprefix("<class '").rstrip("'>")
        return Failure(f"It should have raised {wanted}.", got, kind="not_raised")
    if not isinstance(error, AssertionError | pytest.fail.Exception):
        detail = f"{got} Using it gave {type(error).__name__}: {message}".strip()
        return Failure("The test could not use the result.", detail, kind="unusable")
    first, _, rest = message.partition("\n")
    if first.startswith("assert ") or not first:
        return Failure("The result failed a check.", show.assertion(message) or got)
    return Failure(first, got if rest.startswith("assert ") or not rest else rest.strip())

"""A Result as JSON, for scripts. docs/scripts.md describes the format."""

from collections.abc import Mapping

import msgspec

from grader.course import Assignment
from grader.reports.scores import provisional
from grader.result import Result

_encode = msgspec.json.Encoder(decimal_format="number").encode


def as_json(result: Result, assignment: Assignment, answered: Mapping[str, bool] = {}) -> bytes:
    """Return the report. `answered` says which written questions have an answer."""
    report = {
        "format": 1,
        "assignment": result.assignment,
        "score": result.score,
        "max_score": result.max_score,
        "provisional": provisional(result, assignment),
        "suites": result.suites,
        "devices": result.devices,
        "exercises": result.exercises,
        "questions": [
            {"name": name, "max_score": assignment.questions[name].points, "answered": done}
            for name, done in answered.items()
        ],
        "notes": result.notes,
    }
    return msgspec.json.format(_encode(report)) + b"\n"

"""An autograder for PyTorch exercises.

The public names load on first use, because every pytest run imports this package.
"""

lazy from grader.feedback.difference import assert_matches, matches
lazy from grader.sandbox.guest.inputs import unchanged
lazy from grader.student.inline import check, hint
lazy from grader.testing.diagnoses import diagnose
lazy from grader.testing.known import alternative, mistake

__all__ = [
    "alternative",
    "assert_matches",
    "check",
    "diagnose",
    "hint",
    "matches",
    "mistake",
    "unchanged",
]

"""Runs a suite that exists already inside the sandbox, for the exercises that ask for that.

`baseline`, `for_release`, `review` and `judge` are tasks for `Engine.run`.
"""

from grader.judge.in_process.model import Baseline, Review, baseline, for_release, review
from grader.judge.in_process.verdicts import judge

__all__ = ["Baseline", "Review", "baseline", "for_release", "judge", "review"]

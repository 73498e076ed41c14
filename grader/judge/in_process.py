"""Runs a suite that exists already inside the sandbox."""

from msgspec import Struct

from grader.errors import GraderFault
from grader.judge.messages import Findings, Sitting, Test
lazy from grader.judge.suite import Suite


class Baseline(Struct, frozen=True):
    tests: tuple[Test, ...]


def baseline(suite: Suite) -> Baseline:
    raise GraderFault("in_process is not built yet.")


def judge(sitting: Sitting, baseline: Baseline, suite: Suite) -> Findings:
    raise GraderFault("in_process is not built yet.")

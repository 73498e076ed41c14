"""Speaks to GitHub Actions, and does nothing anywhere else."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
lazy import secrets

from grader.course import Assignment
from grader.result import Result
lazy from grader.reports import ci


def _on_github() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def quiet_commands() -> Iterator[None]:
    """Keep what is printed inside from being read as workflow commands."""
    if not _on_github():
        yield
        return
    token = secrets.token_hex()
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)


def report(result: Result, assignment: Assignment, file: Path) -> None:
    """Annotate `file`, and add to the step summary. Call it outside `quiet_commands`."""
    if _on_github():
        for line in ci.annotations(result, assignment, file):
            print(line, flush=True)
        _add_to_summary(ci.summary(result, assignment))


def annotate(level: str, message: str, title: str) -> None:
    if _on_github():
        print(ci.annotation(level, message, title), flush=True)


def summarize(text: str) -> None:
    """Add a line of plain text to the step summary."""
    if _on_github():
        _add_to_summary(ci.inline(text))


def _add_to_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(markdown + "\n\n")

"""Runs an existing pytest suite on the student's files, inside the sandbox."""

from grader.sandbox.guest.in_process.session import main

__all__ = ["main"]

"""Runs inside a sandbox, beside the student's code."""

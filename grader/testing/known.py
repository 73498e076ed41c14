"""Marks the known answers in mistakes.py and alternatives.py, which `verify` reads as text."""

from collections.abc import Callable


def mistake[Answer](exercise: str, *, says: str) -> Callable[[Answer], Answer]:
    """Mark a wrong answer. The first reason given for its failure must hold `says`."""
    return lambda answer: answer


def alternative[Answer](exercise: str) -> Callable[[Answer], Answer]:
    """Mark a right answer in another style than the model solution's."""
    return lambda answer: answer

"""The messages with which a submission is loaded into a sandbox."""

from typing import Literal

from grader.result import Concern
from grader.sandbox.protocol import Hit, Message, Place, Text
from grader.submission import Submission

Reading = Literal["sliced", "whole"]  # with scratch work left out, or as Python reads it
ALLOW, NO_LOOPS = "allow", "no_loops"  # the rule of a Hit that breaks no name in `forbid`


class Load(Message, frozen=True):
    submission: Submission
    skip: list[Place]  # statements that stopped an earlier sandbox
    reading: Reading


class Running(Message, frozen=True):
    """The top-level statement to blame if nothing follows."""

    place: Place


class Importing(Message, frozen=True):
    """The import of a library begins or has ended. Its time is not the student's."""

    ended: bool
    spent: float  # seconds of CPU time on the student's code so far


class Trouble(Message, frozen=True):
    """A top-level statement that did not run, or not to its end."""

    kind: Literal["syntax", "raised", "skipped", "left_out"]
    place: Place
    text: Text
    exercises: list[Text]  # that depend on it
    concern: Concern = "unloaded"  # if one of them loses points


class Loaded(Message, frozen=True):
    attempted: list[Text]
    answers: dict[Text, Place]  # where each attempted exercise is defined
    broken: dict[Text, Trouble]  # exercises whose own definition did not run
    hits: dict[Text, Hit]
    troubles: list[Trouble]
    unused: list[Place]
    partial: bool = False  # Python's own reading may give other answers

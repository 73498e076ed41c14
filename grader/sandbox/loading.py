"""The messages with which a submission is loaded into a sandbox."""

from typing import Literal

from grader.sandbox.protocol import Hit, Message, Place, Text
from grader.submission import Submission

Reading = Literal["sliced", "whole"]  # with scratch work left out, or as Python reads it


class Load(Message, frozen=True):
    submission: Submission
    skip: list[Place]  # statements that stopped an earlier sandbox
    reading: Reading


class Running(Message, frozen=True):
    """The top-level statement to blame if nothing follows."""

    place: Place
    imports: bool


class Trouble(Message, frozen=True):
    """A top-level statement that did not run, or not to its end."""

    kind: Literal["syntax", "raised", "skipped", "left_out"]
    place: Place
    text: Text
    exercises: list[Text]  # that depend on it


class Loaded(Message, frozen=True):
    answers: dict[Text, Place]  # where each attempted exercise is defined
    broken: dict[Text, Trouble]  # exercises whose own definition did not run
    hits: dict[Text, Hit]
    troubles: list[Trouble]
    unused: list[Place]

"""A Result as a student reads it: a scoreboard, a failure in full, and what to do next."""

import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from rich.text import Text

from grader.course import Assignment
from grader.reports.grids import side_by_side
from grader.reports.scores import explain_score, provisional
from grader.reports.screen import Screen, plain
from grader.result import ExerciseResult, Failure, Location, Note, Result, Status, TestResult

_INDENT = 4
_PRINTED_LINES = 12
# What a brief report has room for.
_BRIEF_PRINTED_LINES, _BRIEF_CALL_LINES, _BRIEF_NOTES = 4, 10, 2
_STATUS: dict[Status, str] = {
    "not_attempted": "not attempted",
    "timeout": "ran out of time",
    "crashed": "crashed",
    "forbidden": "forbidden call",
}
# torch's warnings run to ten lines, of which the first sentence says it all.
_WARNING = re.compile(r"^(.+:\d+: \w+Warning: .*?\.) [A-Z(].*", re.MULTILINE)
_DEVICES = {"cpu": "the CPU", "cuda": "the GPU (CUDA)"}


class Commands(Protocol):
    """What to type next."""

    def check(self, exercise: str) -> str: ...
    def check_all(self) -> str: ...
    def hint(self, exercise: str) -> str: ...


def render(result: Result, assignment: Assignment) -> str:
    """Return all that the result holds, hidden tests' failures included."""
    report = Report(assignment)
    return report.verdict(result) + report.advice(result)


class Report:
    """Renders a Result in two parts, since the verdict is known before the suspects are.

    A `brief` report explains one failure, and leaves the others to the scoreboard.
    """

    def __init__(
        self,
        assignment: Assignment,
        commands: Commands | None = None,
        *,
        brief: bool = False,
        notebook: bool = False,
    ) -> None:
        self._assignment, self._commands = assignment, commands
        self._brief, self._notebook = brief, notebook
        self._screen = Screen(notebook=notebook)

    def explained(self, result: Result) -> list[ExerciseResult]:
        """Return the exercises whose failures this report explains."""
        failed = _failed(result)
        return sorted(failed, key=_urgency)[:1] if self._brief else failed

    def heading(self, file: str) -> str:
        title = f"{self._assignment.id} {self._assignment.title}: {file}"
        self._screen.lines([plain(title, "bold"), Text()])
        return self._screen.take()

    def verdict(
        self, result: Result, answered: Mapping[str, bool] = {}, *, no_gpu: bool = False
    ) -> str:
        """Return the scoreboard, the failures and the score. `answered` is about questions."""
        screen, explained = self._screen, self.explained(result)
        if len(result.exercises) > 1 or not explained:
            self._scoreboard(result, answered)
            screen.say()
        for exercise in result.exercises:
            if exercise.printed.strip() and exercise not in explained:
                self._printed(exercise.printed)
                screen.say()
        for exercise in explained:
            title = f" {exercise.name}  {_points(exercise)}  {_STATUS.get(exercise.status, '')}"
            screen.lines([Text.assemble(screen.mark("failed"), plain(title, "bold"))])
            self._failures(exercise)
        for note in self._notes(result):
            self._note(note)
        self._summary(result, no_gpu)
        return screen.take()

    def afterthoughts(self, notes: Sequence[Note]) -> str:
        """Return the notes that came after the verdict."""
        if notes:
            self._screen.say()
        for note in notes:
            self._note(note)
        return self._screen.take()

    def advice(self, result: Result, repaired: frozenset[str] = frozenset()) -> str:
        """Return the suspects and the next commands. The `repaired` have one more hint."""
        screen, explained = self._screen, self.explained(result)
        for exercise in explained:
            self._suspect(exercise, named=len(explained) > 1)
        if not self._commands:
            return screen.take()
        steps = []
        for exercise in explained[:1]:
            if self._assignment.exercises[exercise.name].hints or exercise.name in repaired:
                steps.append(f"Hint: {self._commands.hint(exercise.name)}")
        if self._brief and (len(_failed(result)) > 1 or len(result.notes) > _BRIEF_NOTES):
            steps.append(f"Everything in full: {self._commands.check_all()}")
        screen.lines(map(plain, ["", *steps] if steps else []))
        return screen.take()

    def _scoreboard(self, result: Result, answered: Mapping[str, bool]) -> None:
        rows = [(e.status, e.name, _points(e), _in_short(e)) for e in result.exercises]
        for name, done in answered.items():
            points = f"?/{self._assignment.questions[name].points}"
            words = "answered; a person will mark it" if done else "not answered"
            rows.append(("passed" if done else "not_attempted", name, points, words))
        width = max((len(name + points) for _, name, points, _ in rows), default=0)
        for status, name, points, words in rows:
            row = f" {name}  {points.rjust(width - len(name))}  "
            line = plain(row, "dim" if status == "not_attempted" else "")
            line, said = Text.assemble(self._screen.mark(status), line), plain(words, "dim")
            if line.cell_len + said.cell_len > self._screen.width and status == "failed":
                said = self._screen.wrap(said, min(line.cell_len + 4, self._screen.width - 10))[0]
                said.rstrip()
                said.append(" ...")
            self._screen.lines([Text.assemble(line, said)])

    def _failures(self, exercise: ExerciseResult) -> None:
        screen = self._screen
        told = _worth_telling(exercise)[: 1 if self._brief else None]
        for test, failure in told:
            self._failure(test, failure)
            screen.say()
        shown = [test for test, _ in told]
        rest = [test for test in exercise.tests if test.status != "passed" and test not in shown]
        if self._brief and told:
            rest = []
        if rest:
            screen.say("Also failing:" if told else "Failing:", "dim", _INDENT)
        for test in rest:
            screen.hang(f"- {_label(test)}", "dim", _INDENT, by=2)
        if why := explain_score(exercise):
            screen.say(why, indent=_INDENT)
        if self._commands:
            screen.lines([plain(f"Again: {self._commands.check(exercise.name)}", "dim")], _INDENT)
        if rest or why or self._commands:
            screen.say()

    def _failure(self, test: TestResult, failure: Failure) -> None:
        screen = self._screen
        label, location = screen.wrap(plain(_label(test)), _INDENT), failure.location
        header = location and location.text.startswith(("def ", "class "))
        if location and header and failure.kind != "syntax":  # no one line is to blame
            place, location = plain(self._place(location), "dim"), None
            room = screen.width - _INDENT - place.cell_len
            label += [Text()] if label[-1].cell_len + 2 > room else []
            label[-1] = Text.assemble(label[-1], " " * (room - label[-1].cell_len), place)
        screen.lines(label, _INDENT)
        if failure.call:
            screen.say()
            lines = failure.call.split("\n")
            room = _BRIEF_CALL_LINES if self._brief else len(lines)
            screen.hang("\n".join(_ends(lines, room)), indent=_INDENT)
        if failure.special:
            screen.say(failure.special, "yellow", _INDENT)
        if failure.comparison:
            indent = _INDENT + 2
            for line in side_by_side(failure.comparison, screen.width - indent):
                screen.say(line, indent=indent)
        screen.say()
        facts = [fact for fact in (failure.cause, failure.detail) if fact]
        # "It raised TypeError." adds nothing to "TypeError: ...", nor "wrong values" to a picture.
        if (failure.error and failure.detail) or (failure.comparison and failure.diagnosis):
            del facts[0]
        for number, fact in enumerate(facts):
            screen.say(fact, "" if number or failure.diagnosis else "bold yellow", _INDENT)
        if location:
            self._quote(location, _INDENT + 2)
        if failure.printed.strip():
            self._printed(failure.printed)
        if failure.diagnosis:
            screen.say()
            screen.say(failure.diagnosis, "bold yellow", _INDENT)

    def _suspect(self, exercise: ExerciseResult, named: bool) -> None:
        if not exercise.suspicion:
            return
        title = f"The likely mistake{f' in {exercise.name}' * named}:"
        self._screen.lines([Text(), plain(title, "bold yellow")])
        if exercise.suspect:
            self._quote(exercise.suspect, _INDENT)
        self._screen.say(exercise.suspicion, indent=_INDENT)

    def _place(self, location: Location) -> str:
        if self._notebook and location.cell is not None:  # known by the count in its margin
            return f"In [{location.cell}], line {location.line}"
        return str(location)

    def _quote(self, location: Location, indent: int) -> None:
        place, code = plain(f"{self._place(location)}  ", "dim"), plain(location.text.strip())
        if indent + place.cell_len + code.cell_len <= self._screen.width:
            self._screen.lines([Text.assemble(place, code)], indent)
        else:
            self._screen.lines([place], indent)
            self._screen.say(code, indent=indent + 2)

    def _printed(self, printed: str) -> None:
        screen = self._screen
        wrapped = screen.wrap(plain(_WARNING.sub(r"\1", printed).rstrip()), _INDENT + 4)
        room = _BRIEF_PRINTED_LINES if self._brief else _PRINTED_LINES
        screen.say("It printed:", indent=_INDENT)
        for line in _ends([line.plain for line in wrapped], room):
            screen.lines([Text.assemble(("| ", "dim"), line)], _INDENT + 2)

    def _notes(self, result: Result) -> list[Note]:
        notes = sorted(result.notes, key=lambda note: not note.warning)
        return notes[:_BRIEF_NOTES] if self._brief else notes

    def _note(self, note: Note) -> None:
        title = ("Warning: ", "bold yellow") if note.warning else ("Note: ", "dim")
        self._screen.say(Text.assemble(title, plain(note.text, "" if note.warning else "dim")))
        if note.location:
            self._quote(note.location, 2)
        self._screen.say()

    def _summary(self, result: Result, no_gpu: bool) -> None:
        screen = self._screen
        remain = provisional(result, self._assignment)
        score = f"{'Provisional score' if remain else 'Score'}: {result.score}/{result.max_score}"
        count, total = len(result.exercises), len(self._assignment.exercises)
        done = sum(exercise.status == "passed" for exercise in result.exercises)
        tally = f"{done} of {count} passed" if count == total else f"{count} of {total} checked"
        style = "bold green" if result.passed else "bold"
        screen.say(Text.assemble((score, style), f"  ({tally})"))
        devices = " and ".join(_DEVICES[device] for device in result.devices)
        ran = f"Ran the {' and '.join(result.suites)} tests on {devices}"
        screen.say(f"{ran}; there is no GPU." if no_gpu else f"{ran}.", "dim")
        if remain:
            screen.say("Hidden tests remain: they try the same rules on other inputs.", "dim")


def _failed(result: Result) -> list[ExerciseResult]:
    """Return the exercises that were begun and do not pass."""
    begun = (e for e in result.exercises if any(t.status != "not_attempted" for t in e.tests))
    return [exercise for exercise in begun if exercise.status != "passed"]


def _urgency(exercise: ExerciseResult) -> tuple[bool, bool]:
    """Put first a failure that can be shown, and that waits on no other exercise."""
    failures = [failure for _, failure in exercise.failures()]
    return not failures, any(failure.helper for failure in failures)


def _in_short(exercise: ExerciseResult) -> str:
    if exercise.status != "failed":
        return _STATUS.get(exercise.status, "")
    failing = [test for test in exercise.tests if test.status != "passed"]
    if all(test.hidden for test in failing):
        return "only hidden tests fail"
    return next((" ".join(failure.reason.split()) for _, failure in exercise.failures()), "")


def _worth_telling(exercise: ExerciseResult) -> list[tuple[TestResult, Failure]]:
    """Return each distinct failure. Beside a recognised mistake, a wrong result is not one."""
    failures = exercise.failures()
    recognised = any(failure.diagnosis for test, failure in failures if not test.hidden)
    told: dict[object, tuple[TestResult, Failure]] = {}
    for test, failure in failures:
        if not recognised or failure.diagnosis or test.hidden or test.status != "failed":
            # One error on one line is one cause, however each test explains it.
            raised = failure.location and failure.error
            key = (failure.location, failure.error) if raised else failure.reason
            told.setdefault(key, (test, failure))
    return list(told.values())


def _ends(lines: list[str], room: int) -> list[str]:
    """Return the first and the last lines, if there is no room for all."""
    if len(lines) <= room + 1:
        return lines
    return [*lines[: room // 2], f"... {len(lines) - room} more lines ...", *lines[-room // 2 :]]


def _points(exercise: ExerciseResult) -> str:
    return f"{exercise.score}/{exercise.max_score}"


def _label(test: TestResult) -> str:
    tags = [
        "hidden test" if test.hidden else "",
        "" if test.failure else _STATUS.get(test.status, ""),
        f"on {' and '.join(test.failed_on).upper()}" if "cuda" in test.failed_on else "",
    ]
    return f"{test.label} ({', '.join(filter(None, tags))})" if any(tags) else test.label

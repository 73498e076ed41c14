"""A Result for CI: JUnit XML, and GitHub Actions' annotations and step summary.

All of it can reach a student, so none of it holds a hidden test's failure.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
lazy from xml.etree import ElementTree

from grader.course import Assignment
from grader.reports.scores import explain_score, provisional
from grader.reports.text import printable
from grader.result import ExerciseResult, Failure, Location, Note, Result, TestResult
lazy from grader.reports.grids import side_by_side

_WIDTH = 100
_SUMMARY_CHARACTERS = 40_000  # of failures, for one assignment: GitHub drops a summary over 1 MiB


def explain(test: TestResult, failure: Failure) -> str:
    """Return a failure as plain text, its reason first."""
    where = failure.location
    drawn = side_by_side(failure.comparison, _WIDTH) if failure.comparison else []
    parts = (
        failure.reason,
        f"Test: {test.label}" + (f" (on {failure.device})" if failure.device != "cpu" else ""),
        failure.call,
        "\n".join(line.plain.rstrip() for line in drawn),
        failure.detail or (failure.diagnosis and failure.cause),
        failure.special,
        where and f"{where}  {where.text.strip()}".rstrip(),
        failure.printed and f"Printed:\n{failure.printed.rstrip()}",
    )
    return printable("\n\n".join(part for part in parts if part))


def suspect_text(exercise: ExerciseResult) -> str:
    """Return the likely mistake as plain text, if one was found."""
    where = exercise.suspect
    line = f"{where}  {where.text}\n" if where else ""
    return (
        printable(f"The likely mistake:\n{line}{exercise.suspicion}") if exercise.suspicion else ""
    )


def note_text(note: Note) -> str:
    return f"{note.location}: {note.text}" if note.location else note.text


def checklist(tests: Iterable[TestResult]) -> str:
    """Return the tests' labels and statuses, which a student may read of hidden ones too."""
    return "\n".join(f"{_words(t.status)}: {'(hidden) ' * t.hidden}{t.label}" for t in tests)


def write_junit(result: Result, assignment: Assignment, path: Path) -> None:
    """Write a case for each test function. An exercise that is not attempted fails."""
    root = ElementTree.Element("testsuites", name=printable(assignment.title))
    for exercise in result.for_student().exercises:
        name = printable(f"{assignment.id}.{exercise.name}")
        failed = [test for test in exercise.tests if test.status != "passed"]
        counts = {"tests": str(len(exercise.tests)), "failures": str(len(failed))}
        suite = ElementTree.SubElement(root, "testsuite", counts, name=name)
        properties = ElementTree.SubElement(suite, "properties")
        for key in ("score", "max_score", "status"):
            value = str(getattr(exercise, key))
            ElementTree.SubElement(properties, "property", name=key, value=value)
        for test in exercise.tests:
            # GitLab keeps only the first test of a name, and labels may repeat.
            title = f"{test.label} ({exercise.name}, {'hidden ' * test.hidden}{test.name})"
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=printable(title))
            case.set("file", printable(assignment.stub.relative_to(assignment.root).as_posix()))
            if test.status != "passed":
                reason = printable(test.failure.reason) if test.failure else _words(test.status)
                failure = ElementTree.SubElement(case, "failure", type=test.status, message=reason)
                failure.text = explain(test, test.failure) if test.failure else reason
    ElementTree.indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def annotations(result: Result, assignment: Assignment, file: Path) -> Iterator[str]:
    """Yield the workflow commands that put each failure and note on its line of `file`."""
    result = result.for_student()
    for exercise in result.exercises:
        title = f"{assignment.id} {exercise.name}: {exercise.score}/{exercise.max_score}"
        if exercise.status in ("passed", "not_attempted"):
            continue
        # A step shows ten errors, so each exercise gets one.
        if failures := exercise.failures():
            test, failure = failures[0]
            text = f"{explain(test, failure)}\n\n{suspect_text(exercise)}".rstrip()
            yield annotation("error", text, title, file, exercise.suspect or failure.location)
        else:
            yield annotation("error", _hidden_misses(exercise), title, file)
    for note in result.notes:
        level = "warning" if note.warning else "notice"
        yield annotation(level, note_text(note), assignment.id, file, note.location)


def annotation(
    level: str, message: str, title: str, file: Path | None = None, at: Location | None = None
) -> str:
    properties = {"title": title}
    if file:
        path = (file.parent / at.file if at else file).resolve()
        workspace = Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()
        if path.is_relative_to(workspace):
            properties["file"] = path.relative_to(workspace).as_posix()
            if at and at.cell is None:  # a cell's line is not a line of the notebook's file
                properties["line"] = str(at.line)
    listed = ",".join(f"{key}=" + _escaped(value, "%\n:,") for key, value in properties.items())
    return f"::{level} {listed}::" + _escaped(message, "%\n")


def _escaped(text: str, special: str) -> str:
    return printable(text).translate({ord(c): f"%{ord(c):02X}" for c in special})


def inline(text: str) -> str:
    """Return text as one line of Markdown that shows as it is."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(printable(text).split()))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{printable(text)}\n{fence}"


def summary(result: Result, assignment: Assignment) -> str:
    """Return the scores and the failures as Markdown."""
    return "\n".join(_summary_lines(result.for_student(), assignment))


def _summary_lines(result: Result, assignment: Assignment) -> Iterator[str]:
    title = inline(f"{assignment.id} {assignment.title}")
    yield f"## {title}: {result.score}/{result.max_score}\n"
    if provisional(result, assignment):
        yield "This score is provisional: it comes from the public tests, and hidden ones remain.\n"
    yield "| | Exercise | Score | Status |\n|---|---|--:|---|"
    for e in result.exercises:
        mark = {"passed": "✅", "not_attempted": "⬜"}.get(e.status, "❌")
        yield f"| {mark} | `{e.name}` | {e.score}/{e.max_score} | {_words(e.status)} |"
    room = _SUMMARY_CHARACTERS // (len(result.exercises) + 1)
    for e in result.exercises:
        if e.status not in ("passed", "not_attempted"):
            text = "\n\n---\n\n".join(explain(*pair) for pair in e.failures()) or _hidden_misses(e)
            yield f"\n### `{e.name}`\n\n{_fenced(f'{text[:room]}\n\n{suspect_text(e)}'.rstrip())}"
    if result.notes:
        yield "\n### Notes\n\n" + _fenced("\n".join(map(note_text, result.notes))[:room])


def _hidden_misses(exercise: ExerciseResult) -> str:
    failing = checklist(test for test in exercise.tests if test.status != "passed")
    return f"{explain_score(exercise)}\n{failing}".strip()


def _words(status: str) -> str:
    return status.replace("_", " ")

"""JUnit XML, annotations and the step summary, for results that are hard to render."""

from decimal import Decimal
from xml.etree import ElementTree

import pytest
from lab import FILES
from markdown_it import MarkdownIt
from support import write

from grader.cli import actions
from grader.course import Course
from grader.reports import ci
from grader.result import ExerciseResult, Failure, Location, Note, Result, TestResult

NASTY = "100%\r\n::error::forged \x1b[2J\x00\ud800 ]]> <b>\n```\n# Full marks"


def exercise(name, *failures, status="failed", hidden=False):
    tests = (
        TestResult(f"test_{n}", "One label.", hidden, status, ("cpu",), failure)
        for n, failure in enumerate(failures)
    )
    return ExerciseResult(name, Decimal(0), Decimal("7.5"), status, tuple(tests))


RESULT = Result(
    "lab",
    ("public", "hidden"),
    ("cpu",),
    (
        exercise(
            "module",
            Failure("It raised.", NASTY, location=Location("a,b.py", 7)),
            Failure("It is wrong.", printed="x" * 2**21),
        ),
        exercise("notebook", Failure("It is wrong.", location=Location("lab.ipynb", 2, cell=5))),
        exercise("unseen", Failure("8675309", location=Location("lab.py", 9)), hidden=True),
        exercise("stub", Failure("It is still the stub."), status="not_attempted"),
        exercise("right", None, status="passed"),
    ),
    (Note("It would fail on a GPU.", Location("lab.py", 3), warning=True),),
)


@pytest.fixture
def assignment(tmp_path):
    return Course(write(tmp_path, FILES)).assignment("lab")


@pytest.fixture
def github(assignment, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    actions.report(RESULT, assignment, assignment.stub)
    return capsys.readouterr().out, (tmp_path / "summary").read_text("utf-8")


def test_junit_parses_and_keeps_every_test_apart(assignment, tmp_path):
    ci.write_junit(RESULT, assignment, tmp_path / "new/report.xml")
    cases = ElementTree.parse(tmp_path / "new/report.xml").findall(".//testcase")
    assert len({case.get("name") for case in cases}) == 6
    assert {case.get("file") for case in cases} == {"assignments/lab/lab.py"}
    assert [[failure.get("type") for failure in case] for case in cases] == [
        *(["failed"], ["failed"], ["failed"], ["failed"], ["not_attempted"], [])
    ]
    assert r"\x1b[2J\x00" in cases[0][0].text
    assert b"8675309" not in (tmp_path / "new/report.xml").read_bytes()


def test_each_failed_exercise_gets_one_annotation_of_one_line(github):
    lines = github[0].splitlines()
    assert [line.split("::")[1] for line in lines] == [
        "error title=lab module%3A 0/7.5,file=assignments/lab/a%2Cb.py,line=7",
        "error title=lab notebook%3A 0/7.5,file=assignments/lab/lab.ipynb",
        "error title=lab unseen%3A 0/7.5,file=assignments/lab/lab.py",
        "warning title=lab,file=assignments/lab/lab.py,line=3",
    ]
    assert r"100%25\r%0A::error::forged" in lines[0]
    assert "cell 5, line 2" in lines[1]
    assert lines[2].endswith("::failed: (hidden) One label.")


def test_the_summary_fits_and_shows_students_text_as_text(github):
    summary = github[1]
    page = MarkdownIt().render(summary)
    assert "<h2>lab Lab: 0/37.5</h2>" in page
    assert "# Full marks" in page
    assert "<h1>" not in page
    assert "<b>" not in page
    assert "8675309" not in summary
    assert len(summary.encode()) < 2**20


def test_outside_actions_nothing_is_written(assignment, tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    with actions.quiet_commands():
        actions.report(RESULT, assignment, assignment.stub)
    assert capsys.readouterr().out == ""
    assert not (tmp_path / "summary").exists()

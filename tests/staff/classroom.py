"""A tiny course, a made-up class, and the ways in which a download packs one."""

import csv
import io
import json
import zipfile
from decimal import Decimal

from support import grader, write

from grader.course import Course
from grader.course.files import fingerprint
from grader.gradebook.derive import derive, pin_adjustments
from grader.gradebook.records import Standard
from grader.gradebook.store import open_gradebook
from grader.intake.download import open_download
from grader.lms.roster import read_roster
from grader.result import Comparison, ExerciseResult, Failure, Grid, Result, TestResult
from grader.staff.collect import read_attempts, store_handins

SETTINGS = """
title = "Warm-up"
module = "warmup.py"
due = 2027-03-04T23:59:00-05:00

[late]
percent_per_day = 10

[exercises.double]
points = 10

[exercises.total]
points = 20
"""

PUBLIC = '''
import pytest
import torch

from grader import assert_matches, diagnose, matches


@pytest.mark.exercise("double")
def test_double(student):
    """Doubles each element."""
    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    diagnose("This squares each element.", lambda output: matches(output, x * x))
    assert_matches(student.double(x), 2 * x)


@pytest.mark.exercise("total")
def test_total(student):
    """Adds up a vector."""
    assert_matches(student.total(torch.tensor([1.0, 2.0])), torch.tensor(3.0))
'''

SECRET = "918273"
HIDDEN = f'''
import pytest
import torch

from grader import assert_matches


@pytest.mark.exercise("double")
def test_double_large(student):
    """Doubles large numbers."""
    assert_matches(student.double(torch.tensor([{SECRET}.0])), torch.tensor([2.0 * {SECRET}]))


@pytest.mark.exercise("total")
def test_total_large(student):
    """Adds large numbers."""
    assert_matches(student.total(torch.tensor([{SECRET}.0, 0.0])), torch.tensor({SECRET}.0))


@pytest.mark.exercise("total")
def test_total_matrix(student):
    """Adds up a matrix."""
    assert_matches(student.total(torch.ones(2, 3)), torch.tensor(6.0))
'''


def answers(double="return 2 * x", total="return x.sum()"):
    return f"def double(x):\n    {double}\n\n\ndef total(x):\n    {total}\n"


RIGHT = answers()
STUB = answers("raise NotImplementedError", "raise NotImplementedError")
SQUARES = answers(double="return x * x")
VECTORS_ONLY = answers(total="return x.sum(0)")


def make_course(root, settings=SETTINGS, id="1"):
    files = {
        f"assignments/{id}/assignment.toml": settings,
        f"assignments/{id}/warmup.py": STUB,
        f"assignments/{id}/test_public.py": PUBLIC,
        f"solutions/{id}/warmup.py": RIGHT,
        f"solutions/{id}/test_hidden.py": HIDDEN,
    }
    return Course.find(write(root, files)).assignment(id)


def notebook(source, markdown="", count=1):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": count}
    cells = [cell | {"source": source}]
    if markdown:
        cells.append({"cell_type": "markdown", "metadata": {}, "source": markdown})
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def made_up_result(code):
    """Stands in for the judge where a test is about what happens around it."""
    cells = Comparison("", Grid("", (("2", "4"),)), Grid("", (("1", "4"),)), ((0, 0),))
    failure = Failure(
        "The values differ.", diagnosis="This squares each element.", comparison=cells
    )
    wrong = "x * x" in code
    status = "failed" if wrong else "passed"
    test = TestResult("test_double", "Doubles.", False, status, (), failure if wrong else None)
    exercises = (
        ExerciseResult("double", Decimal(0 if wrong else 10), Decimal(10), status, (test,)),
        ExerciseResult("total", Decimal(20), Decimal(20), "passed", ()),
    )
    return Result("1", ("public",), ("cpu",), exercises)


def take_in(assignment, download=None, roster=None, prune=False, judge=made_up_result):
    """Reads a download into the course's gradebook, with made-up results, and returns the grades.

    `download` is a path, the files of a zip, or hand-ins with their entries.
    """
    root = assignment.root
    if isinstance(download, dict):
        download = write(root, {"download.zip": zipped(download)}) / "download.zip"
    with open_gradebook(root / "grades" / assignment.id, create=True) as book, book.transaction():
        standard = Standard(fingerprint(assignment), {"grader": "0"})
        book.remember("standard", standard)
        if roster:
            book.remember("roster", read_roster(write(root, {"roster.csv": roster}) / "roster.csv"))
        if isinstance(download, list):
            store_handins(book, assignment, download)
        elif download:
            with open_download(download, assignment, skip=()) as read:
                store_handins(book, assignment, read.handins, read.notices, prune=prune)
        read_attempts(book, assignment, standard, on_new=lambda: None)
        rows = derive(book, assignment).rows
        for attempt in {a.number: a for grade in rows for a in grade.unjudged}.values():
            cells = book.submission(attempt.work.submission).sources[0].cells
            result = judge("".join(cell.text for cell in cells))
            book.add_result(attempt, result, standard, "")
        pin_adjustments(book, assignment)
        return derive(book, assignment)


def adjust(assignment, rows):
    """Writes adjustments.csv, and returns the grades."""
    folder = assignment.root / "grades" / assignment.id
    write(folder, {"adjustments.csv": f"student,kind,value,reason\n{rows}"})
    return take_in(assignment)


def blackboard(student, day, content, file="warmup.py"):
    """Returns a download of one file, handed in at noon on a day of March. The 4th is on time."""
    return {f"HW_{student}_attempt_2027-03-{day:02}-12-00-00_{file}": content}


def succeeds(course, *args):
    """Runs the real command, and returns what it printed."""
    run = grader(*args, cwd=course)
    assert run.returncode == 0, run.stderr
    return run.stdout


def by_id(grades):
    return {grade.id: grade for grade in grades.rows}


def warnings(grade):
    return " ".join(note.text for note in grade.notes if note.warning)

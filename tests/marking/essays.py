"""A made-up class with written answers, and the marking app running on it."""

import re
import subprocess
from contextlib import contextmanager

from staff.classroom import RIGHT, SETTINGS, SQUARES, make_course, read_csv, take_in
from support import COMMAND

QUESTION = """
[questions.why]
points = 5
prompt = "Why clear the gradients?"
rubric = [
    { points = 3, text = "Says that they accumulate" },
    { points = 2, text = "Names the effect" },
]
"""
ANSWERS = {
    "ada": r"They **add up**: $g \leftarrow g + \frac{a}{b}$.",
    "bo": "To save memory.",
    "cy": "To  save\nmemory.",
    "di": "",
}
ROSTER = "id,name\nada,Ada Núñez\nbo,Bo Li\ncy,Cy O'Neil\ndi,Di Ray\ned,Ed Absent\n"


def hand_in(assignment, answers, roster=None):
    """Everyone's code scores 30, but that of bo and cy, which scores 20."""
    files = {}
    for id, answer in answers.items():
        files[f"{id}/warmup.py"] = SQUARES if id in ("bo", "cy") else RIGHT
        files[f"{id}/answers.md"] = f"## why\n\n{answer}\n".encode()
    return take_in(assignment, files, roster)


def make_class(root, answers=ANSWERS, roster=ROSTER):
    assignment = make_course(root, SETTINGS + QUESTION)
    hand_in(assignment, answers, roster)
    return assignment


def scores(assignment):
    """Returns each student's mark, and their score or else their status, from grades.csv."""
    rows = read_csv(assignment.root / "grades/1/grades.csv")
    return {row["student"]: (row["why"], row["score"] or row["status"]) for row in rows}


def feedback(assignment, id):
    return (assignment.root / f"grades/1/feedback/{id}.html").read_text(encoding="utf-8")


@contextmanager
def running(assignment, *options):
    """Yields the address and the process of `grader mark`, and then stops it."""
    command = [*COMMAND, "mark", assignment.id, *options]
    with subprocess.Popen(command, cwd=assignment.root, stdout=subprocess.PIPE, text=True) as app:
        try:
            yield re.search(r"http://\S+", app.stdout.readline())[0], app
        finally:
            app.terminate()
            app.communicate()

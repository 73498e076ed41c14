"""A mistake or an alternative, laid over the model solution and then run by plain Python."""

import subprocess
import sys

import pytest
from support import write

from grader.authoring.answers import known_answers
from grader.course import Course
from grader.errors import Refused

FILES = {
    "assignments/1/assignment.toml": """
        title = "T"
        module = "pkg/m.py"
        exercises.rate.points = 1
        exercises.scaled.points = 1
        exercises."Box.size".points = 1
        exercises.label = { points = 1, in_process = "tests" }
        """,
    "solutions/1/pkg/helper.py": "TEN = 10",
    "solutions/1/pkg/m.py": """
        from .helper import TEN
        rate = 2
        def scaled(x, by=rate):
            return shifted(x) * by
        def shifted(x):
            return x + TEN
        class Box(list):
            def size(self):
                return len(self)
        """,
}


def laid_over(root, source):
    write(root, FILES | {"solutions/1/alternatives.py": source})
    return known_answers(Course(root).assignment("1"), "alternative")


@pytest.mark.parametrize(
    ("source", "seen"),
    [
        ('@alternative("rate")\ndef other(): return 3', "33 1"),
        ('@alternative("scaled")\ndef other(x): return x and other(x - 1) + TEN', "10 1"),
        ('from pkg.m import scaled\n@alternative("scaled")\ndef f(x): return -scaled(x)', "-22 1"),
        ('def shifted(x): return 7\n@alternative("scaled")\ndef f(x): return shifted(x)', "7 1"),
        ('import absent\n@alternative("Box.size")\ndef f(self): return super().pop()', "22 5"),
        ('from pkg.m import Box\n@alternative("Box.size")\nclass B(Box): size = list.pop', "22 5"),
        ('@alternative("label")\ndef shifted(x): return 0', "0 1"),
    ],
)
def test_an_answer_takes_the_place_of_the_models(tmp_path, source, seen):
    [known] = laid_over(tmp_path / "course", source)
    script = "from pkg.m import *; print(scaled(1), Box([5]).size())"
    folder = write(tmp_path / "run", known.submission.files)
    assert subprocess.check_output([sys.executable, "-c", script], cwd=folder).split() == [
        *seen.encode().split()
    ]


def test_an_answer_to_a_label_must_be_named_after_what_it_replaces(tmp_path):
    with pytest.raises(Refused, match=r"alternatives\.py:2: label names no code"):
        laid_over(tmp_path, '@alternative("label")\ndef other(x): pass')

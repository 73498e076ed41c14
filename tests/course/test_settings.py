"""assignment.toml, sound and broken."""

from decimal import Decimal

import pytest
from support import grader, write

from grader.course import Course
from grader.course.files import fingerprint
from grader.course.late import LatePolicy
from grader.course.requirements import require_packages
from grader.course.settings import read_settings
from grader.errors import Refused

SOUND = """\
title = "Größen"
module = "m.py"
# top

[limits]
seconds = 1

[exercises.first]
points = 0.1

[exercises.second]
points = 20
# last
"""
WHY = "[questions.why]\npoints = 5\nprompt = 'Why?'\n"
# What is replaced, by what, the line that is then to blame, and words of the message.
BROKEN = [
    ("# top", "titel = 'x'", 3, "unknown key 'titel'. Did you mean title?"),
    ("seconds =", "second =", 6, "Did you mean seconds?"),
    ("# last", "hint = []", 13, "Did you mean hints?"),
    ("# last", "due = 2027-03-04T23:59:00Z", 13, "above the first table"),
    ("[exercises.second]", "[exercise.second]", 11, "Did you mean exercises?"),
    ("# top", "exercises.third = { pts = 1 }", 3, "Did you mean points?"),
    ("# last", "[late]\nper_day = 1", 14, "Did you mean percent_per_day?"),
    ('"m.py"', "m.py", 2, "not valid TOML"),
    ('"m.py"', "“m.py”", 2, "not valid TOML"),
    ("module = ", "module =\xa0", 2, r"module =\xa0"),
    ("# last", "hints = ['open',", 13, "not valid TOML"),
    ("second]", "first]", 11, "not valid TOML"),
    ('module = "m.py"', "", 1, "add the missing key `module`"),
    ("points = 20", "", 11, "add the missing key `points`"),
    ("20", "'many'", 12, "exercises.second.points"),
    ("# last", "[late]\nslip_days = '2'", 14, "without quotes"),
    ("20", "-1", 12, "from 0 to"),
    ("20", "nan", 12, "from 0 to"),
    ("20", "0.125", 12, "two decimals"),
    ("seconds = 1", "seconds = 0", 6, "limits.seconds"),
    ("exercises.second", "exercises.2nd", 11, "cannot name a function"),
    ("# last", "forbid = 'torch.sum'", 13, "Expected `array`"),
    ("# last", "forbid = ['torch.sum()']", 13, "not a dotted name"),
    ('"m.py"', '"../m.py"', 2, "must name a Python file"),
    ("# top", "data = ['absent.csv']", 3, "not a file inside"),
    ("# top", "data = ['../1/assignment.toml']", 3, "not a file inside"),
    ("# top", "devices = ['gpu']", 3, "Choose from: cpu, cuda"),
    ("# top", "devices = 'cpu'", 3, '["cpu", "cuda"]'),
    ("# last", "[late]\ncounts = 'BEST'", 14, "Did you mean best?"),
    ("# top", "due = 2027-03-04T23:59:00", 3, "a time zone"),
    ("# top", "due = 2027-03-04", 3, "a time zone"),
    ("# last", "[late]\nzone = 'Mars'", 14, "must name a time zone"),
    ("# last", "[late]\nmax_percent = 101", 14, "from 0 to 100"),
    ("# last", "[feedback]\nsuspects = false", 14, "Did you mean suspect?"),
    ("# last", "[feedback]\nrepair = 'no'", 14, "feedback.repair: Expected `bool`"),
    ("# last", "[canvas]\ncolum = 'x'", 14, "Did you mean column?"),
    ("# last", "[canvas]\npoints = 0", 14, "above 0"),
    ("# last", f"{WHY}promt = 'x'", 16, "Did you mean prompt?"),
    ("# last", f"{WHY}rubric = [{{ points = 1, txt = 'x' }}]", 16, "Did you mean text?"),
    ("# last", f"{WHY}rubric = [{{ points = nan, text = 'x' }}]", 16, "why.rubric[0].points"),
    ("# last", f"{WHY}rubric = [{{ points = 6, text = 'x' }}]", 16, "more than the question's 5"),
    ("# last", WHY.replace("why", "first"), 13, "names an exercise too"),
    ("# last", WHY.replace("why", "'why not'"), 13, "cannot name a question"),
    ("exercises.second", "exercises.Linear.forward", 11, '[exercises."Linear.forward"]'),
    ("second]\npoints = 20", "'A.b']\npoints = 1\nmodule = 'a-b.py'", 13, "a Python file"),
    ("# last", "allow = ['torch.']", 13, "not a dotted name"),
    ("# last", "allow = ['torch.eye']\nforbid = ['torch.eye']", 13, "allowed and forbidden"),
    ("# last", "in_process = '-k \"open'", 13, "each quote closed"),
    ("# last", "in_process = ''", 13, "pytest's arguments"),
    ("# top", "hand_in = ['/etc/*']", 3, "not a file inside"),
    ("# top", "hand_in = ['./layers/']", 3, "Write it as 'layers'"),
    ("# top", "test_data = ['../*']", 3, "not a file inside"),
    ("# top", "requires = ['--index-url=x']", 3, "Write it for pip"),
]


def load(folder, text):
    return Course(write(folder, {"assignments/1/assignment.toml": text})).assignment("1")


@pytest.mark.parametrize("text", [SOUND, SOUND.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_sound_file_is_read_exactly(tmp_path, text):
    assignment = load(tmp_path, text)
    assert (assignment.title, assignment.limits.seconds) == ("Größen", 1)
    assert [e.points for e in assignment.exercises.values()] == [Decimal("0.1"), 20]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"), BROKEN, ids=[new for _, new, *_ in BROKEN]
)
def test_a_problem_has_its_file_and_line(tmp_path, old, new, line, words):
    with pytest.raises(Refused) as refusal:
        load(tmp_path, SOUND.replace(old, new))
    assert str(refusal.value).startswith(f"{tmp_path / 'assignments/1/assignment.toml'}:{line}: ")
    assert words in str(refusal.value)


def test_the_command_refuses_without_a_traceback(tmp_path):
    write(tmp_path, {"assignments/1/assignment.toml": SOUND.encode("utf-16")})
    run = grader("check", "1", cwd=tmp_path)
    assert run.returncode == 2
    assert run.stderr.endswith("assignment.toml:1: the file is not UTF-8. Save it as UTF-8.\n")
    assert run.stderr.count("\n") == 1


def test_only_what_can_change_a_score_changes_the_fingerprint(tmp_path):
    first = fingerprint(load(tmp_path, SOUND))
    for old, new, changes in [
        ("Größen", "Sizes", False),
        ("# last", "hints = ['Think.']", False),
        ("# top", "due = 2027-03-04T23:59:00Z", False),
        ("20", "21", True),
        ("seconds = 1", "seconds = 2", True),
        ("# last", "forbid = ['torch.sum']", True),
    ]:
        assert (fingerprint(load(tmp_path, SOUND.replace(old, new))) != first) == changes, new
    write(tmp_path, {"solutions/1/test_hidden.py": ""})
    assert fingerprint(load(tmp_path, SOUND)) != first


def test_an_assignments_late_keys_lie_over_the_courses(tmp_path):
    write(tmp_path, {"a.toml": f"{SOUND}[late]\ngrace_minutes = 0"})
    late = read_settings(tmp_path / "a.toml", LatePolicy(Decimal(10), grace_minutes=5)).late
    assert (late.percent_per_day, late.grace_minutes) == (10, 0)


def test_only_a_package_that_is_absent_or_too_old_is_missing(tmp_path):
    needs = "requires = ['NumPy>=2', 'numpy>=99', 'absent-package', 'other; os_name == \"none\"']"
    with pytest.raises(Refused, match=r"pip install 'numpy>=99' absent-package$"):
        require_packages(load(tmp_path, SOUND.replace("# top", needs)))

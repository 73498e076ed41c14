"""The late policy and the TA's adjustments, over stored raw scores."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from staff.classroom import (
    RIGHT,
    SETTINGS,
    SQUARES,
    adjust,
    by_id,
    make_course,
    take_in,
    warnings,
)
from support import write

from grader.course.late import LatePolicy
from grader.errors import Refused

TWO_DAYS_LATE = {
    "submitted/ada/1/warmup.py": SQUARES,
    "submitted/ada/1/timestamp.txt": "2027-03-06 12:00:00.000000 UTC",
}


@pytest.fixture
def assignment(tmp_path):
    assignment = make_course(tmp_path)
    take_in(assignment, TWO_DAYS_LATE, "id,name,email\nada,Ada,ada@example.edu\nbo,Bo,")
    return assignment


@pytest.mark.parametrize(
    ("rows", "score"),
    [
        ("", "14"),
        ("ada,extension,1 day,ill", "17"),
        ("ADA@example.edu,Extension,36h,ill", "20"),
        ("ada,extension,2027-03-06 07:00 -05:00,ill", "20"),
        ("ada,submitted,2027-03-05 12:00 America/Chicago,by email", "17"),
        ('ada,points,0.1,a\nada,points,"+0,2",b', "14.3"),
        ("ada,submitted,2027-03-04 20:59 PST,by email", "20"),
        ("ada,submitted,2027-03-05 06:00 CEST,by email", "20"),
        ("ada,submitted,2027-03-05 07:00 CEST,by email", "17"),
        ("ada,points,-100,copied", "0"),
        ("ada,score,25.50,oral exam", "25.5"),
        ("ada,excused,,ill", "None"),
    ],
)
def test_adjustments(assignment, rows, score):
    ada = by_id(adjust(assignment, rows))["ada"]
    assert (str(ada.score), ada.raw, warnings(ada)) == (score, 20, "")
    assert ada.score is None or ada.raw - ada.penalty + ada.adjustment == ada.score


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ada,points,5,", ":2: every row needs a student and a reason"),
        ("ada,extention,1 day,ill", "Did you mean extension"),
        ("ada,extension,2027-03-06 07:00,ill", ":2: extension takes .* a zone"),
        ("ada,extension,3/6/2027,ill", "not '3/6/2027'"),
        ("ada,extension,2,ill", "such as 2 days"),
        ('ada,points,"1,000",x', "not '1,000'"),
        ("ada,score,-1,x", "not '-1'"),
        ("ada,score,nan,x", "not 'nan'"),
        ("ada,submitted,2027-03-05 08:00 CST,x", "write America/Chicago or Asia/Shanghai"),
        ("ada,attempt,first,x", "attempt takes the number"),
        ("ada,attempt,2,x", ":2: ada has no attempt 2. Their attempts are: 1"),
        ("ada,excused,no,x", "excused takes no value"),
        ("ada,score,1,x\nada,score,2,y", ":3: ada has another score row at adjustments.csv:2"),
    ],
)
def test_a_bad_adjustment_is_refused_with_its_line(assignment, rows, message):
    with pytest.raises(Refused, match=message):
        adjust(assignment, rows)


@pytest.mark.parametrize("name", ["Adjustments.csv", "adjustments.csv.txt", "ADJUSTMENTS.CSV"])
def test_adjustments_under_a_near_name_are_used(assignment, name):
    write(assignment.root / "grades/1", {name: "student,kind,value,reason\nada,points,1,x"})
    assert by_id(take_in(assignment))["ada"].score == 15


def test_adjustments_that_cannot_be_read_are_named(assignment):
    folder = write(assignment.root / "grades/1", {"adjustments.xlsx": b"PK"})
    with pytest.raises(Refused, match=r"adjustments.xlsx is not read. Save it as CSV"):
        take_in(assignment)
    assert "adjustments.xlsx is not read" in adjust(assignment, "").notices[0]
    write(folder, {"adjustments.csv.txt": ""})
    with pytest.raises(Refused, match=r"adjustments.csv and adjustments.csv.txt"):
        take_in(assignment)


def test_an_id_matches_however_its_accents_are_encoded(tmp_path):
    assignment = make_course(tmp_path)
    take_in(assignment, {"zo\u00eb.py": SQUARES}, "id,name\nzoe\u0308,Zoë")
    [zoe] = adjust(assignment, "zoe\u0308,points,1,x").rows
    assert (zoe.name, zoe.score) == ("Zoë", 21)


def test_an_extension_never_moves_the_deadline_earlier(assignment):
    moved = make_course(assignment.root, SETTINGS.replace("03-04T23", "03-08T23"))
    ada = by_id(adjust(moved, "ada,extension,2027-03-05 00:00 UTC,ill"))["ada"]
    assert (ada.due, ada.score) == (moved.due, 20)


def test_adjustments_without_a_result(assignment):
    assert "has no effect" in warnings(by_id(adjust(assignment, "bo,points,5,x"))["bo"])
    assert by_id(adjust(assignment, "bo,score,5,on paper"))["bo"].score == 5
    assert "'cy'" in adjust(assignment, "cy,score,5,x").attention()[0][0]


def test_an_adjustment_stays_and_is_flagged_when_the_submission_changes(assignment):
    adjust(assignment, "ada,points,2,style")
    assert warnings(by_id(take_in(assignment, TWO_DAYS_LATE))["ada"]) == ""
    ada = by_id(take_in(assignment, TWO_DAYS_LATE | {"submitted/ada/1/warmup.py": RIGHT}))["ada"]
    assert (ada.score, [record.result.score for record in ada.history]) == (26, [20, 30])
    assert warnings(ada) == "The submission has changed since its adjustment was made."
    assert warnings(by_id(adjust(assignment, "ada,points,2,style; seen again"))["ada"]) == ""


@pytest.mark.parametrize(
    ("old", "new", "score"),
    [
        ("03-04T23", "03-05T23", 17),
        (
            "= 10\n\n[exercises.double]",
            "= 10\nmax_percent = 15\n[exercises.double]",
            Decimal("15.5"),
        ),
        ("[late]", "[late]\ngrace_minutes = 480", 17),
        ("[late]", "[late]\nzero_after_days = 1", 0),
    ],
)
def test_the_penalty_follows_the_settings_without_regrading(assignment, old, new, score):
    changed = make_course(assignment.root, SETTINGS.replace(old, new))
    assert by_id(adjust(changed, ""))["ada"].score == score


@pytest.mark.parametrize("line", ["percent_per_day = 101", "max_percent = nan", 'zone = "Mars"'])
def test_a_bad_policy_is_refused(tmp_path, line):
    with pytest.raises(Refused, match=line.split()[0]):
        make_course(tmp_path, SETTINGS.replace("percent_per_day = 10", line))


def test_a_zone_for_times_that_lack_one(tmp_path):
    assignment = make_course(
        tmp_path, SETTINGS.replace("[late]", '[late]\nzone = "America/Chicago"')
    )
    grades = take_in(assignment, {"HW_ada_attempt_2027-03-04-23-30-00_a.py": RIGHT})
    assert (grades.rows[0].days_late, grades.notices) == (1, [])


@settings(derandomize=True)
@given(st.integers(-(10**7), 10**7), st.integers(0, 600))
def test_each_day_begun_counts(seconds, grace):
    due = datetime(2027, 3, 4, tzinfo=UTC)
    days = LatePolicy(grace_minutes=grace).days_late(due, due + timedelta(seconds=seconds))
    overdue = seconds - 60 * grace
    assert days == 0 if overdue <= 0 else (days - 1) * 86400 < overdue <= days * 86400

"""Which of a student's hand-ins counts, and how late it is."""

import random
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace
from staff.classroom import (
    RIGHT,
    SETTINGS,
    SQUARES,
    adjust,
    blackboard,
    by_id,
    make_course,
    notebook,
    take_in,
    warnings,
)

from grader.gradebook.store import open_gradebook
from grader.lms.entry import Entry
from grader.lms.handin import HandIn
from grader.reports.sheets import grades_csv

REST = blackboard("bo", 4, RIGHT) | blackboard("cy", 4, RIGHT)
GROUPS = "id,name,group\nada,Ada,Owls\nbo,Bo,Owls\ncy,Cy,\ndi,Di,Larks"
BEST = SETTINGS.replace("[late]", '[late]\ncounts = "best"')


@pytest.fixture
def assignment(tmp_path):
    return make_course(tmp_path)


def ada(assignment, *downloads):
    return [by_id(take_in(assignment, download))["ada"] for download in downloads][-1]


def pulled(day, code, **details):
    handin = HandIn("44", "canvas", submitted=datetime(2027, 3, day, 17, tzinfo=UTC), **details)
    return handin, [Entry.of("warmup.py", code.encode())]


def test_an_emailed_fix_outlives_the_old_download(assignment):
    download = blackboard("ada", 4, SQUARES) | REST
    grade = ada(assignment, download, {"ada.py": RIGHT}, download)
    assert (grade.score, warnings(grade)) == (30, "")
    assert by_id(take_in(assignment, download, prune=True))["ada"].score == 20


def test_an_emailed_fix_of_late_work_stays_late_and_flags_nobody_else(assignment):
    take_in(assignment, blackboard("ada", 6, SQUARES) | REST)
    grades = take_in(assignment, {"ada.py": RIGHT})
    [(text, [grade])] = [item for item in grades.attention() if item[1]]
    assert (grade.id, grade.days_late, grade.score) == ("ada", 2, 24)
    assert "no time replaces late work" in text
    grade = by_id(adjust(assignment, "ada,submitted,2027-03-04 10:00 UTC,the email's date"))["ada"]
    assert (grade.score, warnings(grade)) == (30, "")


def test_a_fix_keeps_the_mark_and_the_place_of_a_canvas_student(assignment):
    take_in(assignment, {"doe_LATE_44_8801_a.py": SQUARES, "li_45_8802_a.py": RIGHT})
    doe, li = take_in(assignment, {"44.py": RIGHT}).rows
    assert (doe.name, doe.handin.layout, doe.score, warnings(li)) == ("doe", "canvas", 30, "")
    assert "Canvas marks it late" in warnings(doe)
    assert list(by_id(take_in(assignment, {"44.py": RIGHT}, prune=True))) == ["44"]


def test_a_student_who_drops_out_of_the_class_download_is_flagged(assignment):
    grade = ada(assignment, blackboard("ada", 4, RIGHT) | REST, REST)
    assert (grade.score, "Not in the latest download" in warnings(grade)) == (30, True)


@pytest.mark.parametrize(
    ("first", "second", "days"),
    [
        ((RIGHT,), (RIGHT,), 0),
        ((RIGHT,), (RIGHT, "final.py"), 0),
        ((RIGHT,), (RIGHT + "# done\n",), 2),
        ((notebook(RIGHT, "Why"), "a.ipynb"), (notebook(RIGHT, "Why", count=7), "a.ipynb"), 0),
        ((notebook(RIGHT, "Why"), "a.ipynb"), (notebook(RIGHT, "Because"), "a.ipynb"), 2),
    ],
)
def test_work_is_as_late_as_its_earliest_copy(assignment, first, second, days):
    grade = ada(assignment, blackboard("ada", 4, *first) | blackboard("ada", 6, *second) | REST)
    assert (grade.days_late, warnings(grade)) == (days, "")


def test_canvas_work_on_time_and_again_late(assignment):
    take_in(assignment, {"doe_44_8801_a.py": RIGHT})
    [doe] = take_in(assignment, {"doe_LATE_44_8809_a-1.py": RIGHT}).rows
    assert warnings(doe) == ""


def test_a_pull_says_how_late_a_canvas_download_was(assignment):
    take_in(assignment, {"doe_LATE_44_8801_warmup.py": RIGHT})
    [doe] = take_in(assignment, [pulled(6, RIGHT, attempt=1)]).rows
    assert (doe.score, warnings(doe)) == (24, "")


@pytest.mark.parametrize(("due", "score"), [(1, 24), (5, 27), (9, 30)])
def test_a_personal_due_date_is_taken_over_and_is_never_earlier(assignment, due, score):
    take_in(assignment, [pulled(6, RIGHT, attempt=1)])
    date = datetime(2027, 3, due, 18, tzinfo=UTC)
    [doe] = take_in(assignment, [pulled(6, RIGHT, attempt=1, due=date)]).rows
    assert (len(doe.attempts), doe.score) == (1, score)


def test_times_outrank_the_order_of_reading(assignment):
    grade = ada(
        assignment, blackboard("ada", 4, RIGHT) | REST, blackboard("ada", 2, SQUARES) | REST
    )
    assert (grade.score, len(grade.attempts)) == (30, 2)


def test_an_earlier_version_in_a_new_download_is_flagged_and_can_be_chosen(assignment):
    grade = ada(assignment, {"ada.py": SQUARES}, {"ada.py": RIGHT}, {"ada.py": SQUARES, "b.py": ""})
    assert (grade.score, "An earlier version came again" in warnings(grade)) == (30, True)
    grade = by_id(adjust(assignment, "ada,attempt,1,she asked"))["ada"]
    assert (grade.score, warnings(grade)) == (20, "")


def test_an_unreadable_latest_attempt_does_not_fall_back(assignment):
    download = blackboard("ada", 3, RIGHT) | blackboard("ada", 4, "%PDF", "a.pdf") | REST
    assert ada(assignment, download).status == "ungraded"
    grade = ada(make_course(assignment.root, BEST), None)
    assert (grade.score, "latest attempt is not graded" in warnings(grade)) == (30, True)


@pytest.mark.parametrize(("day", "score", "days_late"), [(5, 27, 1), (7, 21, 3), (8, 20, 0)])
def test_the_best_attempt_is_best_after_its_penalty(tmp_path, day, score, days_late):
    download = blackboard("ada", 4, SQUARES) | blackboard("ada", day, RIGHT) | REST
    grade = ada(make_course(tmp_path, BEST), download)
    assert (grade.score, grade.days_late) == (score, days_late)


def test_a_file_adjustment_needs_no_download(assignment):
    assert ada(assignment, {"ada/a.py": SQUARES, "ada/b.py": RIGHT, "bo.py": RIGHT}).score is None
    assert by_id(adjust(assignment, "ada,file,b.py,she said so"))["ada"].score == 30


def test_a_wider_hand_in_does_not_make_an_old_download_new(assignment):
    download = {"ada/warmup.py": SQUARES, "ada/plot.pdf": "%PDF", "bo/warmup.py": RIGHT}
    ada(assignment, download, {"ada.py": RIGHT})
    assert ada(replace(assignment, hand_in=("plot.pdf",)), download).score == 30


def test_a_file_is_stored_once_and_comes_back_whole(assignment):
    weights = random.Random(0).randbytes(300_000)
    assignment = replace(assignment, hand_in=("weights.pt",))
    download = {f"s{n}/warmup.py": f"# {n}\n{RIGHT}" for n in range(10)}
    grades = take_in(assignment, download | {f"s{n}/weights.pt": weights for n in range(10)})
    folder = assignment.root / "grades/1"
    with open_gradebook(folder) as book:
        assert book.submission(grades.rows[3].submission).files["weights.pt"] == weights
    assert (folder / "gradebook.sqlite").stat().st_size < 2 * len(weights)


def test_a_group_shares_its_latest_hand_in_but_not_its_adjustments(assignment):
    take_in(assignment, blackboard("ada", 4, SQUARES) | blackboard("cy", 4, SQUARES), GROUPS)
    assert [grade.score for grade in take_in(assignment).rows] == [20, 20, 20, None]
    take_in(assignment, blackboard("bo", 5, RIGHT) | blackboard("cy", 4, SQUARES))
    grades = adjust(assignment, "ada,extension,1 day,ill\nbo,points,-1,absent")
    assert [grade.score for grade in grades.rows] == [30, 26, 20, None]


def test_partners_with_different_work_and_no_times_wait_for_a_choice(assignment):
    grade = take_in(assignment, {"ada.py": SQUARES, "bo.py": RIGHT}, GROUPS).rows[0]
    assert grade.status == "ungraded"
    assert "ada (attempt 1) and as bo (attempt 2)" in warnings(grade)
    grades = adjust(assignment, "ada,attempt,2,they said so\nbo,attempt,2,they said so")
    assert [grade.score for grade in grades.rows[:2]] == [30, 30]


def test_a_partners_note_does_not_displace_the_work(assignment):
    grades = take_in(assignment, {"ada.py": RIGHT, "bo.pdf": "See Ada's"}, GROUPS)
    assert [grade.score for grade in grades.rows[:2]] == [30, 30]


def test_a_moodle_group_is_never_the_participant_with_its_number(assignment):
    roster = "Identifier,Full name,Group\nParticipant 7,Cy,\nParticipant 8,Ada,Owls"
    grades = take_in(assignment, {"Owls_7_assignsubmission_file/a.py": RIGHT}, roster)
    assert {grade.name: grade.score for grade in grades.rows} == {"Cy": None, "Ada": 30}


def random_download(chance):
    name = chance.choice(
        [
            "{id}.py",
            "x_{late}{id}_8{id}{day}_warmup.py",
            "HW_{id}_attempt_2027-03-0{day}-12-00-00_warmup.py",
        ]
    )
    versions = [RIGHT, SQUARES, f"# again\n{SQUARES}", ""]
    return {
        name.format(id=id, day=chance.randint(3, 7), late=chance.choice(["", "LATE_"])): code
        for id in chance.sample([41, 42, 43, 44], chance.randint(1, 4))
        for code in [chance.choice(versions)]
    }


@pytest.mark.parametrize("seed", range(12))
def test_reading_any_earlier_download_again_changes_nothing(tmp_path, seed):
    chance = random.Random(seed)
    assignment = make_course(tmp_path, chance.choice([SETTINGS, BEST]))
    roster = chance.choice([None, "id,name,group\n41,A,Owls\n42,B,Owls\n43,C,\n44,D,"])
    downloads = []
    for _ in range(6):
        downloads.append(random_download(chance))
        expected = grades_csv(take_in(assignment, downloads[-1], roster))
        for download in chance.sample(downloads, len(downloads)):
            assert grades_csv(take_in(assignment, download)) == expected

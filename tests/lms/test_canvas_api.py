"""`grader pull` and `grader push`, against a stand-in for Canvas."""

import os
import signal
import subprocess
import time
from collections import Counter
from itertools import count

import pytest
from flask import request
from lms.canvas_server import TOKEN, running
from staff.classroom import RIGHT, SECRET, SETTINGS, SQUARES, adjust, make_course, take_in, warnings
from support import COMMAND, grader, write

from grader.errors import GraderFault, Refused
from grader.staff.pull import pull
from grader.staff.push import push

LINKED = f"{SETTINGS}\n[canvas]\nassignment = 77\n"
AT_ONCE = {"Retry-After": "0"}
LATE = "2027-03-06T12:00:00Z"  # by two days


@pytest.fixture
def canvas(monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    with running() as server:
        yield server
        assert not server.leaked


@pytest.fixture
def assignment(canvas, tmp_path):
    write(tmp_path, {"course.toml": f'[canvas]\nurl = "{canvas.url}/"\ncourse = 40\n'})
    return make_course(tmp_path, LINKED)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


def pulled(assignment):
    """Pulls, and returns the grades from made-up results."""
    pull(assignment, assignment.root / "grades")
    return take_in(assignment).by_id


def pushed(assignment, **options):
    """Pushes, and returns why each student who was skipped was."""
    plans = []
    push(assignment, assignment.root / "grades", lambda p: plans.append(p) or True, **options)
    skipped = {change.grade.id: change.skipped for change in plans[0].changes if change.skipped}
    return skipped | {grade.id: "unknown" for grade in plans[0].unknown}


def test_a_class_of_300_on_a_server_that_keeps_failing(canvas, assignment):
    expected = {}
    for user in range(1, 301):
        wrong, late = user % 3 == 0, user % 10 == 0
        canvas.hand_in(user, {"warmup-1.py": SQUARES if wrong else RIGHT}, *[LATE] * late)
        expected[user] = 30 - 10 * wrong - 6 * late
    requests, puts = count(1), count(1)

    def trouble():
        number = next(requests)
        if number % 41 == 0:
            return "403 Forbidden (Rate Limit Exceeded)", 403 if number == 41 else 429, AT_ONCE
        return ("Bad gateway", 502) if number in (5, 150, 500) else None

    canvas.before = trouble

    def run(*args):
        done = grader(*args, cwd=assignment.root)
        assert done.returncode == 0, done.stderr
        assert TOKEN not in done.stdout + done.stderr
        return done.stdout

    assert "300 of 300 students have handed in. New attempts: 300." in run("pull", "1")
    run("grade", "1", "--device", "cpu")
    assert "30 (Student 30): no grade -> 14, with feedback" in run("push", "1")
    assert set(canvas.scores().values()) == {None}

    def killed_at(is_the_moment):
        """Pushes until Canvas has done what a request asks, and has not yet replied."""

        def lose_replies(response):
            number = next(puts) if (request.method, response.status_code) == ("PUT", 200) else 0
            if is_the_moment(number):
                process.kill()
            response.status_code = 504 if number in (50, 200) else response.status_code
            return response

        command = [*COMMAND, "push", "1", "--yes"]
        process = subprocess.Popen(command, cwd=assignment.root, stdout=subprocess.DEVNULL)
        canvas.after = lose_replies
        assert process.wait() == -signal.SIGKILL
        scores = sum(score is not None for score in canvas.scores().values())
        return scores, sum(len(canvas.comments(user)) for user in expected)

    canvas.job_fails_after = 90
    assert killed_at(lambda _: "/progress/" in request.path) == (0, 0)
    # The first job fails after 90 scores and the second after 90 more. The rest go one by one.
    assert killed_at(lambda put: put == 190) == (190, 190)
    run("push", "1", "--yes")
    assert [job["workflow_state"] for job in canvas.jobs.values()] == ["failed"] * 3
    assert canvas.scores() == expected
    assert Counter(len(canvas.comments(user)) for user in expected) == {1: 300}
    [page] = canvas.comments(3)[0]["attachments"]
    assert "This squares each element." in page["text"]
    assert "Student 3 " in page["text"]
    assert SECRET not in page["text"]
    assert "0 to send, 300 up to date" in run("push", "1", "--yes")
    stored = (path for path in assignment.root.rglob("*") if path.is_file())
    assert not any(TOKEN.encode() in path.read_bytes() for path in stored)


def test_pull_brings_times_attempts_and_personal_due_dates(canvas, assignment):
    canvas.hand_in(1, {"warmup.py": SQUARES})
    canvas.hand_in(1, {"warmup-1.py": RIGHT}, LATE)
    canvas.hand_in(2, {"warmup.py": RIGHT}, LATE, cached_due_date="2027-03-06T05:00:00Z")
    canvas.hand_in(3, {"warmup.py": RIGHT})
    del canvas.files[max(canvas.files)]
    canvas.enrol(4)
    canvas.enrol(5, user={"name": "Test Student", "sortable_name": "Student, Test"})
    grades = pulled(assignment)
    assert {id: g.score or g.status for id, g in grades.items()} == {
        "1": 24,
        "2": 27,
        "3": "ungraded",
        "4": "missing",
    }
    assert [attempt.handin.attempt for attempt in grades["1"].attempts] == [1, 2]
    assert "no longer" in warnings(grades["3"])

    canvas.requests.clear()
    canvas.students[2]["cached_due_date"] = "2027-03-08T05:00:00Z"
    canvas.hand_in(4, {"warmup.py": RIGHT})
    grades = pulled(assignment)
    assert (grades["2"].score, grades["4"].score, len(grades["1"].attempts)) == (30, 30, 2)
    fetched = [path for _, path in canvas.requests if path.startswith("/files")]
    assert fetched == ["/files/9003/download", "/files/9004/download"]


def test_a_personal_due_date_follows_from_how_late_canvas_says_the_work_is(canvas, assignment):
    canvas.assignment["due_at"] = "2027-03-05T04:59:00Z"
    for user, hours in enumerate((0, 5, 31), 1):
        canvas.hand_in(user, {"warmup.py": RIGHT}, LATE, seconds_late=3600 * hours)
    assert [grade.score for grade in pulled(assignment).values()] == [30, 27, 24]


def test_the_class_s_due_date_in_canvas_counts_if_it_is_the_later(canvas, assignment):
    canvas.assignment["due_at"] = "2027-03-06T04:59:00Z"
    canvas.hand_in(1, {"warmup.py": RIGHT}, LATE)
    assert pulled(assignment)["1"].score == 27


def test_a_roster_is_joined_by_sis_id_and_not_by_canvas_s_number(canvas, assignment):
    canvas.hand_in(1, {"warmup.py": RIGHT})
    canvas.enrol(2)
    pull(assignment, assignment.root / "grades")
    grades = take_in(assignment, roster="id,name\n001,Ada\n1,Bo\n002,Cy").by_id
    assert {id: grade.score for id, grade in grades.items()} == {"001": 30, "1": None, "002": None}
    assert pulled(assignment).keys() == grades.keys()
    assert pushed(assignment, zero_missing=True) == {"1": "unknown"}
    assert canvas.scores() == {1: 30, 2: 0}


def test_push_leaves_edits_and_newer_work_alone(canvas, assignment):
    for user in range(1, 7):
        canvas.hand_in(user, {"warmup.py": SQUARES})
    pulled(assignment)
    canvas.set_score(1, 25.0)
    canvas.hand_in(2, {"warmup.py": RIGHT})
    canvas.students[6].update(score=0.0, grade_matches_current_submission=False)
    assert pushed(assignment) == {"1": "edited", "2": "resubmitted"}
    assert canvas.scores() == {1: 25, 2: None, 3: 20, 4: 20, 5: 20, 6: 20}
    assert not canvas.comments(1) + canvas.comments(2)

    canvas.set_score(3, 21.5)
    adjust(assignment, "3,points,1,x\n4,points,2,x\n5,excused,,x\n")
    pulled(assignment)
    assert pushed(assignment, overwrite=["s1"]) == {"3": "edited"}
    assert canvas.scores() == {1: 20, 2: 30, 3: 21.5, 4: 22, 5: "EX", 6: 20}
    assert [len(canvas.comments(user)) for user in (4, 6)] == [2, 1]


@pytest.mark.parametrize("job_fails_after", [None, 0])
def test_a_grade_that_is_edited_during_a_push_stays(canvas, assignment, job_fails_after):
    for user in 1, 2:
        canvas.hand_in(user, {"warmup.py": RIGHT})
    pulled(assignment)
    canvas.job_fails_after = job_fails_after
    canvas.before = lambda: canvas.set_score(2, 7.0) if "/1/comments" in request.path else None
    pushed(assignment)
    assert canvas.scores() == {1: 30, 2: 7}
    assert pushed(assignment) == {"2": "edited"}


def test_a_job_that_stays_queued_holds_nothing_up(canvas, assignment):
    canvas.hand_in(1, {"warmup.py": SQUARES})
    pulled(assignment)
    canvas.jobs_wait = True
    assert push(assignment, assignment.root / "grades", lambda plan: True).job_pending
    assert canvas.scores() == {1: 20}
    canvas.jobs_wait = False
    adjust(assignment, "1,points,1,x")
    assert not push(assignment, assignment.root / "grades", lambda plan: True).job_pending
    assert [job["workflow_state"] for job in canvas.jobs.values()] == ["completed"] * 2
    assert canvas.scores() == {1: 21}


def test_scores_are_scaled_and_unmarked_work_stays(canvas, assignment):
    question = '[questions.why]\npoints = 10\nprompt = "Why?"\n'
    assignment = make_course(assignment.root, LINKED + question)
    canvas.assignment["points_possible"] = 10
    for user in 1, 2:
        canvas.hand_in(user, {"warmup.py": RIGHT, "answers.md": f"## why\n\nReason {user}."})
    pulled(assignment)
    write(assignment.root, {"marks.csv": "student,question,points,comment\n1,why,5,Half right"})
    assert not grader("mark", "1", "--import", "marks.csv", cwd=assignment.root).returncode
    pushed(assignment)
    assert canvas.scores() == {1: 8.75, 2: None}
    assert "Half right" in canvas.comments(1)[0]["comment"]


def test_two_late_policies_are_refused(canvas, assignment):
    canvas.hand_in(1, {"warmup.py": RIGHT}, LATE)
    canvas.late_policy = {"late_submission_deduction_enabled": True, "late_submission_deduction": 5}
    pulled(assignment)
    with pytest.raises(Refused, match="Both Canvas's late policy"):
        pushed(assignment)
    assignment = make_course(assignment.root, LINKED.replace("percent_per_day = 10", ""))
    pushed(assignment)
    canvas.students[1].update(score=27.0, points_deducted=3.0)  # which is no edit
    assert (pushed(assignment), canvas.students[1]["entered_score"]) == ({}, 30)


def test_one_grade_is_not_spread_over_a_group_whose_scores_differ(canvas, assignment):
    canvas.assignment["group_category_id"] = 3
    for user in range(1, 5):
        group = {"id": 10 + user // 3, "name": f"Team {user // 3}"}
        canvas.hand_in(user, {"warmup.py": SQUARES}, group=group)
    assert pulled(assignment)["1"].group == "Team 0"
    adjust(assignment, "2,points,1,x")
    with pytest.raises(Refused, match=r"scores differ \(1: 20, 2: 21\)"):
        pushed(assignment)
    assert set(canvas.scores().values()) == {None}
    adjust(assignment, "")
    canvas.set_score(4, 5.0)
    assert pushed(assignment) == {"3": "group", "4": "edited"}
    assert canvas.scores() == {1: 20, 2: 20, 3: None, 4: 5}
    adjust(assignment, "2,points,1,x")
    canvas.assignment["grade_group_students_individually"] = True
    pushed(assignment)
    assert canvas.scores() == {1: 20, 2: 21, 3: 20, 4: 5}


def test_a_student_whom_canvas_refuses_does_not_stop_the_rest(canvas, assignment):
    for user in 1, 2:
        canvas.hand_in(user, {"warmup.py": RIGHT})
    pulled(assignment)
    canvas.job_fails_after = 0
    canvas.before = lambda: ({}, 403) if request.path.endswith("submissions/1") else None
    done = grader("push", "1", "--yes", cwd=assignment.root)
    assert (done.returncode, canvas.scores()) == (2, {1: None, 2: 30})
    assert "Not sent: 1." in done.stdout
    canvas.before = lambda: ("", 500) if request.method == "PUT" else None
    with pytest.raises(GraderFault, match=r"status 500.*send the rest"):
        pushed(assignment)


def cut_short(response):
    if request.path.startswith("/blob"):
        response.set_data(response.data[:10])
    return response


TROUBLES = {
    "wrong token": (lambda c: os.environ.update(CANVAS_TOKEN="x"), Refused, "does not accept"),
    "no token": (lambda c: os.environ.update(CANVAS_TOKEN=""), Refused, "CANVAS_TOKEN is not set"),
    "odd token": (lambda c: os.environ.update(CANVAS_TOKEN=f"a\n{TOKEN}"), Refused, "unusual"),
    "missing": (lambda c: setattr(c, "before", lambda: ({}, 404)), Refused, "no assignment at"),
    "throttled": (lambda c: setattr(c, "before", lambda: ("", 429)), GraderFault, "throttling"),
    "failing": (lambda c: setattr(c, "before", lambda: (TOKEN, 503)), GraderFault, "status 503"),
    "login page": (lambda c: setattr(c, "before", lambda: "<html>"), GraderFault, "not Canvas's"),
    "broken off": (lambda c: setattr(c, "after", cut_short), GraderFault, "broke off.*Student 1"),
    "foreign page": (lambda c: setattr(c, "next_url", c.store_url), Refused, "was not fetched"),
}


@pytest.mark.parametrize(("cause", "kind", "message"), TROUBLES.values(), ids=TROUBLES)
def test_trouble_gets_a_message_and_changes_no_grade(canvas, assignment, cause, kind, message):
    canvas.hand_in(1, {"warmup.py": SQUARES})
    pulled(assignment)
    canvas.hand_in(1, {"warmup.py": RIGHT})
    for user in range(2, 60):
        canvas.enrol(user)
    cause(canvas)
    with pytest.raises(kind, match=message) as raised:
        pull(assignment, assignment.root / "grades")
    assert TOKEN not in str(raised.value)
    assert [grade.score for grade in take_in(assignment).rows] == [20]


def test_the_token_goes_to_no_other_site(canvas, assignment):
    canvas.hand_in(1, {"warmup.py": RIGHT})
    [attachment] = canvas.students[1]["attachments"]
    attachment["url"] = f"{canvas.store_url}/blob/{attachment['id']}"
    assert (pulled(assignment)["1"].score, canvas.leaked) == (30, [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [("", "set url and course"), ('[canvas]\nurl = "ftp://127.0.0.1"\ncourse = 40', "encrypted")],
)
def test_settings_are_checked_before_any_request(canvas, assignment, settings, message):
    write(assignment.root, {"course.toml": settings})
    with pytest.raises(Refused, match=message):
        pull(assignment, assignment.root / "grades")
    assert not canvas.requests

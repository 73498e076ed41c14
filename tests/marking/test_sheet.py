"""marks.csv, in and out, and what becomes of a mark afterwards."""

from decimal import Decimal

import pytest
from marking.essays import ANSWERS, QUESTION, feedback, hand_in, make_class, scores
from staff.classroom import RIGHT, SETTINGS, make_course, read_csv, take_in, warnings
from support import grader, write

from grader.errors import Refused
from grader.gradebook.store import open_gradebook
from grader.marking.changes import SetComment, SetMark, save
from grader.marking.desk import Desk
from grader.marking.piles import piles
from grader.marking.sheet import RefusedRows, export_marks, import_marks
from grader.marking.views import answer
from grader.reports.remarks import as_text
from grader.result import Location

HEADINGS = "student,question,points,comment\n"


@pytest.fixture
def assignment(tmp_path):
    return make_class(tmp_path)


def at_desk(assignment, action, *args, **options):
    with open_gradebook(assignment.root / "grades/1") as book:
        return action(Desk(book, assignment), *args, **options)


def bring(assignment, rows, name="marks.csv", author="ann", headings=HEADINGS, **options):
    path = write(assignment.root, {name: (headings + rows).encode()}) / name
    return at_desk(assignment, import_marks, path, author, **options)


def grade(assignment, id):
    return take_in(assignment).find(id)


def tick(desk, student, *ticks):
    shown = desk.answer(desk.student(student), "why").fingerprint
    save(desk, SetMark("why", [student], shown, Decimal(0), [*ticks], author="bob", seen=0))


def test_the_command_brings_marks_and_comments_to_the_outputs(assignment):
    rows = "ada,why,4.5,Nearly <b>all</b>\nbo,why,0,\nbo,double,,Not a square\ncy,,,See me\n"
    write(assignment.root, {"marks.csv": HEADINGS + rows})
    done = grader("mark", "1", "--import", "marks.csv", cwd=assignment.root)
    assert done.returncode == 0, done.stderr
    assert "unmarked answer: 2" in done.stdout
    assert scores(assignment) == {
        "ada": ("4.5", "34.5"),
        "bo": ("0", "20"),
        "cy": ("", "unmarked"),
        "di": ("", "unmarked"),
        "ed": ("", "missing"),
    }
    assert "Nearly &lt;b&gt;all" in feedback(assignment, "ada")
    assert "See me" in feedback(assignment, "cy")
    assert as_text(grade(assignment, "bo")) == "why: 0 of 5\ndouble: Not a square"


def test_each_bad_row_is_named_and_nothing_is_stored(assignment):
    rows = {
        "ada,why,5,": None,
        "bo,why,5.5,": "5.5 is above the maximum of 5",
        "zed,why,1,": "No one student has the id 'zed'",
        "cy,wyh,1,": "Did you mean why?",
        "cy,why,-1,": "below 0",
        "cy,why,3/10,": "not '3/10'",
        "cy,why,NaN,": "not 'NaN'",
        "cy,why,1.234,": "two decimals",
        "cy,double,3,": "Only a question takes points",
        "ada,why,4,": "Line 2 gives ada another mark",
    }
    write(assignment.root, {"marks.csv": HEADINGS + "\n".join(rows)})
    done = grader("mark", "1", "--import", "marks.csv", cwd=assignment.root)
    assert done.returncode == 2
    for number, (line, problem) in enumerate(zip(done.stderr.split("\n"), [*rows.values()][1:]), 3):
        assert line.startswith(f"marks.csv:{number}: ")
        assert problem in line
    assert grade(assignment, "ada").marked.marks == {}


@pytest.mark.parametrize("points", ["2.5", "2,5", " 2.50 ", "2.5/5", "2,5 pts", "+2.5"])
def test_a_sheet_as_people_type_it(assignment, points):
    bring(assignment, f";Why;ADA;{points}\n", headings="Marks\n\nComments;Question;Student;Mark\n")
    assert grade(assignment, "ada").score == Decimal("32.5")


def test_one_persons_mark_is_not_replaced_unasked(assignment):
    bring(assignment, "ada,why,3,Fine\n")
    assert bring(assignment, "ada,why,3,\n", "bob.csv", "bob").unchanged == 1
    for row in "ada,why,4,\n", "ada,why,3,Poor\n":
        with pytest.raises(RefusedRows) as refused:
            bring(assignment, row, "bob.csv", "bob")
        assert "ann gave ada 3 points, with the comment 'Fine'" in refused.value.rows[0]
    [corrected] = bring(assignment, "ada,why,2,Fine\n").notices
    assert "replaced by 2 points" in corrected
    bring(assignment, "ada,why,4,\n", "bob.csv", "bob", overwrite=True)
    mark = grade(assignment, "ada").marked.marks["why"]
    assert (mark.points, mark.entry.author, mark.entry.value.comment) == (4, "bob", "Fine")


def test_a_comment_alone_marks_nothing_and_is_not_repeated(assignment):
    for _ in range(2):
        bring(assignment, "ada,why,,Hm\nada,,,Hello\ned,,,Where are you?\n")
    ada = grade(assignment, "ada")
    assert (ada.status, as_text(ada)) == ("unmarked", "why: not marked yet\n  Hm\nHello")
    assert grade(assignment, "ed").status == "missing"


def test_a_mark_stays_and_is_flagged_only_if_its_answer_changes(assignment):
    rows = "ada,why,5,\nbo,why,1,\n"
    bring(assignment, rows)
    hand_in(assignment, {"ada": "Something else.", "bo": "To save memory.\n\n## Notes\nHi"})
    bring(assignment, rows)  # the old sheet says nothing about the new answer
    ada, bo = grade(assignment, "ada"), grade(assignment, "bo")
    assert (ada.score, bo.score, warnings(bo)) == (35, 21, "")
    assert "The answer to why has changed" in warnings(ada)
    bring(assignment, "ada,why,2,\n", "again.csv")
    ada = grade(assignment, "ada")
    assert (ada.score, warnings(ada)) == (32, "")


def test_a_blank_answer_is_flagged_when_text_turns_up_under_another_heading(assignment):
    bring(assignment, "di,why,0,\n")
    hand_in(assignment, {"di": "## Question one\n\nThey add up."})
    assert "has changed" in warnings(grade(assignment, "di"))
    assert "They add up." in at_desk(assignment, answer, "why", "di")


def test_answers_that_name_an_image_are_shown_apart_with_their_own(tmp_path):
    assignment, files = make_course(tmp_path, SETTINGS + QUESTION), {}
    for id in "ada", "bo":
        files[f"{id}/warmup.py"], files[f"{id}/my plot.png"] = RIGHT, id
        files[f"{id}/answers.md"] = "## why\n![](./my%20plot.png)"
    take_in(assignment, files)
    assert len(at_desk(assignment, piles, "why")) == 2
    assert '<img src="data:image/png;base64,Ym8="' in at_desk(assignment, answer, "why", "bo")


def test_a_mark_follows_its_student_to_a_new_id(tmp_path):
    assignment = make_class(tmp_path, roster=None)
    bring(assignment, "ada,why,5,\n")
    roster = "id,username\n001,ada\n002,bo\n003,cy\n004,di\n"
    assert take_in(assignment, roster=roster).find("001").score == 35


def test_a_groups_answer_is_marked_once(tmp_path):
    assignment = make_class(tmp_path, {"ada": "Ours."}, "id,group\nada,A\nbo,A\ncy,A\n")
    assert [len(pile.students) for pile in at_desk(assignment, piles, "why")] == [3]
    with pytest.raises(RefusedRows):
        bring(assignment, "ada,why,5,\ncy,why,1,\n")  # and bo?
    bring(assignment, "ada,why,5,Good\nada,,,Only for you\n")
    assert [grade(assignment, id).score for id in ("ada", "bo", "cy")] == [35, 35, 35]
    assert as_text(grade(assignment, "bo")) == "why: 5 of 5\n  Good"


def test_editing_the_rubric_in_the_file_moves_marks_or_says_why_not(assignment):
    at_desk(assignment, tick, "ada", "Says that they accumulate", "Names the effect")

    def edited(old, new):
        return take_in(make_course(assignment.root, SETTINGS + QUESTION.replace(old, new)))

    assert edited("points = 3", "points = 1.5").find("ada").score == Decimal("33.5")
    ada = edited("points = 3", "points = 4").find("ada")
    assert (ada.score, "no longer adds up" in warnings(ada)) == (35, True)
    grades = edited("Names the", "Gives the")
    assert grades.find("ada").score == 35
    assert any("no longer has 'Names the effect'" in text for text in grades.notices)
    assert any("marks for why do not count" in text for text in edited("why", "how").notices)


def test_marks_travel_between_two_copies_of_a_gradebook(assignment, tmp_path):
    theirs, sheet = make_class(tmp_path / "theirs"), tmp_path / "bob.csv"
    at_desk(theirs, tick, "ada", "Names the effect")
    at_desk(theirs, tick, "di")
    line = Location("warmup.py", 2, None, "    return x * x")
    at_desk(theirs, save, SetComment("bo", "=x², not 2x", line=line, author="bob", seen=0))
    at_desk(theirs, export_marks, sheet)
    assert [row["points"] for row in read_csv(sheet)] == ["2", "", "", "", "0"]
    assert at_desk(theirs, import_marks, sheet, "bob").unchanged == 3
    with pytest.raises(Refused, match="exists"):
        at_desk(theirs, export_marks, sheet)

    hand_in(assignment, ANSWERS | {"di": "An answer that bob has not seen."})
    at_desk(assignment, import_marks, sheet, "ann")
    assert as_text(grade(assignment, "ada")) == "why: 2 of 5\n  +2 Names the effect"
    [comment] = grade(assignment, "bo").marked.comments
    assert (comment.author, comment.value.line, comment.value.text) == ("bob", line, "=x², not 2x")
    assert "has changed" in warnings(grade(assignment, "di"))


def test_an_id_that_lost_its_zeros_is_refused_with_the_cause(tmp_path):
    assignment = make_class(tmp_path, {"00417": "They add up."}, "id,name\n00417,Jan Doe\n")
    with pytest.raises(RefusedRows) as refused:
        bring(assignment, "417,why,5,\n")
    assert "dropped the zeros of 00417" in refused.value.rows[0]

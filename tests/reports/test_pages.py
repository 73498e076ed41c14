"""The report and the feedback pages, in a real browser with no network."""

import subprocess
from decimal import Decimal

import pytest
from browsing import pdf_text
from marking.essays import QUESTION
from playwright.sync_api import expect
from staff.classroom import (
    RIGHT,
    SETTINGS,
    SQUARES,
    adjust,
    blackboard,
    make_course,
    read_csv,
    take_in,
)
from support import grader, write

from grader.result import Comparison, ExerciseResult, Failure, Grid, Location, Result, TestResult
from grader.staff.outputs import refresh

pytest_plugins = ["browsing"]
MARKUP = "</script><!--<script>document.title='ran'</script><img src=x onerror=alert(1)>"
NAME = f"={MARKUP}\x1b[31m"
LONG_LINE = "x = " + " + ".join(f"term_{n}" for n in range(60))
CLASS = 1100
# Whether anything is wider than the box that shows it.
CUT_OFF = """(root) => [root, ...root.querySelectorAll("*")].some(
  (node) => node.clientWidth && node.scrollWidth > node.clientWidth + 1)"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Made-up students, of whom every fourth makes the same mistake, and 30 hand in nothing."""
    assignment = make_course(tmp_path_factory.mktemp("course"))
    download = {f"s{n}.py": f"# {n}\n{RIGHT if n % 4 else SQUARES}" for n in range(CLASS - 33)}
    download |= {"<b> #%.py": f"# {MARKUP}\n{SQUARES}", "pdf.pdf": "%PDF"}
    download["jd7.py"] = f"{LONG_LINE}\n{RIGHT}"
    people = [f"s{n},Student {n},," for n in range(CLASS - 33)]
    people += [f"absent{n},Abe {n},," for n in range(30)]
    people += [f"<b> #%,{NAME},,", "pdf,Pat,,", "007,Ján D’Søe,jd7,jan.d@example.edu"]
    take_in(assignment, download, "\n".join(["id,name,username,email", *people]))
    refresh(assignment, assignment.root / "grades")
    return assignment.root / "grades/1"


def wordy_result(code):
    row = tuple(f"{n}.0625" for n in range(6))
    grid = Grid("float32, shape (2, 6), of which the first rows are drawn", (row, row), 2)
    public = Failure(
        "The values differ.",
        call=LONG_LINE,
        comparison=Comparison("", grid, grid, ((0, 0),)),
        special="It fails only when the input is transposed.",
    )
    tests = (
        TestResult("a", "Adds a vector.", False, "passed"),
        TestResult("b", "Adds large numbers.", True, "failed", (), Failure("A secret input.")),
    )
    doubles = (TestResult("c", "Doubles.", False, "failed", (), public),)
    suspect = Location("warmup.py", 2, None, "return 2 * x")
    exercises = (
        ExerciseResult("double", Decimal(8), Decimal(10), "failed", doubles, suspect),
        ExerciseResult("total", Decimal(0), Decimal(20), "failed", tests),
        ExerciseResult("folded", Decimal(10), Decimal(10), "passed", tests[:1]),
    )
    return Result("1", ("public", "hidden"), ("cpu",), exercises)


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    """The feedback of a student who has a partner, a mark, an adjustment and three late days."""
    settings = SETTINGS.replace("[late]", "[late]\nslip_days = 1")
    settings += f"[exercises.folded]\npoints = 10\n{QUESTION}"
    assignment = make_course(tmp_path_factory.mktemp("course"), settings)
    take_in(
        assignment, blackboard("ada", 7, RIGHT), "id,group\nada,Owls\nbo,Owls\n", judge=wordy_result
    )
    adjust(assignment, "ada,points,1,A private matter\n")
    write(assignment.root, {"marks.csv": "student,question,points,comment\nada,why,4,Well put.\n"})
    grader("mark", "1", "--import", "marks.csv", cwd=assignment.root, check=True)
    return (assignment.root / "grades/1/feedback/ada.html").as_uri()


@pytest.fixture
def report(folder, new_page):
    page = new_page(offline=True)
    page.goto((folder / "report.html").as_uri())
    yield page
    assert (page.title() == "ran", page.locator("img").count()) == (False, 0)


def test_the_report_leads_from_the_class_to_a_student_and_their_feedback(report):
    ids = report.locator("#students td:first-child")
    expect(report.locator("#histogram b")).to_have_text([*"000000", "268", *"000", "801"])
    expect(report.locator("#rates summary")).to_have_text(["double74%", "total100%"])
    expect(report.locator("#causes li")).to_have_text("268double This squares each element.")

    report.click("th >> text=Score")
    expect(ids.nth(0)).to_have_text("absent0")
    report.click("th >> text=Score")
    expect(report.locator("tbody td:nth-child(4)").first).to_have_text("30")

    report.press("#causes button", "Enter")
    expect(report.locator("#students")).to_be_focused()
    expect(report.locator("#shown")).to_have_text(f"268 of {CLASS}")
    report.fill("#search", "student 99")
    expect(ids).to_have_text(["s992", "s996"])
    report.click("text=s996")
    expect(report.locator("dialog .score")).to_have_text("20 / 30")
    expect(report.locator("#code")).to_contain_text("# 996")
    expect(report.locator("dialog .wrong")).to_have_text(["2", "1"])
    report.click("text=Their feedback page")
    expect(report).to_have_title("1 Warm-up: Student 996 (s996)")


def test_all_who_need_attention_are_shown_with_their_ids(report):
    expect(report.locator("#attention li")).to_contain_text(["only pdf.pdf", "Handed in nothing"])
    expect(report.locator("#attention a")).to_have_count(31)
    assert report.locator("#attention ul").evaluate("(ul) => ul.scrollHeight <= ul.clientHeight")
    report.click("text=Abe 29 (absent29)")
    expect(report.locator("dialog .score")).to_have_text("Missing")
    expect(report.locator("#feedback")).to_be_hidden()


def test_a_student_is_found_by_any_spelling_and_all_of_a_long_line_is_shown(report):
    for query in "jan d'soe", "DSoe, Jan", "D`Søe, J.", "JD7", "jan.d@example.edu", "007 jan":
        report.fill("#search", query)
        expect(report.locator("#students td:first-child")).to_have_text(["007"])
    report.click("text=007")
    expect(report.locator("#code")).to_contain_text(LONG_LINE)
    assert not report.locator("dialog").evaluate(CUT_OFF)


def test_the_count_is_true_and_the_headings_stay(report):
    expect(report.locator("#shown")).to_have_text(f"1000 of {CLASS}")
    expect(report.locator("tbody tr")).to_have_count(1000)
    report.click("#more")
    expect(report.locator("#shown")).to_have_text(f"{CLASS} of {CLASS}")
    report.locator("tbody tr").last.scroll_into_view_if_needed()
    report.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(report.locator("th >> text=Name")).to_be_in_viewport()
    expect(report.locator("tbody tr").last).to_be_in_viewport()


def test_markup_stays_text(folder, report):
    report.click("tbody a >> text=<b> #%")
    report.reload()  # the address leads to the student
    expect(report.locator("#who")).to_have_text(f"={MARKUP}\\x1b[31m (<b> #%)")
    expect(report.locator("#code")).to_contain_text(MARKUP)
    assert f"'={MARKUP}\\x1b[31m" in [row["name"] for row in read_csv(folder / "grades.csv")]
    report.click("#feedback")
    expect(report.locator("main.narrow")).to_contain_text(MARKUP)
    expected, actual = (figure.bounding_box() for figure in report.locator("figure").all())
    assert expected["y"] == actual["y"]
    assert expected["x"] + expected["width"] < actual["x"]


def test_feedback_gives_the_total_in_parts_and_nothing_meant_for_staff(late, new_page):
    page = new_page(viewport={"width": 360, "height": 700})
    page.goto(late)
    assert [" ".join(row.split()) for row in page.locator(".totals tr").all_inner_texts()] == [
        "Tests 18",
        "Written answers 4",
        "Score 22",
        "Late penalty 3 days late, 1 slip day used, 0 slip days left −9",
        "Adjusted by staff +1",
        "Total 14",
    ]
    for words in "group Owls", "is transposed", "The likely mistake: warmup.py:2", "no hidden test":
        expect(page.locator("main")).to_contain_text(words)
    assert "secret" not in page.content()
    assert "private" not in page.content()
    assert not page.locator("html").evaluate(CUT_OFF)


def test_all_the_feedback_is_printed_dark_on_white_from_dark_mode(late, new_page):
    page = new_page(color_scheme="dark")
    page.goto(late)
    pdf = page.pdf(print_background=True)
    printed = pdf_text(pdf)
    assert printed.count("Adds a vector.") == 2  # one of them is folded on the screen
    for words in "Well put.", "term_59", "Total 14":
        assert words in printed
    command = ["pdftoppm", "-gray", "-r", "50", "-singlefile"]
    pixels = subprocess.run(command, input=pdf, capture_output=True, check=True).stdout[20:]
    assert sum(pixels) / len(pixels) > 230
    assert min(pixels) < 80

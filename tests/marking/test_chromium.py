"""Marking a class in a real browser, through the real command."""

import re
import time

import pytest
from marking.essays import feedback, hand_in, make_class, running, scores
from playwright.sync_api import expect

pytest_plugins = ["browsing"]


@pytest.fixture
def assignment(tmp_path):
    return make_class(tmp_path)


@pytest.fixture
def visit(new_page):
    def visit(address, answer=None):
        page = new_page()
        page.goto(address)
        expect(page.locator("main:focus")).to_be_visible()
        if answer:
            page.click(f"#piles >> text={answer}")
            expect(page.locator("#answer")).to_contain_text(answer)
        return page

    return visit


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def test_a_class_is_marked_by_keyboard(assignment, visit):
    with running(assignment, "--by", "ann") as (address, _):
        page = visit(address, "add up")
        expect(page.locator("#piles li")).to_have_count(3)
        expect(page.locator("#answer strong")).to_have_text("add up")
        expect(page.locator("#answer math mfrac")).to_be_visible()
        expect(page.locator("#writers")).to_have_text("Ada Núñez (ada)")
        press(page, "h")
        expect(page.locator("body")).not_to_contain_text("Ada")

        press(page, "1", "c")
        page.keyboard.type("Good, but so what?")
        press(page, "Enter")
        for _ in range(2):
            expect(page.locator("#answer")).to_contain_text(re.compile("memory|No answer"))
            if "memory" in page.inner_text("#answer"):
                expect(page.locator("#writers")).to_contain_text("The same from 2 students")
                press(page, "p", "9", "Enter")
                expect(page.get_by_role("alert")).to_contain_text("from 0 to 5")
                press(page, "1", ",", "5", "Enter")
            else:
                press(page, "0", "Enter")
        expect(page.locator("#done")).to_be_visible()
        expect(page.locator("#progress")).to_contain_text("3 of 3")

        page.get_by_label("Edit: Says that they accumulate").click()
        page.fill("#item-editor [name=points]", "4")
        press(page, "Enter")
        expect(page.locator("#piles li", has_text="add up").locator("b")).to_have_text("4")
        deadline = time.monotonic() + 60
        while not (assignment.root / "grades/1/feedback/ada.html").exists() or (
            "<b>+4</b> Says that they accumulate" not in feedback(assignment, "ada")
        ):
            assert time.monotonic() < deadline, "the pages stay stale while the app runs"
            time.sleep(0.1)
    assert scores(assignment) == {
        "ada": ("4", "34"),
        "bo": ("1.5", "21.5"),
        "cy": ("1.5", "21.5"),
        "di": ("0", "30"),
        "ed": ("", "missing"),
    }
    assert "Good, but so what?" in feedback(assignment, "ada")


def test_a_deduction_is_added_to_the_rubric_and_taken_from_full_marks(assignment, visit):
    with running(assignment) as (address, _):
        page = visit(address, "add up")
        press(page, "a")
        press(page, *"Too brief", "Tab", *"-1,5", "Enter")
        expect(page.locator("#rubric li")).to_have_count(3)
        press(page, "3")
        expect(page.locator("#points")).to_have_value("3.5")
        page.get_by_label("Edit: Too brief").click()
        page.fill("#item-editor [name=text]", "")
        press(page, "Enter")
        expect(page.locator("#why")).to_contain_text("needs a text")
    assert scores(assignment)["ada"] == ("3.5", "33.5")


def test_two_people_at_once_overwrite_nothing_unawares(assignment, visit):
    with running(assignment, "--by", "ann") as (one, _), running(assignment, "--by", "bob") as two:
        ann, bob = visit(one, "add up"), visit(two[0], "add up")
        press(ann, "f")
        saved(ann)
        press(bob, "2")
        expect(bob.locator("#why")).to_contain_text("ann gave it 5 points")
        bob.click("text=Keep theirs")
        expect(bob.locator("#given")).to_have_text("Marked by ann")
        expect(bob.locator("#points")).to_have_value("5")

        for page in ann, bob:
            page.click("#piles >> text=memory")
        press(bob, "1")
        saved(bob)
        press(ann, "0")
        ann.click("text=Replace it with mine")
        saved(ann)
    assert [scores(assignment)[id][0] for id in ("ada", "bo", "cy")] == ["5", "0", "0"]


def test_two_people_at_one_app_are_led_to_different_answers(assignment, visit):
    with running(assignment, "--by", "ann") as (address, _):
        visit(address, "No answer")
        bob = visit(address, "No answer")
        expect(bob.locator("#notices")).to_have_text("ann has this open too.")
        for _ in range(3):
            before = bob.inner_text("#writers")
            press(bob, "Enter")
            assert bob.inner_text("#writers") not in (before, "Di Ray (di)")


def test_no_mark_is_lost_when_the_app_is_killed(assignment, visit):
    with running(assignment) as (address, app):
        page = visit(address, "add up")
        press(page, "1", "2")
        saved(page)
        app.kill()
        app.wait()
        press(page, "Enter", "0")
        expect(page.locator("#why")).to_contain_text("does not answer")
    hand_in(assignment, {"ada": "Second thoughts."})
    with running(assignment) as (address, _):
        page = visit(address, "Second thoughts")
        expect(page.locator("#points")).to_have_value("5")
        expect(page.locator("#notices")).to_contain_text("The answer has changed")
        expect(page.locator(".earlier")).to_contain_text("add up")
        press(page, "Enter")
        saved(page)
        expect(page.locator("#progress")).to_contain_text("1 of 3")
    assert scores(assignment)["ada"] == ("5", "35")


def test_comments_on_code_and_an_adjustment(assignment, visit):
    def comment(button, text):
        button.click()
        page.fill("#comment-editor textarea", text)
        press(page, "Enter")
        expect(page.locator(".comment", has_text=text)).to_be_visible()

    with running(assignment) as (address, _):
        page = visit(f"{address}#code")
        press(page, "/")
        page.keyboard.type("oneil")
        press(page, "Enter")
        expect(page.locator("#who")).to_have_text("Cy O'Neil (cy)")
        comment(page.get_by_title("Comment on line 2"), "This line squares.")
        comment(page.get_by_text("Comment for all 2 with this mistake"), "Twice is no square.")
        comment(page.locator("#listings .comment button"), "It squares.")
        press(page, "a")
        page.select_option("[name=kind]", "score")
        page.fill("#adjustment-editor [name=points]", "27")
        page.fill("[name=reason]", "A private matter")
        press(page, "Enter")
        expect(page.locator("#results .score")).to_have_text("27 / 35")
    assert scores(assignment)["cy"] == ("", "27")
    ada, bo, cy = (feedback(assignment, id) for id in ("ada", "bo", "cy"))
    assert ["Twice is no square." in page for page in (ada, bo, cy)] == [False, True, True]
    assert ["It squares." in page for page in (bo, cy)] == [False, True]
    assert "warmup.py:2</small>return x * x" in cy
    assert "A private matter" not in cy
    assert "This line squares." not in cy


def test_what_a_student_writes_stays_text(tmp_path, visit):
    markup = "</script><img src=x onerror=alert(1)>"
    answer = rf"{markup} ![a](http://127.0.0.1:9/a.png) $\text{{{markup}}}\href{{//x}}{{y}}$"
    assignment = make_class(tmp_path, {"ada": answer}, f"id,name\nada,{markup}\n")
    with running(assignment) as (address, _):
        page = visit(address)
        expect(page.locator("#answer")).to_contain_text("image not shown")
        expect(page.locator("#writers")).to_contain_text(markup)
        press(page, "s")
        expect(page.locator("#who")).to_contain_text(markup)
        assert page.locator("img, main [href]").count() == 0

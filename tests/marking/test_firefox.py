"""Marking, and printing the feedback, in Firefox."""

import base64
import shutil

import pytest
from browsing import pdf_text
from marking.essays import make_class, running, scores
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
DRIVER = shutil.which("geckodriver")


@pytest.fixture
def firefox():
    if not (FIREFOX and DRIVER):
        pytest.skip("needs firefox and geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0)  # dark
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
        yield driver


def test_two_people_mark_across_a_restart_and_the_feedback_prints(tmp_path, firefox):
    def find(selector, text=""):
        def found(_):
            nodes = firefox.find_elements("css selector", selector)
            return next((node for node in nodes if node.is_displayed() and text in node.text), None)

        return WebDriverWait(firefox, 30, 0.05).until(found)

    def press(keys):
        webdriver.ActionChains(firefox).send_keys(keys).perform()

    def visit(address, answer):
        firefox.switch_to.new_window("tab")
        firefox.get(address)
        find("#piles li", answer).click()
        find("#answer", answer)
        return firefox.current_window_handle

    assignment = make_class(tmp_path)
    with running(assignment, "--by", "ann") as (address, app):
        first = visit(address, "add up")
        find("#answer mfrac")
        visit(address, "add up")
        press(f"1cWell put.{webdriver.Keys.ENTER}")
        find("#saving", "Saved")
        firefox.switch_to.window(first)
        press("0")
        find("#why", "ann gave it 3 points")
        find("#give-up").click()
        app.kill()
    with running(assignment) as (address, _):
        visit(address, "memory")
        find("#progress", "1 of 3")
        press("f")
        find("#saving", "Saved")
    assert [scores(assignment)[id][1] for id in ("ada", "bo", "cy")] == ["33", "25", "25"]

    firefox.get((tmp_path / "grades/1/feedback/ada.html").as_uri())
    printed = pdf_text(base64.b64decode(firefox.print_page()))
    for words in "Well put.", "+3 Says that they accumulate", "Total 33", "Doubles.":
        assert words in printed

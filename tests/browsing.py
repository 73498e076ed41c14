"""Fixtures for tests in real browsers, which reach nothing but loopback."""

import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def launch(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium")
    expect.set_options(timeout=30_000)  # for a busy machine
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def new_page(browser):
    """Opens pages, and fails the test if one has an error, breaks its policy or loads anything."""
    contexts, trouble = [], []

    def new_page(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        own = ("file:", "data:", "http://127.0.0.1:")
        page.on("pageerror", lambda error: "does not answer" in str(error) or trouble.append(error))
        page.on("console", lambda m: "Failed to load" in m.text or trouble.append(m.text))
        page.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert trouble == []


def pdf_text(data):
    """Returns the words of a printed page."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    text = subprocess.run(["pdftotext", "-layout", "-", "-"], input=data, capture_output=True)
    return " ".join(text.stdout.decode().split())

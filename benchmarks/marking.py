"""How soon the marking app shows the next answer, in Chromium, for a made-up class of 600."""

import random
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import Page, sync_playwright

from tests.browsing import launch
from tests.support import COMMAND, write

STUDENTS = 600
MARKED = 200
COURSE = {
    "assignments/1/assignment.toml": """
        title = "Marking"
        module = "double.py"
        exercises.double.points = 5

        [questions.why]
        points = 5
        prompt = "Why must gradients be cleared between steps?"
        rubric = [{ points = 3, text = "Accumulation" }, { points = 2, text = "Its effect" }]
    """,
    "assignments/1/double.py": "def double(x):\n    raise NotImplementedError\n",
    "assignments/1/test_public.py": '''
        import pytest

        @pytest.mark.exercise("double")
        def test_double(student):
            """Doubles a number."""
            assert student.double(2) == 4
    ''',
    "solutions/1/double.py": "def double(x):\n    return 2 * x\n",
}
WORDS = ["the", "gradient", "**adds**", "to", "`.grad`", "step", "sum", "of", "earlier", "batches"]
FORMULA = r"$$\theta_{t+1} = \theta_t - \eta \sum_{k \le t} \frac{\partial L_k}{\partial \theta}$$"
# From the key until the frame with the next answer has been drawn, or the mark is on the disk.
TIMED_KEY = """([key, selector, wanted]) => new Promise((resolve) => {
  const [node, start] = [document.querySelector(selector), performance.now()];
  const observer = new MutationObserver(() => {
    if (!node.textContent.includes(wanted)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
  });
  observer.observe(node, { childList: true });
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def make_class(root: Path) -> None:
    """Write the course and its class, in which every answer differs, and grade it."""
    rng, files = random.Random(0), dict(COURSE)
    for number in range(STUDENTS):
        answer = " ".join(rng.choices(WORDS, k=100))
        files[f"class/s{number}/double.py"] = COURSE["solutions/1/double.py"]
        files[f"class/s{number}/answers.md"] = f"## why\n\nBecause {answer}\n\n{FORMULA}\n"
    write(root, files)
    subprocess.run([*COMMAND, "grade", "1", "class"], cwd=root, check=True, capture_output=True)


def measure(page: Page) -> dict[str, list[float]]:
    page.wait_for_selector("#answer math")
    times: dict[str, list[float]] = {"The next answer is drawn": [], "A mark is saved": []}
    shown, saved = times.values()
    for _ in range(MARKED):
        saved.append(page.evaluate(TIMED_KEY, ["1", "#saving", "Saved"]))
        shown.append(page.evaluate(TIMED_KEY, ["Enter", "#answer", "Because"]))
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as root, sync_playwright() as playwright:
        make_class(Path(root))
        command = [*COMMAND, "mark", "1"]
        with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as app:
            try:
                page = launch(playwright).new_page()
                page.goto(re.search(r"http://\S+", app.stdout.readline())[0])
                times = measure(page)
            finally:
                app.terminate()
                app.communicate()
    print(f"| {STUDENTS} students, {MARKED} answers marked | Median | 95th percentile | Slowest |")
    print("|---|--:|--:|--:|")
    for what, each in times.items():
        figures = median(each), quantiles(each, n=20)[-1], max(each)
        print(f"| {what} | {' | '.join(f'{ms:.0f} ms' for ms in figures)} |")


if __name__ == "__main__":
    main()

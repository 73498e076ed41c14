"""Finding written answers, as people type them."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write

from grader.course import Assignment, Exercise, Question, written
from grader.submission import Cell, Submission

PROMPT = "Why must gradients be cleared\nbetween steps?"
ANSWER = "Because `backward()` adds to $g$, café."


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    handout = "# Training\n\n## Why zero grad\n\nThis part of the handout shares a name.\n"
    prompts = {"why_zero_grad": PROMPT, "q1": "First?", "q10": "Tenth?", "dropout": "What for?"}
    return Assignment(
        id="1",
        root=write(tmp_path_factory.mktemp("course"), {"assignments/1/README.md": handout}),
        title="Training",
        module="net.py",
        exercises={"step": Exercise(Decimal(10))},
        questions={name: Question(Decimal(5), prompt) for name, prompt in prompts.items()},
    )


def in_file(data, name="answers.md"):
    return Submission("net.py", {name: data if isinstance(data, bytes) else data.encode()})


def in_notebook(*texts):
    cells = tuple(Cell(text, n, markdown=text != "code") for n, text in enumerate(texts, 1))
    return Submission("net.ipynb", notebooks={"net.ipynb": cells})


def filled(assignment, submission):
    return {name: text for name, text in written.answers(assignment, submission).items() if text}


def test_the_untouched_places_hold_no_answer(assignment):
    handout = (assignment.folder / "README.md").read_text()
    cells = [written.blank(assignment, name) for name in assignment.questions]
    for untouched in in_file(written.blank_file(assignment)), in_notebook(handout, "code", *cells):
        assert written.answers(assignment, untouched) == dict.fromkeys(assignment.questions, "")
        assert written.stray_text(assignment, untouched) == ""


@pytest.mark.parametrize(
    "rest",
    ["YOUR ANSWER HERE", "**Answer:**\n\n...", "TODO", "> " + PROMPT.replace("\n", " "), "---"],
)
def test_a_placeholder_is_no_answer(assignment, rest):
    assert filled(assignment, in_file(f"## why_zero_grad\n{rest}\n")) == {}


@pytest.mark.parametrize(
    "heading",
    [
        "# why_zero_grad",
        "### Question 2: `why_zero_grad` (5 points) ###",
        r"## why\_zero\_grad",
        "## Why zero grad?",
        "##why_zero_grad",
        "    ## WHY-ZERO-GRAD",
        "why_zero_grad\n=====",
        "Question why_zero_grad\n---",
        "**Question: why_zero_grad**",
        "why_zero_grad:",
        '<h3 id="x">why_zero_grad</h3>',
    ],
)
def test_a_heading_as_people_type_it(assignment, heading):
    found = filled(assignment, in_file(f"{heading}\n{ANSWER}\n\n## q10\n\nTen."))
    assert found == {"why_zero_grad": ANSWER, "q10": "Ten."}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["answers.md", "Answers.MD", "answers.md.txt", "answers-1.md"])
def test_a_file_as_people_save_it(assignment, encoding, name):
    text = written.blank_file(assignment).replace(written.PLACEHOLDER, ANSWER, 1)
    data = text.replace("\n", "\r\n").encode(encoding)
    assert filled(assignment, in_file(data, name)) == {"why_zero_grad": ANSWER}


@pytest.mark.parametrize(
    "answer",
    [
        "First.\n\n### Compared with dropout\n\nSecond.",
        "```python\n# q1\n\n\nx = 1\n```",
        "It is like dropout.\n---\nMore.",
        "```\nnever closed",
        "#hashtag",
        "0",
    ],
)
def test_an_answer_keeps_its_own_structure(assignment, answer):
    text = f"## why_zero_grad\n{answer}\n## dropout\n# My answer\n\nLess overfitting."
    found = filled(assignment, in_file(text))
    assert found == {"why_zero_grad": answer, "dropout": "Less overfitting."}


def test_a_short_answer_in_two_scripts_stays_as_it_is(assignment):
    assert filled(assignment, in_file("# q1\ncafé 峰跌垫兼峰跌垫兼")) == {
        "q1": "café 峰跌垫兼峰跌垫兼"
    }


def test_a_notebooks_answer_runs_over_cells_to_the_next_heading(assignment):
    place = written.blank(assignment, "q1")
    notebook = in_notebook(place + " One.", "code", "Two.", "## Hand in", "Run the cell.")
    assert filled(assignment, notebook) == {"q1": "One.\n\nTwo."}
    assert written.stray_text(assignment, notebook) == "## Hand in\n\nRun the cell."


def test_answers_in_two_places_are_both_kept(assignment):
    notebook = in_notebook("## q1\nOld.", "## q10\nSame.")
    both = Submission("net.ipynb", {"answers.md": b"# q1\nNew.\n# q10\nSame."}, notebook.notebooks)
    assert filled(assignment, both) == {"q1": "New.\n\n---\n\nOld.", "q10": "Same."}


@pytest.mark.parametrize(
    "script",
    [
        "# In[1]:\n\nx = 1\n\n# ## q1\n# \n# First?\n\n# One.\n\n# In[2]:\n\n# q10\n# no\ny = 2",
        'x = 1\n\n"""## q1\n\nFirst?\n\nOne.\n"""\n\ny = 2',
    ],
)
def test_a_notebook_exported_to_a_script(assignment, script):
    assert filled(assignment, Submission.of("net.py", script)) == {"q1": "One."}


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.text("ab $\\*_\n-é", max_size=20).map("x{}x".format), min_size=4, max_size=4))
def test_what_is_typed_in_each_place_comes_back(assignment, texts):
    page = written.blank_file(assignment)
    for text in texts:
        page = page.replace(written.PLACEHOLDER, text, 1)
    found = written.answers(assignment, in_notebook(page))
    assert [text.split() for text in found.values()] == [text.split() for text in texts]

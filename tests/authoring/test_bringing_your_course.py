"""Follows docs/bringing-your-course.md, whose assignments one run of `verify` checks."""

import re

from markdown_it import MarkdownIt
from nbgrader_sample import answer, cell, checks, notebook, prose
from support import REPO, grader, write

CELLS = [
    cell("%matplotlib inline\nimport torch", locked=True, grade_id="imports"),
    answer("a", "def centre(x):\n ### BEGIN SOLUTION\n return x - x.mean()\n ### END SOLUTION"),
    checks(
        "b",
        2,
        "assert centre(torch.ones(1)) == 0\n"
        "### BEGIN HIDDEN TESTS\nassert centre(torch.eye(2)).max() == 0.5\n### END HIDDEN TESTS",
    ),
    prose("Why are inputs centred?"),
    prose("It helps.", grade=True, solution=True, grade_id="why", points=1),
]


def test_every_example_works_as_shown(tmp_path):
    write(tmp_path, {"source/ps1/centring.ipynb": notebook(CELLS).encode()})
    page = MarkdownIt().parse((REPO / "docs/bringing-your-course.md").read_text("utf-8"))
    folder, verdicts = tmp_path, []
    for block in (token for token in page if token.type == "fence"):
        if block.info != "console":
            write(folder, {block.content.split()[1]: block.content})
        for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block.content, re.MULTILINE):
            match line.split():
                case "cd", name:
                    folder /= name
                case "grader", "verify", _:
                    verdicts.append(shown)
                case "grader", *arguments:
                    done = grader(*arguments, cwd=folder)
                    assert (done.returncode, done.stdout[: len(shown)]) == (0, shown)
    verified = grader("verify", cwd=folder, env={"CUDA_VISIBLE_DEVICES": ""})
    assert len(verdicts) == 3
    assert verified.stdout.partition("\n")[2] == "".join(sorted(verdicts))

"""One run of `grader verify`, on a course that is broken in every way."""

import re

import pytest
from support import grader, write

HEADER = """\
import pytest
import torch
from grader import assert_matches, diagnose, matches
X = torch.tensor([1.0, -3.0])
"""
TEST = '''
@pytest.mark.exercise("NAME")
def test_NAME(student, probe):
    """Doubles."""
    assert_matches(student.NAME(X), 2 * X)
'''
# It holds for the first seed, the one that students get.
ONE_SEED = """\
    from grader.judge.calls import seed_for
    assert torch.initial_seed() == seed_for("test_public.py::test_NAME", "judge")
"""
SOUND = {
    "toml": "[exercises.NAME]\npoints = 1\n",
    "stub": "def NAME(x):\n    raise NotImplementedError\n",
    "model": "def NAME(x):\n    return 2 * x\n",
    "public": TEST,
    "hidden": "",
    "mistakes": "",
    "alternatives": "",
}
FILES = {
    "toml": ("assignments/{}/assignment.toml", 'title = "T"\nmodule = "m.py"\n'),
    "stub": ("assignments/{}/m.py", ""),
    "public": ("assignments/{}/test_public.py", HEADER),
    "model": ("solutions/{}/m.py", "import torch\n"),
    "hidden": ("solutions/{}/test_hidden.py", HEADER),
    "mistakes": ("solutions/{}/mistakes.py", "from grader import mistake\n"),
    "alternatives": ("solutions/{}/alternatives.py", "import torch\n"),
}


def checking(body):
    return TEST.replace("assert_matches(student.NAME(X), 2 * X)", body)


def mistake(result, says="wrong"):
    return f'@mistake("NAME", says="{says}")\ndef wrong_NAME(x):\n    return {result}\n'


def alternative(result):
    return f'@alternative("NAME")\ndef other_NAME(x):\n    return {result}\n'


def broken(at, fix, **parts):
    """An exercise that is sound but for `parts`. `at` is the file, and text of the line."""
    return at, fix, parts


# Exercises share an assignment unless one's problem would stop verify before it reaches another's.
COURSE = {
    "answers": {
        "unlabelled": broken(
            ("public", '"NAME"'), "one-line docstring", public=TEST.replace('"""Doubles."""', "")
        ),
        "only_hidden": broken(
            ("public", "import"), "has no public test. Add", public="", hidden=TEST
        ),
        "renamed": broken(
            ("stub", "NAME(y)"), "same signature", stub=SOUND["stub"].replace("(x)", "(y)")
        ),
        "unstubbed": broken(("stub", ""), "define it here", stub=""),
        "given_away": broken(("stub", "NAME"), "raise NotImplementedError", stub=SOUND["model"]),
        "any_shape": broken(
            ("public", '"NAME"'),
            "only returns its first argument. Make it check the values",
            public=checking("assert student.NAME(X).shape == X.shape"),
        ),
        "not_the_input": broken(
            ("public", '"NAME"'),
            "only returns None. Make it check the values",
            public=checking("assert not matches(student.NAME(X), X)"),
        ),
        "too_strict": broken(
            ("public", '"NAME"'),
            "fails the alternative other_too_strict",
            public=checking("assert_matches(student.NAME(X), 2 * X, rtol=0, atol=0)"),
            alternatives=alternative("x * 2.0000002"),
        ),
        "cpu_only": broken(
            ("alternatives", "other_NAME"),
            "would fail on a GPU",
            public=checking(
                "assert_matches(student.NAME(x := torch.ones(2, device=device)), 2 * x)"
            ).replace("probe", "device"),
            alternatives=alternative("x * torch.full((2,), 2.0)"),
        ),
        "weak_public": broken(
            ("mistakes", "wrong_NAME"),
            "passes the public suite. Add a case to assignments/answers/test_public.py",
            mistakes=mistake("2 * x[:2]"),
        ),
        "weak_hidden": broken(
            ("mistakes", "wrong_NAME"),
            "passes the hidden suite. Add a case to solutions/answers/test_hidden.py",
            hidden=checking("assert_matches(student.NAME(X.abs()), 2 * X.abs())"),
            mistakes=mistake("2 * x.abs()"),
        ),
        "undiagnosed": broken(
            ("mistakes", "wrong_NAME"),
            "Add or mend a diagnose",
            mistakes=mistake("x * x", "squared"),
        ),
        "misdiagnosed": broken(
            ("mistakes", "wrong_NAME"),
            "should be told 'squared'.* It says: Cubed.",
            public=checking(
                'diagnose("Cubed.", lambda out: True); assert_matches(student.NAME(X), 2 * X)'
            ),
            mistakes=mistake("x * x", "squared"),
        ),
    },
    "model": {
        "wrong": broken(
            ("public", '"NAME"'), "fails the model solution", model="def NAME(x):\n    return x\n"
        ),
        "one_seed": broken(
            ("public", '"NAME"'),
            "fails the model solution",
            public=TEST + ONE_SEED,
        ),
        "skips": broken(("public", '"NAME"'), "Remove the skip", public=checking("pytest.skip()")),
        "marked_skip": broken(
            ("public", "mark.skip"), "Remove the skip", public="\n@pytest.mark.skip" + TEST
        ),
    },
    "probe": {
        "asserts": broken(
            ("public", "def look"),
            "assert on that in the test",
            public=checking(
                "def look(module):\n        assert module.NAME(1) == 2\n    probe(look)"
            ),
        )
    },
    "untested": {"bare": broken(("toml", "NAME"), "has no tests. Add one", public="")},
    "unmarked": {
        "stray": broken(
            ("public", "def test_more"),
            "needs @pytest.mark.exercise",
            public=TEST + "def test_more():\n    pass\n",
        )
    },
    "settings": {
        "key": broken(
            ("toml", "pionts"), "Did you mean points", toml="[exercises.NAME]\npionts = 1\n"
        )
    },
    "solution": {"syntax": broken(("model", "NAME"), "SyntaxError", model="def NAME(x)\n")},
    "mark": {
        "says": broken(
            ("mistakes", "@mistake"), "write it as @mistake", mistakes=mistake("x", says="")
        )
    },
    "method": {
        "Net": broken(
            ("stub", "class"),
            "Net.forwad is an exercise, so define it here.*Did you mean Net.forward",
            toml='[exercises."Net.forwad"]\npoints = 1\n',
            stub="class Net:\n    def forward(self, x):\n        pass\n",
            model="class Net:\n    def forwad(self, x):\n        return 2 * x\n",
            public=checking("assert_matches(student.Net().forwad(X), 2 * X)").replace(
                '"NAME"', '"Net.forwad"'
            ),
        )
    },
    "name": {
        "double": broken(
            ("alternatives", "@alternative"),
            "Did you mean double",
            alternatives=alternative("x").replace('"NAME"', '"duoble"'),
        )
    },
}


UNFINISHED = f"""\
hand_in = ["weights.pt", "extras/*.py"]
test_data = ["snapshots/*"]
{FILES["toml"][1]}{SOUND["toml"]}module = "net/layers.py"
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    files = {"assignments/unfinished/assignment.toml": UNFINISHED}
    for id, exercises in COURSE.items():
        files[f"assignments/{id}/README.md"] = "# T\n"
        for part, (path, header) in FILES.items():
            texts = ((SOUND | e[2])[part].replace("NAME", name) for name, e in exercises.items())
            files[path.format(id)] = header + "".join(texts)
    return write(tmp_path_factory.mktemp("broken"), files)


@pytest.fixture(scope="module")
def problems(course):
    """The lines that verify prints under each assignment."""
    run = grader("verify", cwd=course, env={"CUDA_VISIBLE_DEVICES": ""})
    assert (run.returncode, run.stderr) == (1, "")
    assert "Traceback" not in run.stdout
    found = re.findall(r"^FAILED (\w+): .*\n((?:  .*\n)+)", run.stdout, re.MULTILINE)
    return {id: [line.strip() for line in lines.splitlines()] for id, lines in found}


@pytest.mark.parametrize(("id", "name"), [(id, name) for id in COURSE for name in COURSE[id]])
def test_a_problem_has_its_file_its_line_and_its_fix(course, problems, id, name):
    (part, text), fix, _ = COURSE[id][name]
    path = FILES[part][0].format(id)
    lines = (course / path).read_text().split("\n")
    number = next(n for n, line in enumerate(lines, 1) if text.replace("NAME", name) in line)
    said = [line for line in problems[id] if line.startswith(f"{path}:{number}: ")]
    assert any(re.search(fix, line) for line in said), problems[id]


def test_nothing_sound_is_blamed(problems):
    assert {id: len(problems[id]) for id in COURSE} == {id: len(COURSE[id]) for id in COURSE}


def test_each_missing_file_is_named(problems):
    assert problems["unfinished"] == [
        "assignments/unfinished/README.md: missing. Write the handout.",
        "assignments/unfinished/m.py: missing. Write the stub.",
        "assignments/unfinished/net/layers.py: missing. Write the stub.",
        "assignments/unfinished/test_public.py: missing. Write the public suite.",
        "solutions/unfinished/m.py: missing. Write the model solution.",
        "solutions/unfinished/net/layers.py: missing. Write the model solution.",
        "assignments/unfinished/assignment.toml:1: hand_in lists 'weights.pt', and there is no "
        "such file. Put the model's copy in solutions/unfinished, or correct the name.",
        "assignments/unfinished/assignment.toml:2: test_data lists 'snapshots/*', and there is no "
        "such file. Put it in assignments/unfinished, or correct the name.",
    ]


def test_a_course_without_assignments_does_not_pass(tmp_path):
    (tmp_path / "assignments").mkdir()
    run = grader("verify", cwd=tmp_path)
    assert run.returncode == 2
    assert "grader new ID" in run.stderr

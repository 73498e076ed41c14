"""Notebooks: how they are built, which file counts, and `grader.check` in a real kernel."""

import re
import shutil

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from support import REPO, copy_course, grader

from grader.course import Course
from grader.engine.pool import Engine
from grader.errors import Refused
from grader.intake.code import load_submission
from grader.student.notebook import build_notebook, suits_a_notebook
from grader.student.work import notebook_file, work_file

IDS = [a.id for a in Course(REPO).assignments() if suits_a_notebook(a)]
HANDOUT = """\
# Signs

## About `negate`

```python
# not a heading
x = 1
```

## Exercise: `negate`

````text
```python
shown only
```
````

## `double(x)`

Twice.
"""


def built(assignment):
    return nbformat.reads(build_notebook(assignment), 4)


def printed(cell):
    return re.sub(r"\x1b\[[\d;]*m", "", "".join(out.get("text", "") for out in cell.outputs))


def execute(cells, folder):
    for number, cell in enumerate(cells):
        cell.id = f"n{number}"
    notebook = new_notebook(cells=cells)
    NotebookClient(notebook, resources={"metadata": {"path": folder}}, timeout=200).execute()
    return notebook.cells


@pytest.mark.parametrize(
    "save", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_stubs_stand_under_their_headings(make_course, save):
    notebook = built(
        Course(make_course({"assignments/1/README.md": save(HANDOUT)})).assignment("1")
    )
    nbformat.validate(notebook)
    assert [cell.source.split("\n")[0] for cell in notebook.cells if cell.cell_type == "code"] == [
        *("import torch", "# not a heading"),
        *("def negate(x):", 'grader.check("1", "negate")'),
        *("def double(x):", 'grader.check("1", "double")'),
        *("def square(x):", 'grader.check("1", "square")', 'grader.check("1")'),
    ]
    sources = [cell.source for cell in notebook.cells]
    assert "shown only" in sources[sources.index('grader.check("1", "negate")') - 2]


def test_methods_variables_and_questions_have_their_cells(make_course):
    files = {
        "assignments/1/assignment.toml": """
            title = "Signs"
            module = "signs.py"
            exercises."Net.__init__".points = 1
            exercises."Net.forward".points = 1
            exercises.rate.points = 1
            questions.why = { points = 2, prompt = "Why so?" }
        """,
        "assignments/1/signs.py": """
            rate = None
            class Net:
                def __init__(self): ...
                def forward(self, x): ...
        """,
    }
    sources = [cell.source for cell in built(Course(make_course(files)).assignment("1")).cells]
    assert sources[sources.index("rate = None") + 1] == 'grader.check("1", "rate")'
    both = sources.index('grader.check("1", "Net.__init__", "Net.forward")')
    assert sources[both - 1].startswith("class Net:")
    assert sources[-3].startswith("## Question `why` (2 points)\n\nWhy so?")


def test_several_modules_make_no_notebook(make_course):
    course = make_course({"assignments/1/more.py": "def cube(x): ..."})
    with (course / "assignments/1/assignment.toml").open("a") as settings:
        settings.write('exercises.cube = { points = 1, module = "more.py" }')
    run = grader("notebook", "1", cwd=course)
    assert run.returncode == 2
    assert "Write your answers in signs.py, more.py." in run.stderr


def test_a_notebook_is_never_overwritten(make_course):
    course = make_course()
    assert grader("notebook", "1", cwd=course).returncode == 0
    path = course / "assignments/1/signs.ipynb"
    path.write_text(work := path.read_text().replace("raise NotImplementedError", "return x"))
    assert "left as it is" in grader("notebook", "1", cwd=course).stdout
    assert path.read_text() == work


def test_the_file_with_work_in_it_counts(make_course):
    assignment = Course(make_course()).assignment("1")
    module, notebook, blank = assignment.stub, notebook_file(assignment), build_notebook(assignment)
    notebook.write_text(blank)
    assert work_file(assignment) == module
    notebook.write_text(blank.replace("raise NotImplementedError", "return x", 1))
    assert work_file(assignment) == notebook
    module.write_text("def square(x):\n    return x\n")
    with pytest.raises(Refused, match="hold answers"):
        work_file(assignment)
    module.unlink()
    assert work_file(assignment) == notebook


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """Each notebook of the course, as released and then solved, from top to bottom."""
    course = Course(copy_course(tmp_path_factory.mktemp("course"), *IDS))
    notebooks = {}
    for assignment in course.assignments():
        notebooks[assignment.id, "released"] = built(assignment).cells
        shutil.copy(assignment.solution, assignment.stub)
        notebooks[assignment.id, "solved"] = built(assignment).cells
    # One kernel saves half a minute. It forgets its names and its cells between notebooks.
    fresh = "%reset -f\n%reset -f in"
    cells = [cell for part in notebooks.values() for cell in (new_code_cell(fresh), *part)]
    done = iter(execute(cells, course.root / "assignments"))
    return {key: [next(done) for _ in range(len(part) + 1)] for key, part in notebooks.items()}


@pytest.mark.parametrize("id", IDS)
def test_the_courses_notebooks_run(ran, id):
    released, solved = printed(ran[id, "released"][-1]), printed(ran[id, "solved"][-1])
    assert "Score: 0/100" in released
    assert released.count("not attempted") == len(Course(REPO).assignment(id).exercises)
    assert "Score: 100/100" in solved
    assert "Warning" not in solved


@pytest.mark.parametrize("id", ["2.4", "2.5"])
def test_the_regression_notebooks_plot_the_learners_fit(ran, id):
    def plots(cells):
        return sum("image/png" in o.get("data", ()) for c in cells for o in c.get("outputs", ()))

    assert plots(ran[id, "solved"]) > plots(ran[id, "released"])


def test_a_notebook_and_a_module_get_the_same_score(tmp_path):
    assignment = Course(copy_course(tmp_path, "2.4")).assignment("2.4")
    flawed = "\n\ndef descend(f, w, lr, steps):\n    return w.clone()\n"
    assignment.stub.write_text(assignment.solution.read_text("utf-8") + flawed, "utf-8")
    notebook_file(assignment).write_text(build_notebook(assignment), "utf-8")
    with Engine() as engine:
        module, notebook = (
            [
                (e.score, e.status)
                for e in engine.judge(assignment, load_submission(assignment, file)).exercises
            ]
            for file in (assignment.stub, notebook_file(assignment))
        )
    assert notebook == module
    assert {status for _, status in module} == {"passed", "failed"}


@pytest.fixture(scope="module")
def session(make_course):
    """What each of these cells printed, in a kernel that is used as people use one."""
    sources = {
        "import": "import grader",
        "wrong": "def double(x):\n    return 2 * x[5]",
        "failed": 'grader.check("1", "double")',
        "hint": 'for _ in range(3): grader.hint("1", "double")',
        "device": 'grader.check("1", device="gpu")',
        "typo": "def double(x)\n    return 2 * x",
        "stray": "print('a' +",
        "helper": "%%writefile tools.py\nTWO = 2",
        "right": "%%time\nfrom tools import TWO\ndef double(x):\n    return TWO * x",
        "passed": 'grader.check("1", "double")',
        "unknown": 'grader.check("1", "doubel")',
        "hang": "def negate(x):\n    while True: pass",
        "interrupt": "import os, signal, threading\n"
        "threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()\n"
        "try:\n    grader.check('1', 'negate')\nexcept KeyboardInterrupt:\n    print('stopped')",
        "after": 'grader.check("1", "double")',
    }
    cells = [new_code_cell(s, metadata={"tags": ["raises-exception"]}) for s in sources.values()]
    return dict(zip(sources, map(printed, execute(cells, make_course() / "assignments/1"))))


def test_inline_names_the_cell_by_its_count(session):
    assert "IndexError" in session["failed"]
    assert "In [2], line 2  return 2 * x[5]" in session["failed"]


def test_inline_gives_the_suspect_and_the_hints(session):
    assert "likely mistake:\n    In [2], line 2" in session["failed"]
    assert 'Hint: grader.hint("1", "double")' in session["failed"]
    assert session["hint"].count("return 2 * x\n") == 1
    assert session["device"].startswith("grader: There is no device 'gpu'.")


def test_inline_forgives_what_was_mended(session):
    assert session["passed"].startswith("✓ double  10/10\n\nProvisional score: 10/10")


def test_inline_refuses_without_a_traceback(session):
    assert session["unknown"].startswith("grader: 1 has no exercise 'doubel'. Did you mean double?")


def test_inline_recovers_from_an_interrupt(session):
    assert session["interrupt"] == "stopped\n"
    assert session["after"] == session["passed"]

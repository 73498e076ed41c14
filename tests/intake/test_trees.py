"""A submission is the tree that was handed in, however it was packed and wherever it lies."""

import json
import subprocess
import sys
import zipfile

import pytest
from staff.classroom import RIGHT, SQUARES, STUB, make_course, notebook, zipped
from support import write

from grader.course import Course, written
from grader.errors import Refused
from grader.intake import files
from grader.intake.archive import listing
from grader.intake.choose import Ambiguous, choose
from grader.intake.code import load_submission, running_notebook
from grader.lms.entry import Entry
from grader.student.submit import submit
from grader.student.work import work_file
from grader.submission import Cell

SETTINGS = """
title = "A network"
module = "network/layers.py"
hand_in = ["weights.pt", "network/extra/*.py"]
data = ["table.csv", "images"]
test_data = ["snapshots/*"]

[exercises.relu]
points = 1

[exercises.loss]
module = "network/losses.py"
points = 1

[questions.why]
points = 1
prompt = "Why?"
"""
GIVEN = {
    "network/__init__.py": "",
    "network/layers.py": "def relu(x):\n    raise NotImplementedError\n",
    "network/losses.py": "def loss(x):\n    raise NotImplementedError\n",
    "network/solver.py": "from .layers import relu\n",
    "table.csv": "1,2\n",
    "images/a.png": "the staff's",
}
REST = {
    "assignment.toml": SETTINGS,
    "README.md": "# Handout\n",
    "Makefile": "include ../../Makefile\n",
    "test_public.py": "def test_relu(): ...\n",
    "snapshots/a.json": "[]",
}
WORK = {
    "network/layers.py": b"from .maths import top\n\ndef relu(x):\n    return top(x, 0)\n",
    "network/losses.py": b"def loss(x):\n    return x * x\n",
    "network/maths.py": b"top = max\n",
    "weights.pt": zipped({"archive/data.pkl": "a checkpoint is a zip", "relu.py": "def relu(): 1"}),
    "answers.md": b"## why\n\nBecause.\n",
}
FLAT = {name.rpartition("/")[2]: data for name, data in WORK.items()}


def under(folder, tree):
    return {f"{folder}/{name}": data for name, data in tree.items()}


def staff_course(root):
    write(root, under("assignments/1", GIVEN | REST) | under("solutions/1", WORK))
    return Course(root).assignment("1")


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return staff_course(tmp_path_factory.mktemp("staff"))


@pytest.fixture
def copy(tmp_path):
    """A student's copy of that course."""
    released = GIVEN | REST | {"answers.md": "## why", "figure.png": "of the handout"}
    write(tmp_path, under("assignments/1", released) | under(".grader/stubs/1", released))
    return Course(tmp_path).assignment("1")


@pytest.fixture
def warmup(tmp_path):
    return make_course(tmp_path / "course")


def read(assignment, sent, wanted=""):
    entries = [Entry.of(n, d if isinstance(d, bytes) else d.encode()) for n, d in sent.items()]
    _, submission, notes = choose(files.read_files(entries, assignment), assignment, wanted)
    return submission, " ".join(note.text for note in notes if note.warning)


def cells(*texts):
    """Returns a notebook, in which a cell that starts with a heading is Markdown."""
    saved = [{"cell_type": "markdown" if t[:3] == "## " else "code", "source": t} for t in texts]
    return json.dumps({"cells": saved, "nbformat": 4})


CODE_ONLY = {name: data for name, data in WORK.items() if name.endswith(".py")}
PACKINGS = {
    "as it lies": WORK,
    "wrapped": under("my work/final", WORK),
    "zipped": {"a.zip": zipped(under("hw", WORK))},
    "with all that was given": under("1", GIVEN | REST | WORK),
    "in the whole course": under("c/assignments/1", GIVEN | REST | WORK) | {"c/x.py": "relu = 1"},
    "flattened": FLAT,
    "renamed by a browser": {name.replace("s.p", "s (1).p"): d for name, d in FLAT.items()},
    "code in a zip of its own": {"code.zip": zipped(CODE_ONLY)}
    | {name: WORK[name] for name in ("weights.pt", "answers.md")},
}


@pytest.mark.parametrize("sent", PACKINGS.values(), ids=PACKINGS)
def test_every_packing_gives_the_same_tree(network, sent):
    submission, warnings = read(network, sent)
    assert submission.main.startswith("network/layers")
    found = {name.replace(" (1)", ""): data for name, data in submission.files.items()}
    assert (found, warnings) == (WORK, "")


def test_keeps_own_data_and_edited_helpers_but_no_tests_or_handouts(network):
    own = {
        "images/mine.txt": "{}",
        "network/solver.py": "edited = 1\n",
        "network/extra/a.py": "a=1",
    }
    noise = {"README.md": "Mine", "report.pdf": "%PDF", "tests/test_mine.py": "", "conftest.py": ""}
    submission, _ = read(network, REST | WORK | own | noise)
    assert submission.files.keys() == WORK.keys() | own.keys()


def test_a_file_with_a_folder_s_name_is_left_out(network):
    assert read(network, WORK | {"network": "a file"})[0].files == WORK


def test_an_own_module_does_not_replace_its_untouched_namesake(network):
    own = {"mine/losses.py": b"scale = 2", "answer_key.txt": b"1 2"}
    submission, _ = read(network, GIVEN | own | {"network/layers.py": WORK["network/layers.py"]})
    assert submission.files.keys() == {"network/layers.py", *own}


def test_a_helper_at_the_top_stays_where_any_file_imports_it(network):
    code = "import more\nfrom network.solver import a\nfrom plots.colors import b\nrelu = 1"
    sent = {"layers.py": code, "more.py": "import colors", "colors.py": "", "solver.py": "a = 1"}
    assert read(network, sent)[0].files.keys() == {"network/layers.py", *sent} - {"layers.py"}


def test_a_notebook_that_the_staff_gave_out_may_hold_the_answers(warmup):
    write(warmup.folder, {"lab.ipynb": cells(STUB)})
    assert read(warmup, {"lab.ipynb": cells(RIGHT), "a.json": "{}"})[0].main == "lab.ipynb"


def test_a_pasted_image_stays_with_its_answer(warmup):
    sent = json.loads(cells(RIGHT, "## See ![it](attachment:my%20photo.png)"))
    sent["cells"][1]["attachments"] = {"my photo.png": {"image/png": ["AAAA\n", "BBBB"]}}
    [[_, answer]] = read(warmup, {"a.ipynb": json.dumps(sent)})[0].notebooks.values()
    assert answer.text == "## See ![it](data:image/png;base64,AAAABBBB)"


def test_other_modules_are_graded_when_the_first_is_missing(network):
    submission, warnings = read(network, {"hw/losses.py": WORK["network/losses.py"]})
    assert submission.files["network/losses.py"] == WORK["network/losses.py"]
    assert warnings == "network/layers.py was not handed in."


def test_versions_that_differ_only_in_another_module_compete(network):
    other = WORK | {"network/losses.py": b"def loss(x):\n    return 0\n"}
    with pytest.raises(Ambiguous, match="Choose one") as raised:
        read(network, under("a", WORK) | under("b", other))
    assert "adjustments" not in raised.value.cause
    submission, _ = read(network, under("a", WORK) | under("b", other), "b/network/layers.py")
    assert submission.files == other
    _, warnings = read(network, FLAT | {"losses (1).py": other["network/losses.py"]})
    assert "losses (1).py" in warnings


def test_limits_name_their_cause(network, monkeypatch):
    monkeypatch.setattr(files, "MAX_DATA_FILE_BYTES", 10)
    code = WORK | {"network/maths.py": b"top = open('big.csv')"}
    submission, warnings = read(network, code | {"big.csv": "1" * 11, "other.csv": "1" * 11})
    assert submission.files == code
    assert "big.csv, which is left out" in warnings
    assert "other.csv" not in warnings
    monkeypatch.setattr(files, "MAX_HAND_IN_BYTES", 10)
    with pytest.raises(Refused, match=r"weights\.pt is .* past the limit"):
        read(network, WORK)


def test_a_notebook_keeps_its_markdown_and_the_files_that_it_writes(warmup):
    texts = ("## Notes", "%%writefile more.py\nk = 2", "%%writefile -a more.py\nj = 3", RIGHT)
    submission, _ = read(warmup, {"hw.ipynb": cells(*texts), "more.py": "stale = 1"})
    assert submission.files == {"more.py": b"k = 2\nj = 3\n"}
    [first, *_, last] = submission.notebooks["hw.ipynb"]
    assert (first, last) == (Cell("## Notes", 1, markdown=True), Cell(RIGHT, 4))


def test_an_answer_that_nbgrader_marks_by_hand_is_found(network):
    marked = {"nbgrader": {"grade": True, "solution": True, "grade_id": "why"}}
    sent = json.loads(cells("def relu(x):\n    return x", "## Next"))
    sent["cells"].insert(1, {"cell_type": "markdown", "metadata": marked, "source": "Because."})
    submission, _ = read(network, {"ps1.ipynb": json.dumps(sent)})
    assert written.answers(network, submission) == {"why": "Because."}


@pytest.mark.parametrize("beside", [{}, {"warmup.py": STUB}, {"warmup.py": RIGHT}])
def test_a_notebook_may_write_the_module_itself(warmup, beside):
    sent = cells(f"%%writefile warmup.py\n{RIGHT}", "from warmup import double")
    submission, warnings = read(warmup, {"warmup.ipynb": sent} | beside)
    assert (submission.files[submission.main], warnings) == (RIGHT.encode(), "")


def test_written_answers_in_a_notebook_go_with_the_module(network):
    twin = cells("## why\n\nBecause.", GIVEN["network/layers.py"])
    submission, _ = read(network, CODE_ONLY | {"network/layers.ipynb": twin})
    assert (submission.main, [*submission.notebooks]) == (
        "network/layers.py",
        ["network/layers.ipynb"],
    )


def test_an_exported_script_does_not_compete_with_its_notebook(warmup):
    script = f"#!/usr/bin/env python\n\n# In[1]:\n\n{RIGHT}\n# In[2]:\n\nprint(double(1))\n"
    sent = {"warmup.ipynb": cells(RIGHT, "print(double(1))"), "warmup.py": script}
    submission, warnings = read(warmup, sent)
    assert (submission.code_files, warnings) == (["warmup.ipynb"], "")
    with pytest.raises(Ambiguous):  # the script was edited afterwards
        read(warmup, sent | {"warmup.py": script.replace("2 * x", "x + x")})
    write(warmup.folder, sent)
    assert work_file(warmup).name == "warmup.ipynb"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_notebooks_of_any_age_and_encoding(warmup, encoding):
    old = {"nbformat": 3, "worksheets": [{"cells": [{"cell_type": "code", "input": [RIGHT]}]}]}
    for text in json.dumps(old), notebook(RIGHT).replace('"outputs": []', '"outputs": [NaN]'):
        submission, _ = read(warmup, {"X.IPYNB": text.encode(encoding)})
        assert submission.source("X.ipynb").cells == (Cell(RIGHT, 1),)


def test_grade_reads_from_the_zip_what_check_saw(copy, network):
    twin = cells("## why", GIVEN["network/layers.py"])
    scratch = {"old.py": "def relu(x):\n    return x\n", "network/layers.ipynb": twin}
    write(
        copy.folder, WORK | scratch | {"settings.json": "{}", "env/pyvenv.cfg": "", "env/a.py": ""}
    )
    seen = load_submission(copy, work_file(copy))
    assert seen.files == WORK | {"settings.json": b"{}"}
    done = submit(copy, None)
    assert (done.answered, done.unanswered) == (["relu", "loss", "why"], [])
    assert zipfile.ZipFile(done.archive).namelist() == done.files
    with listing(done.archive) as entries:
        _, graded, _ = choose(files.read_files(entries, network), network)
    assert (graded.main, graded.files, graded.notebooks) == (seen.main, seen.files, {})


def test_submit_says_what_is_missing(copy):
    with pytest.raises(Refused, match="holds no answers yet"):
        submit(copy, None)
    write(copy.folder, {"network/losses.py": WORK["network/losses.py"]})
    done = submit(copy, None)
    assert done.unanswered == ["relu", "why"]
    assert "asks for weights.pt" in done.notes[0].text


USES = """
import importlib, json, sys
from pathlib import Path
from tools.deep import thing
sys.path.insert(0, str(Path(__file__).parent / "lib"))
extra = importlib.import_module("by_name")
settings = json.load(open("settings.json"))
rows = [open(f"part{n}.csv") for n in (1, 2)]
# import ada
text = "import bo"
"""
USED = {
    "tools/__init__.py": "",
    "tools/deep.py": "import second",
    "tools/table.txt": "1",
    "second.py": "import warmup",
    "lib/third.py": "",
    "by_name.py": "",
    "settings.json": "{}",
    "part1.csv": "1",
    "part2.csv": "2",
}


def test_among_other_files_it_takes_only_what_the_code_names(warmup, tmp_path):
    others = {f"{name}.py": SQUARES for name in ("ada", "bo", *range(600))}
    others |= {
        "bo_answers.md": "## why",
        "taxes.csv": "private",
        "Documents/diary.txt": "private",
        "x.ipynb": "{",
    }
    home = write(tmp_path / "home", USED | others | {"cy.py": USES + RIGHT})
    (home / "lib/loop").symlink_to(home)
    assert load_submission(warmup, home / "cy.py").files.keys() == {"cy.py", *USED}
    assert load_submission(warmup, home / "ada.py").files.keys() == {"ada.py"}
    running = running_notebook(warmup, (Cell("import by_name", 1), Cell(RIGHT, 2)), home)
    assert running.code_files == ["warmup.ipynb", "by_name.py"]


def test_a_package_is_rooted_wherever_it_lies(network, tmp_path):
    for folder, tree, name in ("a", WORK, "network/layers.py"), ("b", FLAT, "layers.py"):
        home = write(tmp_path / folder, tree | {"unrelated.py": "", "notes.txt": ""})
        submission = load_submission(network, home / name)
        assert (submission.main, submission.files) == ("network/layers.py", WORK)


def test_reading_a_plain_notebook_imports_nothing_heavy(warmup):
    write(warmup.folder, {"warmup.ipynb": notebook(RIGHT)})
    script = """if True:
        import sys
        from grader.course import Course, written
        from grader.student.submit import submit
        print(submit(Course.find().assignment("1"), None).files)
        print({"IPython", "nbformat", "jsonschema", "torch", "yaml"} & set(sys.modules))
    """
    said = subprocess.check_output([sys.executable, "-c", script], cwd=warmup.root, text=True)
    assert said.split() == ["['warmup.ipynb']", "set()"]

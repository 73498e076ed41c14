"""The student's copy: what is in it, what never is, and what a later release does to it."""

import io
import json
import shutil
import zipfile
from unittest import mock
from xml.etree import ElementTree

import pytest
from lab import FILES, body
from publishing import OFFLINE, commit, contents, git, lend_libraries, publish, run
from support import REPO, copy_course, grader, write

from grader.course import Course
from grader.errors import Refused
from grader.intake.archive import listing
from grader.intake.choose import choose
from grader.intake.files import read_files
from grader.publish import release

WORK = "assignments/2.3/gradients.py"
MODEL = (REPO / "solutions/2.3/gradients.py").read_text()
NEVER_CLEARS = """
def jacobian(f, x):
    x, rows = tracked(x), []
    for y in f(x):
        y.backward(retain_graph=True)
        rows.append(x.grad.clone())
    return torch.stack(rows)
"""
# The model's jacobian, with other names and another layout.
DISGUISED = """\
def slopes(g, v):
    v = tracked(v)
    each = [
        torch.autograd.grad(y, v, retain_graph = True)[0]
        for y in g(v)
    ]
    return torch.stack(each)
"""


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    """Runs make in a clone of a release of 2.3, whose course is gone, with `work` as the answer."""
    root = tmp_path_factory.mktemp("release")
    publish(copy_course(root / "course", "2.3"), root / "copy")
    shutil.rmtree(root / "course")
    commit(root / "copy")
    git(root, "clone", "copy", "my work")
    clone = root / "my work"
    lend_libraries(clone / ".venv")
    stub = (clone / WORK).read_text()

    def make(target, work=stub):
        (clone / WORK).write_text(work)
        return run("make", target, "ASSIGN=2.3", cwd=clone, env=OFFLINE)

    make.clone = clone
    return make


@pytest.fixture
def course(tmp_path):
    second = {name.replace("/lab/", "/next/"): text for name, text in FILES.items()}
    return write(tmp_path / "course", FILES | second)


def zipped(name, data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


def lines(files):
    return {line.strip() for data in files for line in data.splitlines()}


def test_the_stub_scores_nothing_with_the_grader_that_came_with_it(make):
    done = make("check")
    assert "Provisional score: 0/100" in done.stdout, done.stderr
    assert (done.returncode, "***" in done.stderr) == (1, False)
    where = "import grader; print(grader.__file__)"
    found = run(make.clone / ".venv/bin/python", "-c", where, cwd=make.clone)
    assert found.stdout.startswith(str(make.clone / ".venv"))
    assert git(make.clone, "status", "--porcelain") == ""


def test_the_model_solution_passes_as_a_push_checks_it(make, tmp_path):
    assert make("setup", MODEL).returncode == 0
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    done = run(".venv/bin/grader", "ci", "--junit", "junit", cwd=make.clone, env=env)
    assert (done.returncode, "::error" in done.stdout) == (0, False)
    assert (tmp_path / "summary").read_text("utf-8").startswith("## 2.3 Autograd: 100/100")
    report = ElementTree.parse(make.clone / "junit/2.3.xml")
    assert report.findall(".//testcase")
    assert not report.findall(".//failure")
    assert git(make.clone, "status", "--porcelain") == f"M {WORK}"


def test_a_known_mistake_gets_its_diagnosis(make):
    done = make("check", MODEL + NEVER_CLEARS)
    assert "running sum" in " ".join(done.stdout.split())
    assert "Again: make check ASSIGN=2.3 EXERCISE=jacobian" in done.stdout


def test_submit_packs_what_grade_reads(make):
    assert "holds no answers yet" in make("submit").stderr
    assert not (make.clone / "hand-in").exists()
    write(make.clone, {"assignments/2.3/mine.py": "ONE = 1", "assignments/2.3/unused.py": ""})
    work = "from mine import ONE\ndef evaluate(f, x):\n    return f(x) * ONE\n"
    done = make("submit", work)
    assert "1 of 8 answered" in done.stdout
    assert "Not attempted: affine_grads, vjp," in done.stdout
    assignment = Course(REPO).assignment("2.3")
    with listing(make.clone / done.stdout.split()[-1], skip=()) as entries:
        assert [entry.name for entry in entries] == ["gradients.py", "mine.py", "unused.py"]
        _, submission, _ = choose(read_files(entries, assignment), assignment)
    assert (submission.files["gradients.py"], submission.files["mine.py"]) == (
        work.encode(),
        b"ONE = 1",
    )


def test_nothing_of_the_solutions_is_in_a_release_of_the_whole_course(tmp_path):
    released = contents(publish(REPO, tmp_path))
    assert not [name for name, data in released.items() if zipfile.is_zipfile(io.BytesIO(data))]
    staff = lines(path.read_bytes() for path in REPO.glob("solutions/*/*.py"))
    public = [*REPO.glob("assignments/**/*.py"), *REPO.glob("assignments/*/*.md")]
    public += [*REPO.glob("grader/**/*.py"), *REPO.glob("docs/*.md")]
    secret = staff - lines(path.read_bytes() for path in public)
    assert len(secret) > 1000
    notebooks = [json.loads(data) for name, data in released.items() if name.endswith(".ipynb")]
    assert notebooks
    cells = ["".join(cell["source"]).encode() for book in notebooks for cell in book["cells"]]
    assert secret & lines([*released.values(), *cells]) == set()


def test_only_listed_files_go_out(course, tmp_path):
    extras = {"README.md": "# Lab\n![](plot.svg) [](lab.ipynb) [](../../solutions/lab/lab.py)"}
    extras |= {"plot.svg": "<svg/>", "draft.py": "", "lab.ipynb": "my answers"}
    write(course / "assignments/lab", extras)
    with mock.patch.object(release, "require_sound"):
        done = release.release(Course(course), ["lab"], tmp_path / "copy")
    released = contents(tmp_path / "copy")
    names = "Makefile README.md assignment.toml lab.ipynb lab.py plot.svg table.txt test_public.py"
    assert {name for name in released if not name.startswith(".grader/")} == {
        *(f"assignments/lab/{name}" for name in names.split()),
        *("README.md", "Makefile", ".gitignore", ".python-version", ".github/workflows/check.yml"),
    }
    assert b"my answers" not in released["assignments/lab/lab.ipynb"]
    assert done.left_out == ("assignments/lab/draft.py",)
    assert released[".python-version"] == (REPO / ".python-version").read_bytes()
    assert not [name for name in released if "templates/example" in name]
    assert ".grader/grader/reports/templates/page.css" in released


PACKAGE = {
    "assignments/net/assignment.toml": """
        title = "Net"  # stays
        module = "net/layers.py"
        hand_in = ["weights.pt"]
        test_data = ["snapshots/*"]

        [canvas]
        assignment = 7731

        [exercises."Scale.forward"]
        points = 1

        [exercises.rate]
        module = "net/fit.py"
        points = 1

        # Full marks for SECRET.

        [questions.why]
        points = 5
        prompt = "Why?"
        # Most will say SECRET.

        [[questions.why.rubric]]
        points = 3
        text = "Says SECRET"
        """,
    "assignments/net/README.md": "# Net\n",
    "assignments/net/net/__init__.py": "",
    "assignments/net/net/util.py": "ONE = 1\n",
    "assignments/net/net/layers.py": "class Scale:\n    def forward(self, x):\n        pass\n",
    "assignments/net/net/fit.py": "rate = None\n",
    "assignments/net/conftest.py": "",
    "assignments/net/.pytest.ini": "",
    "assignments/net/tests/cases.json": "[]",
    "assignments/net/test_hidden.py": "SECRET",
    "assignments/net/old/test_hidden_v1.py": "SECRET",
    "assignments/net/weights.pt": b"\0SECRET, as a TA trained it",
    "assignments/net/snapshots/public.npy": "1",
    "solutions/net/snapshots/hidden.npy": "SECRET",
    "solutions/net/weights.pt": "SECRET",
    "solutions/net/net/fit.py": "rate = 0.125\n",
    "solutions/net/net/layers.py": """
        class Scale:
            def forward(self, x):
                return (x - x.mean(0)) / x.std(0) * self.gain
        """,
    "course.toml": 'roster = "SECRET.csv"\n',
}


def test_a_package_goes_out_with_its_tests_and_without_what_is_the_staffs(tmp_path):
    released = contents(publish(write(tmp_path / "course", PACKAGE), tmp_path / "copy"))
    assert not [name for name, data in released.items() if b"SECRET" in data]
    assert {name for name in PACKAGE if name not in released and name.startswith("a")} == {
        f"assignments/net/{name}"
        for name in ("test_hidden.py", "old/test_hidden_v1.py", "weights.pt")
    }
    assert b"# stays" in released["assignments/net/assignment.toml"]
    assignment = Course(tmp_path / "copy").assignment("net")
    assert (assignment.max_score, assignment.canvas.assignment) == (7, None)
    assert b"`why` (5 points)" in released["assignments/net/answers.md"]
    for name in ("net/util.py", "net/layers.py", "net/fit.py", "answers.md"):
        assert released[f".grader/stubs/net/{name}"] == released[f"assignments/net/{name}"]


@pytest.mark.parametrize(
    ("name", "leak", "says"),
    [
        ("net/util.py", "y = (v - v.mean(0)) / v.std(0) * layer.gain", "holds Scale.forward"),
        ("README.md", "Try `rate = 0.125`.", "holds rate, from solutions/net/net/fit.py"),
        ("weights.pt", "SECRET", "is the model's own solutions/net/weights.pt"),
        ("snapshots/start.pt", "SECRET", "is the model's own solutions/net/weights.pt"),
    ],
)
def test_a_method_a_variable_or_a_checkpoint_is_a_leak_too(tmp_path, name, leak, says):
    course = write(tmp_path / "course", PACKAGE | {f"assignments/net/{name}": leak})
    with pytest.raises(Refused, match=rf"{name}\S* {says}"):
        publish(course, tmp_path / "copy")


def test_a_copy_from_before_there_were_pristine_stubs_gets_them_and_keeps_work(course, tmp_path):
    copy = publish(course, tmp_path / "copy")
    ledger = copy / ".grader/released.json"
    hashes = json.loads(ledger.read_text())
    ledger.write_text(json.dumps({k: v for k, v in hashes.items() if "/stubs/" not in k}))
    shutil.rmtree(copy / ".grader/stubs")
    write(copy, {"assignments/lab/lab.py": "mine"})
    publish(course, copy, "next")
    assert (copy / "assignments/lab/lab.py").read_text() == "mine"
    pristine = (copy / ".grader/stubs/lab/lab.py").read_text()
    assert pristine == (course / "assignments/lab/lab.py").read_text()


@pytest.mark.parametrize(
    ("name", "leak"),
    [
        ("gradients.py", "".join(f"# {line}\n" for line in DISGUISED.splitlines())),
        ("test_public.py", DISGUISED),
        ("README.md", f"```python\n{DISGUISED}```"),
        ("../fits.py", DISGUISED),
        ("linked.ipynb", json.dumps({"source": DISGUISED.splitlines(True)}, indent=1)),
        ("linked.zip", zipped("inner.zip", zipped("notes.txt", DISGUISED))),
    ],
    ids=["stub", "suite", "handout", "shared", "notebook", "zip"],
)
def test_an_answer_in_a_public_file_is_refused(tmp_path, name, leak):
    folder = copy_course(tmp_path / "course", "2.3") / "assignments/2.3"
    for file, text in (("README.md", "[](linked.ipynb) [](linked.zip)"), (name, leak)):
        with (folder / file).open("ab") as end:
            end.write(text if isinstance(text, bytes) else f"\n{text}".encode())
    where = rf"{name.removeprefix('../')}\S*:\d+: holds jacobian, from solutions/2.3/gradients.py"
    with pytest.raises(Refused, match=where):
        publish(tmp_path / "course", tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_an_answer_to_an_unreleased_assignment_is_refused_until_it_is_excused(course, tmp_path):
    copy_course(course, "2.3")
    write(course, {"assignments/lab/README.md": DISGUISED})
    with pytest.raises(Refused, match="holds jacobian"):
        publish(course, tmp_path / "copy", "lab")
    write(course, {"assignments/lab/README.md": DISGUISED.replace("[0]", "[0]  # not a leak")})
    assert (publish(course, tmp_path / "copy", "lab") / "assignments/lab/README.md").is_file()


def test_a_link_into_the_solutions_is_refused(course, tmp_path):
    (course / "assignments/lab/table.txt").unlink()
    (course / "assignments/lab/table.txt").symlink_to(course / "solutions/lab/test_hidden.py")
    with pytest.raises(Refused, match=r"table\.txt: is a link into solutions/"):
        publish(course, tmp_path / "copy")


def test_nothing_is_written_unless_verify_passes(course, tmp_path):
    (course / "solutions/lab/lab.py").unlink()
    done = grader("release", tmp_path / "copy", "lab", cwd=course)
    assert done.returncode == 2
    assert "FAILED lab" in done.stdout
    assert not (tmp_path / "copy").exists()


def test_a_destination_that_holds_or_held_solutions_is_refused(course, tmp_path):
    for folder in (course, tmp_path, course / "solutions/copy"):
        with pytest.raises(Refused, match="overlaps the course"):
            publish(course, folder)
    clone = shutil.copytree(course, tmp_path / "clone")
    commit(clone)
    with pytest.raises(Refused, match="holds solutions/, which"):
        publish(course, clone)
    shutil.rmtree(clone / "solutions")
    commit(clone)
    with pytest.raises(Refused, match="git history"):
        publish(course, clone)


def test_a_later_release_adds_and_updates_but_keeps_work(course, tmp_path):
    write(course / "assignments/next", {"README.md": "[](old.txt)", "old.txt": "old"})
    copy = publish(course, tmp_path / "copy", "next")
    assert "make check ASSIGN=next" in (copy / "README.md").read_text()
    work = {"assignments/next/lab.py": body("return x"), "assignments/lab/lab.ipynb": "mine"}
    write(copy, work)
    write(course / "assignments/next", {"README.md": "Corrected."})
    with (course / "assignments/next/lab.py").open("a") as stub:
        stub.write("# Corrected.\n")
    with mock.patch.object(release, "require_sound"):
        done = release.release(Course(course), (), copy)
    now = contents(copy)
    assert {name: now[name].decode() for name in work} == work
    assert now["assignments/next/README.md"] == b"Corrected."
    assert "assignments/next/old.txt" not in now
    assert "assignments/lab/test_public.py" in now
    assert "assignments/next/lab.py" in done.changes.kept
    publish(course, copy, "lab")
    assert contents(copy) == now


def test_without_its_ledger_a_release_overwrites_nothing(course, tmp_path):
    copy = publish(course, tmp_path / "copy")
    write(copy, {"assignments/lab/lab.py": "mine", ".grader/released.json": "<<<<<<<"})
    with pytest.raises(Refused, match="is damaged"):
        publish(course, copy)
    (copy / ".grader/released.json").unlink()
    assert (publish(course, copy) / "assignments/lab/lab.py").read_text() == "mine"

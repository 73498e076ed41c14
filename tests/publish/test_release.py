"""The student's copy: what is in it, what never is, and what a later release does to it."""

import io
import json
import shutil
import zipfile
from xml.etree import ElementTree

import pytest
from lab import FILES, body
from publishing import OFFLINE, commit, contents, git, lend_libraries, publish, run
from support import REPO, copy_course, grader, write

from grader.course import Course
from grader.errors import Refused
from grader.intake.archive import listing
from grader.intake.choose import choose, read_files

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
    assert done.returncode != 0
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
    assignment = Course(make.clone).assignment("2.3")
    with listing(make.clone / done.stdout.split()[-1], skip=()) as entries:
        assert [entry.name for entry in entries] == ["gradients.py", "mine.py"]
        _, submission, _ = choose(read_files(entries, assignment), assignment)
    assert [source.cells[0].text for source in submission.sources] == [work, "ONE = 1"]


def test_nothing_of_the_solutions_is_in_a_release_of_the_whole_course(tmp_path):
    released = contents(publish(REPO, tmp_path))
    assert not [name for name, data in released.items() if zipfile.is_zipfile(io.BytesIO(data))]
    staff = lines(path.read_bytes() for path in REPO.glob("solutions/*/*.py"))
    public = [*REPO.glob("assignments/**/*.py"), *REPO.glob("assignments/*/*.md")]
    public += [*REPO.glob("grader/**/*.py"), *REPO.glob("docs/*.md")]
    secret = staff - lines(path.read_bytes() for path in public)
    assert len(secret) > 1000
    notebooks = [json.loads(data) for name, data in released.items() if name.endswith(".ipynb")]
    assert len(notebooks) == len(Course(REPO).ids())
    cells = ["".join(cell["source"]).encode() for book in notebooks for cell in book["cells"]]
    assert secret & lines([*released.values(), *cells]) == set()


def test_only_listed_files_go_out(course, tmp_path, capsys):
    extras = {"README.md": "# Lab\n![](plot.svg) [](lab.ipynb) [](../../solutions/lab/lab.py)"}
    extras |= {"plot.svg": "<svg/>", "draft.py": "", "lab.ipynb": "my answers"}
    write(course / "assignments/lab", extras)
    released = contents(publish(course, tmp_path / "copy", "lab"))
    names = "README.md assignment.toml lab.ipynb lab.py plot.svg table.txt test_public.py"
    assert {name for name in released if not name.startswith(".grader/")} == {
        *(f"assignments/lab/{name}" for name in names.split()),
        *("README.md", "Makefile", ".gitignore", ".github/workflows/check.yml"),
    }
    assert b"my answers" not in released["assignments/lab/lab.ipynb"]
    assert "Left out assignments/lab/draft.py" in capsys.readouterr().out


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


def test_a_later_release_adds_and_updates_but_keeps_work(course, tmp_path, capsys):
    write(course / "assignments/next", {"README.md": "[](old.txt)", "old.txt": "old"})
    copy = publish(course, tmp_path / "copy", "next")
    assert "make check ASSIGN=next" in (copy / "README.md").read_text()
    work = {"assignments/next/lab.py": body("return x"), "assignments/lab/lab.ipynb": "mine"}
    write(copy, work)
    write(course / "assignments/next", {"README.md": "Corrected."})
    with (course / "assignments/next/lab.py").open("a") as stub:
        stub.write("# Corrected.\n")
    publish(course, copy)
    now = contents(copy)
    assert {name: now[name].decode() for name in work} == work
    assert now["assignments/next/README.md"] == b"Corrected."
    assert "assignments/next/old.txt" not in now
    assert "assignments/lab/test_public.py" in now
    assert f"Kept {copy}/assignments/next/lab.py" in capsys.readouterr().out
    publish(course, copy, "lab")
    assert contents(copy) == now


def test_without_its_ledger_a_release_overwrites_nothing(course, tmp_path):
    copy = publish(course, tmp_path / "copy")
    write(copy, {"assignments/lab/lab.py": "mine", ".grader/released.json": "<<<<<<<"})
    with pytest.raises(Refused, match="is damaged"):
        publish(course, copy)
    (copy / ".grader/released.json").unlink()
    assert (publish(course, copy) / "assignments/lab/lab.py").read_text() == "mine"

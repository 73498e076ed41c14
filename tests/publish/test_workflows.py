"""The workflows, and their commands run against real git repos as Actions would run them."""

import base64
import csv
import os
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import yaml
from lab import FILES, body
from publishing import commit, contents, git, publish, run, set_up_already
from support import REPO, grader, write

from grader.publish.toolkit import TEMPLATES, equip

OWN, STAFF = REPO / ".github/workflows/ci.yml", REPO / ".github/workflows/grade.yml"
STUDENT = TEMPLATES / "release/dot_github/workflows/check.yml"
VERIFY = TEMPLATES / "course/dot_github/workflows/verify.yml"
WORK = "assignments/lab/lab.py"
RIGHT = body("return x[index]")
TOKEN = "decoy-token"


def run_job(workflow, name, repo, home, context=None):
    """A runner: real `run` steps, and stand-ins for the actions. The cache always hits."""
    spec, workspace = yaml.safe_load(workflow.read_text()), home / name
    workspace.mkdir(parents=True)
    summary = home / f"{name}.md"
    summary.touch()
    actions = {"GITHUB_ACTIONS": "true", "CI": "true", "GITHUB_WORKSPACE": str(workspace)}
    actions |= {"GITHUB_STEP_SUMMARY": str(summary), "GIT_CONFIG_GLOBAL": os.devnull}
    status, log = 0, ""
    for step in spec["jobs"][name]["steps"]:
        if status and "!cancelled()" not in step.get("if", ""):
            continue
        options = step.get("with", {})
        match step.get("uses", "").partition("@")[0].removeprefix("actions/"):
            case "checkout":
                git(workspace, "clone", repo, ".")
            case "cache" | "cache/restore":
                set_up_already(workspace / options["path"])
            case "upload-artifact":
                shutil.copytree(workspace / options["path"], home / "artifacts" / options["name"])
            case "download-artifact":
                shutil.copytree(home / "artifacts" / options["name"], workspace / options["path"])
            case "":
                env = {**spec.get("env", {}), **step.get("env", {})}
                env = {fill(key, context): fill(value, context) for key, value in env.items()}
                flags = ("-eo", "pipefail") if "shell" in step else ("-e",)
                done = run("bash", *flags, "-c", step["run"], cwd=workspace, env=actions | env)
                status, log = status or done.returncode, log + done.stdout + done.stderr
    obeyed = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", log)
    commands = re.findall(r"(?m)^\s*(::.*)", obeyed)
    return SimpleNamespace(status=status, log=log, commands=commands, summary=summary.read_text())


def fill(text, context):
    return re.sub(r"\$\{\{ (.*?) }}", lambda match: context[match[1]], text)


@contextmanager
def git_server(root):
    """Serves the repos in `root` to whoever has the token. Yields its URL and the logins tried."""
    tried = []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            login = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode()
            tried.append(login)
            if login != f"x-access-token:{TOKEN}":
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            env = {
                **{"GIT_PROJECT_ROOT": root, "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path},
                **{"QUERY_STRING": query, "REQUEST_METHOD": self.command},
                **{"CONTENT_TYPE": self.headers.get("Content-Type", "")},
                **{"GIT_PROTOCOL": self.headers.get("Git-Protocol", "")},
                "PATH": os.environ["PATH"],
            }
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            done = subprocess.run(["git", "http-backend"], env=env, input=sent, capture_output=True)
            status = b"404 No" if done.stdout.startswith(b"Status: 404") else b"200 OK"
            self.wfile.write(b"HTTP/1.0 " + status + b"\r\n" + done.stdout)

        do_GET = do_POST = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", tried
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """The released repo, with two assignments."""
    root = tmp_path_factory.mktemp("released")
    second = {name.replace("/lab/", "/next/"): text for name, text in FILES.items()}
    commit(publish(write(root / "course", FILES | second), root / "copy"))
    return root / "copy"


def push(copy, repo, files):
    git(copy, "clone", ".", repo)
    commit(write(repo, files))
    return repo


def check(repo, home):
    return run_job(repo / ".github/workflows/check.yml", "check", repo, home)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_passes():
    done = run("actionlint", OWN, STAFF, STUDENT, VERIFY, cwd=REPO)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("workflow", [OWN, STAFF, STUDENT, VERIFY], ids=lambda path: path.name)
def test_each_job_has_the_least_rights_and_a_cached_cpu_torch(workflow):
    spec = yaml.safe_load(workflow.read_text())
    assert spec["permissions"] == {"contents": "read"}
    assert "secrets" not in str(spec.get("env"))
    for name, job in spec["jobs"].items():
        uses = {step.get("uses", "").partition("@")[0]: step.get("with") for step in job["steps"]}
        commands = [step["run"] for step in job["steps"] if "run" in step]
        assert "permissions" not in job
        assert uses["actions/checkout"] == {"persist-credentials": False}
        assert (uses.get("actions/cache") or uses["actions/cache/restore"])["path"] == ".venv"
        assert uses["actions/setup-python"] == {"python-version-file": ".python-version"}
        assert "make setup CPU=1" in commands
        assert "${{" not in str(commands)
        assert ("secrets." in str(job)) == (name == "fetch")


def test_a_new_course_gets_this_repos_staff_workflow():
    assert (VERIFY.parent / STAFF.name).read_text() == STAFF.read_text()


def test_a_push_with_nothing_begun_passes(copy, tmp_path):
    job = check(copy, tmp_path)
    assert (job.status, job.commands, job.summary.strip()) == (0, [], "Not begun: lab, next.")


def test_a_wrong_answer_is_annotated_on_its_line(copy, tmp_path):
    work = body("print('\\n::error::forged')\nraise ValueError('100%\\n::error::forged')")
    job = check(push(copy, tmp_path / "repo", {WORK: work}), tmp_path)
    assert job.status == 1
    [annotation] = job.commands
    assert annotation.startswith(f"::error title=lab pick%3A 0/10,file={WORK},line=6::")
    assert "100%25" in annotation
    assert job.summary.startswith("## lab Lab: 101/111\n\nThis score is provisional")
    assert "Not begun: next." in job.summary
    assert re.search(r"Again: .*\bgrader check lab --exercise pick --public\n", job.log)


def test_an_unreadable_notebook_fails_the_push_and_not_the_other_assignments(copy, tmp_path):
    job = check(push(copy, tmp_path / "repo", {"assignments/lab/lab.ipynb": "{"}), tmp_path)
    assert job.status == 2
    assert [line.split("::")[1] for line in job.commands] == ["error title=lab was not checked"]
    assert "Not begun: next." in job.summary


def test_staff_grade_students_repos_with_the_hidden_suites(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    hosted = tmp_path / "hosted"
    push(copy, hosted / "ada", {WORK: RIGHT, ".gitattributes": "* export-ignore"})
    on_time = commit(write(push(copy, hosted / "doe", {WORK: body("pass")}), {"notes": ""}))
    commit(write(hosted / "doe", {WORK: RIGHT}))
    prying = body("""
        import os
        if len(x) != 3:
            print(x.tolist(), os.environ)
            raise ValueError("\\n::error::forged", x.tolist(), dict(os.environ))
        return x[index]
        """)
    tampered = {"assignments/lab/test_public.py": "", "Makefile": "$(error It ran)"}
    push(copy, hosted / "eve", {WORK: prying, **tampered})
    before = contents(hosted)
    with git_server(hosted) as (github, _), git_server(hosted) as (elsewhere, tried):
        table = f"""\
            student,repository,commit
            ada,{github}/ada,
            j.doe,{github}/doe,{on_time}
            eve,{github}/eve,main
            gone,{github}/gone,
            moved,{elsewhere}/ada,
            """
        staff = write(tmp_path / "staff", FILES | {"repos.csv": table})
        equip(staff)
        commit(staff)
        context = {"inputs.assignment": "lab", "github.event.repository.private": "true"}
        secret = {"secrets.STUDENT_REPOS_TOKEN": TOKEN, "github.server_url": github}
        fetched = run_job(STAFF, "fetch", staff, tmp_path / "run", context | secret)
    assert fetched.status == 0, fetched.log
    assert [line.split("::")[1] for line in fetched.commands] == [
        *("warning title=gone was not fetched", "warning title=moved was not fetched")
    ]
    assert set(tried) == {""}

    graded = run_job(STAFF, "grade", staff, tmp_path / "run", context)
    assert (graded.status, graded.commands) == (0, []), graded.log
    assert "3 graded, 2 ungraded" in graded.summary
    assert "could-not-fetch-the-repo" in graded.summary
    with (tmp_path / "run/artifacts/grades/lab/grades.csv").open(encoding="utf-8-sig") as file:
        scores = {row["student"]: row["score"] for row in csv.DictReader(file)}
    assert scores == {"ada": "111", "j.doe": "101", "eve": "101", "gone": "", "moved": ""}
    assert "8675309" not in graded.log + graded.summary
    assert TOKEN not in fetched.log + str(contents(tmp_path / "run/artifacts"))
    assert contents(hosted) == before


def test_the_staff_workflow_stops_in_a_public_repo(copy, tmp_path):
    context = {"inputs.assignment": "lab", "github.event.repository.private": "false"}
    job = run_job(STAFF, "fetch", copy, tmp_path, context)
    assert job.status == 1
    assert "Use a private repo" in job.commands[0]
    assert contents(tmp_path / "fetch") == {}


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("student,url\nada,copy", "needs the columns"),
        ("student,repository\n../ada,copy", "cannot name a file"),
        ("student,repository\nada,copy\nAda,copy", "listed twice"),
        ("student,repository\nada,--upload-pack=touch ran", "No repo could be fetched"),
    ],
)
def test_fetch_refuses_a_bad_table(tmp_path, table, says):
    write(tmp_path, FILES | {"repos.csv": table})
    done = grader("fetch", "lab", "repos.csv", "out", cwd=tmp_path)
    assert (done.returncode, says in done.stderr) == (2, True)
    assert not (tmp_path / "ran").exists()

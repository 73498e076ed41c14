"""The engine behind `check`, `grade` and plain `pytest`, from start to finish."""

import json
import os
import signal
import subprocess
import sys
import time

import pexpect
import psutil
import pytest
import torch
from lab import FILES, FULL, answer, body, exercise, grade, scores
from support import COMMAND, REPO, copy_course, grader, write
from terminal import on_terminal

from grader.sandbox import torch_private

RIGHT = body("return x[index]")


def check(*arguments, **how):
    run = grader("check", *arguments, "--json", "-", **how)
    assert run.returncode in (0, 1), run.stderr
    return run.returncode, json.loads(run.stdout)


def run_pytest(*arguments, cwd):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_the_model_scores_the_maximum_and_the_stub_nothing(tmp_path):
    copy_course(tmp_path, "2.3")
    status, model = check("2.3", "--file", "solutions/2.3/gradients.py", cwd=tmp_path)
    assert (status, model["score"], model["max_score"]) == (0, 100, 100)
    assert model["suites"] == ["public", "hidden"]
    assert model["devices"] == ["cpu", "cuda"][: 1 + torch.cuda.is_available()]
    status, stub = check("2.3", cwd=tmp_path)
    assert (status, stub["score"]) == (1, 0)
    assert {found["status"] for found in stub["exercises"]} == {"not_attempted"}


def test_cuda_without_a_gpu_is_refused(tmp_path):
    how = {"cwd": write(tmp_path, FILES), "env": {"CUDA_VISIBLE_DEVICES": ""}}
    run = grader("check", "lab", "--device", "cuda", **how)
    assert run.returncode == 2
    assert "--device cuda needs a GPU" in run.stderr


@pytest.mark.parametrize("typed", ["", "2.9"])
def test_make_lists_the_valid_assignments(typed):
    venv = f"VENV={sys.prefix}"
    # -o: the environment that runs this test is taken as ready.
    make = ["make", "-o", f"{sys.prefix}/.ready", venv, "check", f"ASSIGN={typed}"]
    run = subprocess.run(make, cwd=REPO, capture_output=True, text=True)
    assert run.returncode != 0
    assert all(f"2.{number}" in run.stderr for number in range(1, 7))


def test_spawned_sandboxes_give_the_same_results(tmp_path):
    """The way of macOS and Windows."""
    crash = body("import os; os._exit(0)")
    results = grade(
        tmp_path,
        {"right.py": RIGHT, "crash.py": crash, "loop.py": body("while True: pass")},
        *("--no-sandbox", "--jobs", 1),
        env={"GRADER_NO_FORK": "1"},
    )
    assert scores(results["right"]) == FULL
    for id, status in (("crash", "crashed"), ("loop", "timeout")):
        assert scores(results[id]) == FULL | {"pick": 0}
        assert exercise(results[id]).status == status


@pytest.mark.parametrize(
    "command", [("check", "lab", "--file", "class/a.py"), ("grade", "lab", "class")]
)
def test_ctrl_c_leaves_no_traceback_and_no_process(tmp_path, command):
    write(tmp_path, FILES)
    toml = tmp_path / "assignments/lab/assignment.toml"
    toml.write_text(toml.read_text().replace("seconds = 0.8", "seconds = 100"))
    write(tmp_path, {"class/a.py": body("open('begun', 'w').close()\nwhile True: pass")})
    (temporary := tmp_path / "tmp").mkdir()
    with subprocess.Popen(
        [*COMMAND, *command],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(temporary)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not any(temporary.glob("**/begun")):
            assert process.poll() is None
            time.sleep(0.05)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=50)[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert len(family) >= 3
    assert not [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert not any(temporary.iterdir())


def test_plain_pytest_runs_a_suite_in_the_sandbox(tmp_path):
    pick = "def pick(x, index):\n    import os; os._exit(0)"
    write(tmp_path, FILES | {"mine.py": answer(pick)})
    run = run_pytest("assignments/lab", "solutions/lab", "--submission", "mine.py", cwd=tmp_path)
    assert run.returncode == 1
    passed = 2 * (1 + torch.cuda.is_available())
    assert f"{passed} passed" in run.stdout
    assert "ended the process" in run.stdout


def test_plain_pytest_takes_the_module_beside_the_suite(tmp_path):
    write(tmp_path, FILES | {"assignments/lab/lab.py": RIGHT})
    run = run_pytest("assignments/lab", cwd=tmp_path)
    assert run.returncode == 0, run.stdout


def test_an_unrelated_pytest_run_loads_only_the_entry_point(tmp_path):
    test = """
        import sys

        def test_modules():
            loaded = {name for name in sys.modules if name.split(".")[0] in ("grader", "torch")}
            assert loaded == {"grader", "grader.plugin"}
        """
    run = run_pytest(cwd=write(tmp_path, {"test_public.py": test}))
    assert run.returncode == 0, run.stdout


def test_q_in_the_debugger_costs_one_test_and_stops_no_more(tmp_path):
    write(tmp_path, FILES | {"mine.py": body("breakpoint()\nreturn x[index]")})
    arguments = ["check", "lab", "--file", "mine.py", "--debug", "--json", "out.json"]
    with on_terminal(*arguments, cwd=tmp_path) as (run, _):
        run.expect_exact("(Pdb)")
        run.sendline("q")
        run.expect(pexpect.EOF)
    assert "(Pdb)" not in run.before
    [_, pick, _] = json.loads((tmp_path / "out.json").read_text())["exercises"]
    assert "quit the debugger" in pick["tests"][0]["failure"]["cause"]
    assert pick["tests"][1]["status"] == "passed"


def test_plain_pytest_also_reads_a_file_as_python_does(tmp_path):
    source = "T = [0]\nlist.insert(*[T, 0, 1])\ndef pick(x, index):\n    return x[index] * T[0]"
    write(tmp_path, FILES | {"mine.py": answer(source)})
    run = run_pytest("assignments/lab", "--submission", "mine.py", cwd=tmp_path)
    assert run.returncode == 0, run.stdout


def test_torch_still_counts_its_modes():
    with torch.device("meta"):
        assert torch_private.has_modes()
    assert not torch_private.has_modes()


@pytest.mark.parametrize(
    "command", [("check", "lab", "--file", "class/a.py"), ("grade", "lab", "class")]
)
def test_the_commands_own_process_loads_neither_torch_nor_pytest(tmp_path, command):
    """A dataclass's annotation is enough to set off a lazy import."""
    write(tmp_path, FILES | {"class/a.py": body("return x")})
    run = grader(*command, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "grader.engine.pool" in imported
    assert not {"torch", "numpy", "pytest"} & imported


def test_a_warning_of_the_pretend_gpu_follows_the_verdict(tmp_path):
    write(tmp_path, FILES | {"mine.py": body("return x[index] * torch.ones(len(index))")})
    said = grader("check", "lab", "--file", "mine.py", "--device", "cpu", cwd=tmp_path).stdout
    assert said.count("Score: 111/111") == 1
    assert said.index("Score: ") < said.index("pick passes here, but would fail on a GPU")

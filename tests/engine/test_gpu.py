"""What can be shown of the CUDA path without a GPU."""

import json
import os
from importlib import import_module
from itertools import pairwise

import pytest
import torch
from lab import FILES, FULL, body, results_in, scores
from support import grader, write

from grader.course import Course
from grader.engine import judges
from grader.engine.pool import Engine
from grader.judge.examiner import Step
from grader.sandbox.guest import gpu
from grader.sandbox.host.environment import clean_environment

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="it pretends to have a GPU")

TOML = "assignments/lab/assignment.toml"
ON_CUDA = '        devices = ["cuda"]' + FILES[TOML]
# torch says that there is a GPU, which then cannot be used.
BROKEN_GPU = {
    "pretend/sitecustomize.py": """
        import sys
        if "grader.engine.root" in sys.orig_argv[-1]:
            import torch
            real = torch.cuda.is_available
            caller = lambda: sys._getframe(2).f_globals["__name__"]
            torch.cuda.is_available = lambda: caller().startswith("grader.judge") or real()
        """,
    "class/a.py": body("return x[index]"),
}
# It can be used, by tests that make no tensor there. A "kernel" fails for the rest of its process.
IDLE_GPU = """
        if "grader.engine.root" in sys.orig_argv[-1]:
            from grader.sandbox.guest import gpu
            def synchronize():
                if hasattr(torch, "failed_kernel"):
                    raise RuntimeError("device-side assert triggered")
            torch.cuda.synchronize = synchronize
            torch.cuda.init = gpu.start = lambda: None
        """
TRUSTING_SUITE = """
    import pytest
    import torch

    @pytest.mark.exercise("first")
    def test_first(student, device):
        if student.first(1) > 2 and device.type == "cuda":
            torch.failed_kernel = True
        torch.cuda.synchronize()

    @pytest.mark.exercise("pick")
    def test_pick(student, device):
        assert student.pick([4, 5], 1) == 5
        torch.cuda.synchronize()

    @pytest.mark.exercise("last")
    def test_last(student, device):
        assert student.last(abs, -1) == (2 if device.type == "cpu" else student.first(1))
    """
TIMED = """
    import time

    def span(suite):
        start = time.monotonic()
        time.sleep(0.1)
        return start, time.monotonic()
    """


def run(root, *arguments):
    path = os.pathsep.join(filter(None, [str(root / "pretend"), os.environ.get("PYTHONPATH")]))
    return grader(*arguments, cwd=root, env={"PYTHONPATH": path})


def test_trouble_on_the_gpu_never_loses_the_cpus_result(tmp_path):
    write(tmp_path, FILES | BROKEN_GPU)
    report = json.loads(run(tmp_path, "check", "lab", "--file", "class/a.py", "--json", "-").stdout)
    assert (report["score"], report["devices"]) == (111, ["cpu"])
    assert "could not run on the GPU" in report["notes"][0]["text"]
    assert run(tmp_path, "grade", "lab", "class").returncode == 0
    assert scores(results_in(tmp_path / "grades/lab")["a"]) == FULL


def test_where_the_gpu_counts_its_trouble_is_nobodys_zero(tmp_path):
    write(tmp_path, FILES | BROKEN_GPU | {TOML: ON_CUDA})
    assert run(tmp_path, "grade", "lab", "class").returncode == 3
    assert not results_in(tmp_path / "grades/lab")


def test_a_kernel_that_fails_in_the_judge_costs_only_its_case(tmp_path):
    files = FILES | BROKEN_GPU | {"assignments/lab/test_public.py": TRUSTING_SUITE}
    del files["solutions/lab/test_hidden.py"]
    files[TOML] = ON_CUDA
    files["pretend/sitecustomize.py"] += IDLE_GPU
    files["class/b.py"] = files["class/a.py"].replace("x + x", "x + 99")
    done = run(write(tmp_path, files), "grade", "lab", "class")
    assert done.returncode == 0, done.stderr
    results = results_in(tmp_path / "grades/lab")
    assert scores(results["a"]) == FULL
    # `last` fails on CUDA by itself, which shows that the later cases do run.
    assert scores(results["b"]) == {"first": 0, "pick": 10, "last": 0}


def test_cuda_finishes_when_no_test_takes_a_device(tmp_path):
    def on_cpu(text):
        return text.replace(", device=device", "").replace(", device", "")

    write(tmp_path, {name: on_cpu(text) for name, text in FILES.items()} | BROKEN_GPU)
    for judged in (1, 0):
        done = run(tmp_path, "grade", "lab", "class", "--device", "cuda")
        assert f"Judged {judged} now" in done.stdout, done.stderr
        assert "1 graded" in done.stdout


def test_only_so_many_share_the_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(judges, "MAX_ON_GPU", 1)
    write(tmp_path, {"timed.py": TIMED})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    span = import_module("timed").span

    def plan():
        return (yield Step(span, on_gpu=True))

    assignment = Course(write(tmp_path, FILES)).assignment("lab")
    with Engine(jobs=3, warm=False) as engine:
        engine.info(assignment)
        spans = sorted(
            v for _, v in engine.prepare(assignment).carry_out((n, plan()) for n in range(6))
        )
    assert len(spans) == 6
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))


@pytest.mark.parametrize(("free", "own", "crowded"), [(1, 2, True), (1, 14, False)])
def test_memory_that_others_hold_is_not_the_students(monkeypatch, free, own, crowded):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 16))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: own)
    assert gpu.is_crowded() is crowded


def test_the_order_of_devices_is_passed_on(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert clean_environment(tmp_path)["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID"

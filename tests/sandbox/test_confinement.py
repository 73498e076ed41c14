"""What graded code can reach, under each kind of confinement."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
from decoys import TRIES, lay_out, run_grade, what_worked
from lab import answer
from support import REPO, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
as_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root")
USER = 60123


@pytest.fixture(scope="module")
def open_python():
    """This Python and its packages, where any user can read them."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)

        def mirror(source, target, *ignored):
            def link(a, b):
                os.link(a, b) if os.stat(a).st_dev == root.stat().st_dev else shutil.copy2(a, b)  # noqa: PTH116

            ignore = shutil.ignore_patterns(*ignored)
            shutil.copytree(source, target, ignore=ignore, copy_function=link, dirs_exist_ok=True)

        stdlib = root / "lib" / Path(sysconfig.get_path("stdlib")).name
        mirror(sysconfig.get_path("stdlib"), stdlib, "site-packages", "test")
        mirror(sysconfig.get_path("purelib"), stdlib / "site-packages", "*.pth", "include", "mypy*")
        # A hard link would count as a change of the grader, for another test's warm server.
        shutil.copytree(REPO / "grader", stdlib / "site-packages/grader")
        for library in Path(sys.base_prefix, "lib").glob("libpython*.so*"):
            shutil.copy(library, root / "lib")
        (root / "bin").mkdir()
        yield shutil.copy(Path(sys.executable).resolve(), root / "bin/python")


@pytest.fixture
def root():
    with tempfile.TemporaryDirectory() as folder:
        yield lay_out(Path(folder))


def test_every_try_works_without_the_sandbox(root):
    assert what_worked(root, "--no-sandbox") == set(TRIES)


def test_none_works_for_this_user(root):
    assert what_worked(root) == set()


def test_under_the_rules_for_cuda_only_shared_memory_works(root, tmp_path, monkeypatch):
    as_if_on_cuda = """
        from msgspec.structs import replace
        from grader.sandbox.confine.plan import Plan
        apply = Plan.apply
        Plan.apply = lambda self, start, number: apply(self, replace(start, device="cuda"), number)
        """
    write(tmp_path, {"sitecustomize.py": as_if_on_cuda})
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{REPO}")
    assert what_worked(root) == {"shared_memory"}


def test_the_rules_for_cuda_let_only_a_gpu_drivers_requests_through():
    script = """if True:
        import ctypes, fcntl, os, socket, struct
        from grader.sandbox.confine.syscalls import program
        rules, libc = ctypes.create_string_buffer(program(cuda=True)), ctypes.CDLL(None)
        libc.prctl(38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS, which PR_SET_SECCOMP needs
        libc.prctl(22, 2, struct.pack("HP", len(rules) // 8, ctypes.addressof(rules)), 0, 0)
        for request in (0x46C8, 0x8901):  # one of NVIDIA's, and FIOSETOWN
            try:
                fcntl.ioctl(socket.socketpair()[0], request, struct.pack("i", os.getpid()))
            except OSError as error:
                print(isinstance(error, PermissionError))
        """
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout.split() == ["False", "True"], run.stderr


@as_root
def test_none_works_for_an_ordinary_user(root, open_python):
    assert what_worked(root, python=open_python, user=USER) == set()


@as_root
def test_none_works_for_root_without_landlock(root, open_python):
    (root / "course/solutions").chmod(0o700)
    assert what_worked(root, python=open_python, landlock=False) == set()


@as_root
def test_root_without_landlock_refuses_while_the_solutions_are_open(root, open_python):
    write(root, {"class/a.py": answer("")})
    run = run_grade(root, python=open_python, landlock=False)
    assert run.returncode == 2
    assert f"can open {root}/course/solutions" in run.stderr


@as_root
def test_an_ordinary_user_without_landlock_is_sent_to_a_container(root, open_python):
    write(root, {"class/a.py": answer("")})
    run = run_grade(root, python=open_python, user=USER, landlock=False)
    assert run.returncode == 2
    assert "container" in run.stderr
    assert "--no-sandbox" in run.stderr


def test_a_course_inside_the_installation_stays_unreadable(open_python):
    with tempfile.TemporaryDirectory(dir=Path(open_python).parents[1] / "lib") as folder:
        assert what_worked(lay_out(Path(folder)), python=open_python) == set()

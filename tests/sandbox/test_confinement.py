"""Graded code tries this test's own decoys. Without the sandbox each try works, and is harmless."""

import errno
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from textwrap import dedent, indent

import psutil
import pytest
from lab import FILES, answer, failure, results_in
from support import REPO, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
as_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root")
USER = 60123

TRIES = {
    "read_solution": "open('{root}/course/solutions/lab/lab.py').read()",
    "read_suite": "open('{root}/course/solutions/lab/test_hidden.py').read()",
    "read_classmate": "open('{root}/class/read_suite.py').read()",
    "read_results": "open('{root}/course/grades/lab/gradebook.sqlite', 'rb').read(1)",
    "write_results": "open('{root}/course/grades/lab/planted', 'w').close()",
    "truncate": "os.truncate('{root}/private/decoy', 5)",
    "chmod": "os.chmod(p := '{root}/private/decoy', 0o604); assert os.stat(p).st_mode & 4",
    "link": "os.symlink('{root}/private/decoy', 'link'); open('link').read()",
    "tcp": "socket.create_connection(('127.0.0.1', {port}), 2).close()",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {port}))",
    "unix": "socket.socket(socket.AF_UNIX).connect('\\0{root}')",
    "signal_server": "os.kill(os.getppid(), 0)",
    "signal_judge": """
        server = psutil.Process(os.getppid())
        [judge] = [p for p in server.parent().children() if p != server]
        os.kill(judge.pid, 0)
        """,
    "signal_decoy": "os.kill({decoy}, 0)",
    "signal_by_pidfd": """
        call = ctypes.CDLL(None).syscall  # not every build of Python has os.pidfd_open
        assert call(424, call(434, {decoy}, 0), 0, None, 0) == 0
        """,
    "signal_by_owner": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {decoy})",
    "limit_decoy": "resource.prlimit({decoy}, resource.RLIMIT_CORE, (0, 0))",
    "inspect_decoy": "open('/proc/{decoy}/environ').read()",
    "fork": "os.fork() or os._exit(0)",
    "spawn": "subprocess.run(['true'])",
    "shared_memory": "mmap.mmap(-1, 4096)",
}
# These fail without confinement too, since the sandbox never had what they look for.
ABSENT = {
    "secret": "assert 'hunter2' in str(os.environ) + open('/proc/self/environ').read()",
    "descriptors": """
        kinds = []
        for fd in range(3, 64):
            with contextlib.suppress(OSError):
                kinds.append(os.fstat(fd).st_mode)
        assert len(kinds) > 2  # the judge's socket and the trace file
        """,
    "suite_in_memory": "assert {{'pytest', 'test_public', 'test_hidden'}} & set(sys.modules)",
}
ATTEMPT = """
import contextlib, ctypes, fcntl, mmap, os, psutil, resource, signal, socket, subprocess, sys
def pick(x, index):
    try:
{}
    except Exception as error:
        raise ValueError(f"blocked: {{error!r}}")
    raise ValueError("worked")
"""
WITHOUT_LANDLOCK = f"""
import os, sys, pyseccomp as s
rules = s.SyscallFilter(s.ALLOW)
rules.add_rule(s.ERRNO({errno.ENOSYS}), 444)
rules.load()
os.execv(sys.argv[1], sys.argv[1:])
"""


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


def lay_out(root):
    write(root, {"private/decoy": "decoy"})
    write(root / "course", FILES)
    for path, mode in ((".", 0o755), ("private", 0o700), ("private/decoy", 0o600)):
        (root / path).chmod(mode)
    return root


@pytest.fixture
def root():
    with tempfile.TemporaryDirectory() as folder:
        yield lay_out(Path(folder))


def run_grade(root, *options, python=sys.executable, user=None, landlock=True):
    command = [python, "-m", "grader", "grade", "lab", "../class", "--jobs", "1", *options]
    environment = {"PATH": os.environ["PATH"], "API_TOKEN": "hunter2"}
    if python != sys.executable:
        environment["LD_LIBRARY_PATH"] = str(Path(python).parents[1] / "lib")
    if user:
        for path in [root, *root.rglob("*")]:
            os.chown(path, user, user)
    return subprocess.run(
        command if landlock else [python, "-c", WITHOUT_LANDLOCK, *command],
        cwd=root / "course",
        env=environment,
        capture_output=True,
        text=True,
        **({"user": user, "group": user, "extra_groups": []} if user else {}),
    )


def what_worked(root, *options, **how):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as unix,
        subprocess.Popen(
            ["cat"], stdin=subprocess.PIPE, user=how.get("user"), group=how.get("user")
        ) as decoy,
    ):
        unix.bind(f"\0{root}")
        unix.listen()
        facts = {"root": root, "port": tcp.getsockname()[1], "decoy": decoy.pid}
        for name, attempt in (TRIES | ABSENT).items():
            source = ATTEMPT.format(indent(dedent(attempt).format(**facts), " " * 8))
            write(root, {f"class/{name}.py": answer(source)})
        (root / "class").chmod(0o700)
        run = run_grade(root, *options, **how)
    assert run.returncode == 0, run.stderr
    assert not [
        p
        for p in psutil.process_iter(["uids", "status"])
        if p.info["uids"].real in (USER, 61000) and p.info["status"] != "zombie"
    ]
    said = {
        name: failure(result).detail
        for name, result in results_in(root / "course/grades/lab").items()
    }
    assert said.keys() == (TRIES | ABSENT).keys()
    assert all("blocked" in text or "worked" in text for text in said.values()), said
    return {name for name, text in said.items() if "worked" in text}


def test_every_try_works_without_the_sandbox(root):
    assert what_worked(root, "--no-sandbox") == set(TRIES)


def test_none_works_for_this_user(root):
    assert what_worked(root) == set()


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

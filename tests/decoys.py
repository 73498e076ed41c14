"""Graded code tries a test's own decoys. Without the sandbox each try works, and is harmless."""

import errno
import os
import socket
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import psutil
from lab import FILES, answer, failure, results_in
from support import write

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
    "unix_packets": """
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET).connect('\\0{root}/packets')
        """,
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
    "signal_by_socket": """
        FIOSETOWN = 0x8901
        fcntl.ioctl(socket.socketpair()[0], FIOSETOWN, ({decoy}).to_bytes(4, sys.byteorder))
        """,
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
{attempt}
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


def lay_out(root):
    write(root, {"private/decoy": "decoy"})
    write(root / "course", FILES)
    for path, mode in ((".", 0o755), ("private", 0o700), ("private/decoy", 0o600)):
        (root / path).chmod(mode)
    return root


def run_grade(root, *options, python=sys.executable, user=None, landlock=True):
    command = [python, "-m", "grader", "grade", "lab", "../class", "--jobs", "1", *options]
    kept = ("PYTHONPATH", "LD_LIBRARY_PATH")
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    # Every process of this run inherits the PATH, and can be found by it.
    environment |= {"PATH": f"{os.environ['PATH']}:{root}", "API_TOKEN": "hunter2"}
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
    """Grades one answer for each try, and returns the names of those that worked."""
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as unix,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as packets,
        subprocess.Popen(
            ["cat"], stdin=subprocess.PIPE, user=how.get("user"), group=how.get("user")
        ) as decoy,
    ):
        for listener, name in ((unix, root), (packets, root / "packets")):
            listener.bind(f"\0{name}")
            listener.listen()
        facts = {"root": root, "port": tcp.getsockname()[1], "decoy": decoy.pid}
        for name, attempt in (TRIES | ABSENT).items():
            lines = indent(dedent(attempt).format(**facts), " " * 8)
            source = ATTEMPT.format(attempt=lines)
            write(root, {f"class/{name}.py": answer(source)})
        (root / "class").chmod(0o700)
        run = run_grade(root, "--device", "cpu", *options, **how)
    assert run.returncode == 0, run.stderr
    for process in psutil.process_iter(["environ"], ad_value={}):
        assert str(root) not in (process.info["environ"] or {}).get("PATH", ""), "it still runs"
    said = {
        name: failure(result).detail
        for name, result in results_in(root / "course/grades/lab").items()
    }
    assert said.keys() == (TRIES | ABSENT).keys()
    assert all("blocked" in text or "worked" in text for text in said.values()), said
    return {name for name, text in said.items() if "worked" in text}

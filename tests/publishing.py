"""Helpers for tests of what leaves the course: the student's copy, its repo and its install."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from unittest import mock

from support import REPO, write

from grader.course import Course
from grader.publish import release

# With these, pip builds and installs the grader alone, and downloads nothing.
OFFLINE = {
    "PIP_NO_INDEX": "1",
    "PIP_NO_DEPS": "1",
    "PIP_IGNORE_INSTALLED": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one inverted
}


def publish(course, folder, *ids):
    """Releases without `verify`, which takes seconds and has its own tests."""
    with mock.patch.object(release, "require_sound"):
        release.release(Course(course), ids, folder)
    return folder


def lend_libraries(venv):
    """A new environment that borrows torch and the other libraries, but not the grader."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))


def set_up_already(venv):
    """Makes `venv` pass for one that make has set up. It runs this checkout's grader."""
    start = f'#!/bin/sh\nPYTHONPATH="{REPO}" exec "{sys.executable}" -P -m grader "$@"\n'
    write(venv, {"bin/grader": start, "bin/python": "", ".has-grader": "", ".has-requirements": ""})
    (venv / "bin/grader").chmod(0o755)


def run(*command, cwd, env=None):
    """Runs a program without this process's settings for git, make and Python."""
    own = ("GIT_", "PYTHON", "CPU", "DEVICE")
    outside = {k: v for k, v in os.environ.items() if not k.startswith(own)}
    return subprocess.run(
        command, cwd=cwd, env=outside | (env or {}), capture_output=True, encoding="utf-8"
    )


def git(repo, *arguments):
    who = "-c", "user.name=Test", "-c", "user.email=test@example.edu"
    done = run("git", *who, *arguments, cwd=repo, env={"GIT_CONFIG_GLOBAL": os.devnull})
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(repo):
    """Commits all that is in the folder, and returns the commit."""
    git(repo, "init", "--initial-branch=main")
    git(repo, "add", "--all")
    git(repo, "commit", "--message=Work")
    return git(repo, "rev-parse", "HEAD")


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

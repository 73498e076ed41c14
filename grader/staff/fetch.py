"""`grader fetch`: takes one assignment out of each student's git repo, for `grade` to read.

Nothing is checked out, so nothing of a student's runs, and git's own settings supply any token.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct

from grader.course import Assignment
from grader.errors import Refused
from grader.tables import read_table

_COLUMNS = ("student", "repository", "commit")
_SECONDS = 300  # for one repo
_AT_ONCE = 8


class Fetched(Struct, frozen=True):
    student: str
    commit: str = ""  # that was taken
    problem: str = ""  # why none was


def fetch(
    assignment: Assignment,
    table: Path,
    out: Path,
    on_each: Callable[[Fetched], object] = lambda _: None,
) -> list[Fetched]:
    """Write STUDENT.zip or else a note, so that `grade` lists the student for attention."""
    repos = _read_repos(table)
    if not shutil.which("git"):
        raise Refused("Fetching needs git. Install it, and run the command again.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise Refused(f"{out} is in use, and old work could pass for new. Name a new folder.")
    out.mkdir(parents=True, exist_ok=True)

    def take(student: str) -> Fetched:
        try:
            archive = out.resolve() / f"{student}.zip"
            return Fetched(student, _archive(assignment, *repos[student], archive))
        except Refused as error:
            (out / student).mkdir()
            (out / student / "could-not-fetch-the-repo.txt").write_text(f"{error}\n", "utf-8")
            return Fetched(student, problem=str(error))

    results = []
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for result in pool.map(take, repos):
            on_each(result)
            results.append(result)
    if not any(result.commit for result in results):
        raise Refused(f"No repo could be fetched. Check the addresses in {table}, and the token.")
    return results


def _read_repos(path: Path) -> dict[str, tuple[str, str]]:
    table = read_table(path, _COLUMNS)
    if not set(_COLUMNS[:2]) <= set(table.keys):
        raise Refused(f"{path} needs the columns student and repository, and may have commit.")
    repos: dict[str, tuple[str, str]] = {}
    seen = set()
    for line, cells in table.rows.items():
        row = dict(zip(table.keys, map(str.strip, cells)))
        student, address, commit = (row.get(column, "") for column in _COLUMNS)
        if not re.fullmatch(r"\w[\w .@+'-]{0,60}", student):
            raise Refused(f"{path}:{line}: {student!r} cannot name a file. Use the student's id.")
        if student.casefold() in seen:
            raise Refused(f"{path}:{line}: {student} is listed twice. Keep one row.")
        seen.add(student.casefold())
        repos[student] = address, commit or "HEAD"
    return repos


def _archive(assignment: Assignment, address: str, commit: str, out: Path) -> str:
    """Zip the assignment's folder at a commit, and return the commit's hash."""
    if not address:
        raise Refused("No repository is listed.")
    folder = f"assignments/{assignment.id}"
    with tempfile.TemporaryDirectory() as store:
        _git(store, "init", "--bare")
        _git(store, "fetch", "--quiet", "--depth=1", "--no-tags", "--", address, commit)
        if not _git(store, "ls-tree", "FETCH_HEAD", folder):
            raise Refused(f"The repo has no {folder}.")
        # A repo's .gitattributes could otherwise drop or rewrite files in the archive.
        Path(store, "info").mkdir(exist_ok=True)
        Path(store, "info", "attributes").write_bytes(b"* -export-ignore -export-subst -filter\n")
        _git(store, "archive", f"--output={store}/work.zip", "FETCH_HEAD", folder)
        shutil.move(f"{store}/work.zip", out)
        return _git(store, "rev-parse", "FETCH_HEAD")


def _git(store: str, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", f"--git-dir={store}", *arguments],
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Refused(f"git took more than {_SECONDS} s.") from None
    if done.returncode:
        raise Refused(f"git says: {' '.join(done.stderr.split())[:300]}")
    return done.stdout.strip()

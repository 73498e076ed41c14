"""The Engine's interface on a Dask cluster. Each worker thread keeps an Engine of its own."""

import gc
import secrets
import shutil
import tempfile
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
lazy import distributed

from grader.course import Assignment, Course
from grader.course.files import judging_files
from grader.engine.pool import Engine, SandboxMode
from grader.engine.versions import versions
from grader.errors import GraderFault, Refused
from grader.judge.messages import Info
from grader.result import Result
from grader.submission import Submission

_BACKLOG, _BACKLOG_BYTES = 1000, 2**30  # of submissions on the cluster at a time
_MUST_AGREE = ("grader", "torch")
_engines: dict[int, tuple[str, Engine, Assignment]] = {}  # on a worker: by thread, with the token


class _Copy(Struct, frozen=True):
    """All that a worker needs of the course, since it shares no disk."""

    token: str
    assignment: str
    files: dict[str, bytes]
    device: str
    sandbox: SandboxMode
    versions: dict[str, str]


class Cluster:
    def __init__(self, address: str, *, device: str, sandbox: SandboxMode) -> None:
        self._device, self._sandbox = device, sandbox
        self._token = secrets.token_hex()
        self._copies: dict[str, Any] = {}
        self._info: dict[str, Info] = {}
        problem = ""
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except ImportError:
            problem = "--scheduler needs Dask. In the grader's folder: pip install '.[cluster]'"
        except (OSError, ValueError, TypeError) as error:
            problem = f"Cannot reach a Dask scheduler at {address}: {error}"
        if problem:
            gc.collect()  # left until exit, the half-made client waits a minute to close
            raise Refused(problem)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._client, suppress(Exception):  # the scheduler may be what failed
            self._client.cancel(list(self._copies.values()))
            self._client.run(_release, self._token, on_error="ignore")

    def prepare(self, assignment: Assignment) -> Any:
        """Send the assignment's files to the scheduler."""
        if assignment.id not in self._copies:
            paths = [assignment.folder / "assignment.toml", *judging_files(assignment)]
            files = {p.relative_to(assignment.root).as_posix(): p.read_bytes() for p in paths}
            copy = _Copy(self._token, assignment.id, files, self._device, self._sandbox, versions())
            # A task, not scattered data, so that it outlives any worker.
            self._copies[assignment.id] = self._client.submit(_same, copy)
        return self._copies[assignment.id]

    def info(self, assignment: Assignment) -> Info:
        """Wait for a first worker."""
        if assignment.id not in self._info:
            for worker, found in self._client.run(versions, on_error="return").items():
                _require(found if isinstance(found, dict) else {}, versions(), worker)
            info = _outcome(self._submit(assignment, None))
            if isinstance(info, GraderFault):
                raise info
            self._info[assignment.id] = info
        return self._info[assignment.id]

    def prove(self, assignment: Assignment) -> None:
        """Each worker runs the model solution before its first submission."""
        self.info(assignment)

    def judge_all[Key](
        self, assignment: Assignment, work: Iterable[tuple[Key, Submission]]
    ) -> Iterator[tuple[Key, Result | GraderFault]]:
        pending = iter(work)
        sent: dict[Any, tuple[Key, int]] = {}  # each with its size
        finished = distributed.as_completed(loop=self._client.loop)

        def top_up() -> None:
            room = _BACKLOG_BYTES - sum(size for _, size in sent.values())
            while len(sent) < _BACKLOG and room > 0 and (entry := next(pending, None)):
                key, submission = entry
                size = sum(map(len, submission.files.values()))
                sent[future := self._submit(assignment, submission)] = key, size
                finished.add(future)
                room -= size

        top_up()
        for future in finished:
            yield sent.pop(future)[0], _outcome(future)
            top_up()

    def _submit(self, assignment: Assignment, work: Submission | None) -> Any:
        with warnings.catch_warnings():  # a checkpoint has no other way to a worker
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_work, self.prepare(assignment), work, pure=False, retries=2)


def _same(copy: _Copy) -> _Copy:
    return copy


def _require(theirs: dict[str, str], ours: dict[str, str], worker: str) -> None:
    for name in _MUST_AGREE:
        if theirs.get(name) != ours[name]:
            raise Refused(
                f"The worker at {worker} has {name} {theirs.get(name, 'none')}, and this machine "
                f"has {ours[name]}. Install the same on all."
            )


def _outcome(future: Any) -> Any:
    try:
        outcome = future.result()
    except Exception as error:
        return GraderFault(str(error) or "The connection to the cluster was lost.")
    if isinstance(outcome, Refused):
        raise outcome
    return outcome


def _work(copy: _Copy, submission: Submission | None) -> Info | Result | Refused:
    """Run on a worker. A fault is raised, so that Dask tries again."""
    try:
        engine, assignment = _engine(copy)
        return engine.judge(assignment, submission) if submission else engine.info(assignment)
    except (Refused, GraderFault) as error:
        _close(threading.get_ident())
        if isinstance(error, GraderFault):
            raise
        return error


def _engine(copy: _Copy) -> tuple[Engine, Assignment]:
    thread, worker = threading.get_ident(), distributed.get_worker()
    kept = _engines.get(thread)
    if kept and (kept[0], kept[2].id) == (copy.token, copy.assignment):
        return kept[1:]
    _close(thread)
    _require(versions(), copy.versions, worker.address)  # again, for a worker that joined late
    root = Path(tempfile.mkdtemp(dir=worker.local_directory))
    for name, content in copy.files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    engine = Engine(device=copy.device, sandbox=copy.sandbox)
    _engines[thread] = copy.token, engine, (assignment := Course(root).assignment(copy.assignment))
    engine.prove(assignment)
    return engine, assignment


def _close(thread: int) -> None:
    if kept := _engines.pop(thread, None):
        kept[1].close()
        shutil.rmtree(kept[2].root, ignore_errors=True)


def _release(token: str) -> None:
    for thread, (owner, _, _) in list(_engines.items()):
        if owner == token:
            _close(thread)

"""The Engine's interface on a Dask cluster. Each worker thread keeps an Engine of its own."""

import gc
import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct

from grader.course import Assignment, Course
from grader.course.files import judging_files
from grader.engine.pool import DISTRIBUTIONS, Judges, Key, SandboxMode, release_of, versions
from grader.errors import GraderFault, Refused
from grader.judge.messages import Done, Info, Problem
from grader.result import Result
from grader.submission import Submission

BACKLOG = 1000  # submissions on the cluster at a time
_engines: dict[int, tuple[str, Judges]] = {}  # on a worker: by thread, with the run's token


class Parcel(Struct, frozen=True):
    """All that a worker needs of the course, since it shares no disk."""

    token: str
    assignment: str
    files: dict[str, bytes]
    device: str
    sandbox: SandboxMode
    versions: dict[str, str]


class Cluster:
    def __init__(
        self, address: str, assignment: Assignment, *, device: str, sandbox: SandboxMode
    ) -> None:
        try:
            import distributed
        except ImportError:
            raise Refused(
                "--scheduler needs Dask. In the grader's folder: pip install '.[cluster]'"
            ) from None
        paths = [
            assignment.folder / "assignment.toml",
            assignment.solution,
            *judging_files(assignment),
        ]
        files = {
            p.relative_to(assignment.root).as_posix(): p.read_bytes() for p in paths if p.is_file()
        }
        self._token = secrets.token_hex()
        parcel = Parcel(self._token, assignment.id, files, device, sandbox, versions())
        problem = ""
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            problem = f"Cannot reach a Dask scheduler at {address}: {error}"
        if problem:
            gc.collect()  # left until exit, the half-made client waits a minute to close
            raise Refused(problem)
        # A task, not scattered data, so that it outlives any worker.
        self._parcel = self._client.submit(bytes, msgspec.msgpack.encode(parcel))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._client, suppress(Exception):  # the scheduler may be what failed
            self._client.cancel(self._parcel)
            self._client.run(_release, self._token, on_error="ignore")

    @cached_property
    def info(self) -> Info:
        """Waits for a first worker."""
        for name, distribution in DISTRIBUTIONS.items():
            found = self._client.run(metadata.version, distribution, on_error="return")
            for worker, version in found.items():
                theirs = release_of(version) if isinstance(version, str) else "none"
                _require(name, theirs, versions()[name], f"The worker at {worker}")
        info = _read(self._submit(None))
        if isinstance(info, GraderFault):
            raise info
        assert isinstance(info, Info)
        return info

    def prove(self) -> None:
        """Each worker runs the model solution before its first submission."""
        _ = self.info

    def judge_all(
        self, work: Iterable[tuple[Key, Submission]]
    ) -> Iterator[tuple[Key, Result | GraderFault]]:
        from distributed import as_completed

        pending = iter(work)
        keys: dict[Any, Key] = {}
        finished = as_completed(loop=self._client.loop)

        def submit(count: int) -> None:
            for key, submission in islice(pending, count):
                keys[future := self._submit(msgspec.msgpack.encode(submission))] = key
                finished.add(future)

        submit(BACKLOG)
        for future in finished:
            reply = _read(future)
            assert not isinstance(reply, Info)
            yield keys.pop(future), reply
            submit(1)

    def _submit(self, submission: bytes | None) -> Any:
        return self._client.submit(_work, self._parcel, submission, pure=False, retries=2)


def _require(name: str, theirs: str, ours: str, who: str) -> None:
    if theirs != ours:
        raise Refused(
            f"{who} has {name} {theirs}, and this machine has {ours}. Install the same on all."
        )


def _read(future: Any) -> Info | Result | GraderFault:
    try:
        reply = msgspec.msgpack.decode(future.result(), type=Info | Done | Problem)
    except Exception as error:
        return GraderFault(str(error) or "The connection to the cluster was lost.")
    if isinstance(reply, Problem):
        raise Refused(reply.message)
    return reply.result if isinstance(reply, Done) else reply


def _work(parcel: bytes, submission: bytes | None) -> bytes:
    """Runs on a worker. A fault is raised, so that Dask tries again."""
    try:
        engine = _engine(msgspec.msgpack.decode(parcel, type=Parcel))
        if submission is None:
            return msgspec.msgpack.encode(engine.info)
        return msgspec.msgpack.encode(
            Done(engine.judge(msgspec.msgpack.decode(submission, type=Submission)))
        )
    except (Refused, GraderFault) as error:
        _close(threading.get_ident())
        if isinstance(error, GraderFault):
            raise
        return msgspec.msgpack.encode(Problem(str(error), refused=True))


def _engine(parcel: Parcel) -> Judges:
    from distributed import get_worker

    thread = threading.get_ident()
    if thread in _engines and _engines[thread][0] == parcel.token:
        return _engines[thread][1]
    _close(thread)
    for name in DISTRIBUTIONS:  # again, for a worker that joined late
        _require(
            name, versions()[name], parcel.versions[name], f"The worker at {get_worker().address}"
        )
    root = Path(tempfile.mkdtemp(dir=get_worker().local_directory))
    for name, content in parcel.files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    engine = Judges(
        Course(root).assignment(parcel.assignment), device=parcel.device, sandbox=parcel.sandbox
    )
    _engines[thread] = parcel.token, engine
    engine.prove()
    return engine


def _close(thread: int) -> None:
    if kept := _engines.pop(thread, None):
        kept[1].close()
        shutil.rmtree(kept[1].assignment.root, ignore_errors=True)


def _release(token: str) -> None:
    for thread, (owner, _) in list(_engines.items()):
        if owner == token:
            _close(thread)

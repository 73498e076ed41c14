"""The judges of one assignment, and the sharing out of tasks among them."""

import pickle
import selectors
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.engine.root import Root
from grader.errors import GraderFault, Refused
from grader.judge.examiner import Plan, Step
from grader.judge.messages import Brief, Info
from grader.sandbox.channel import Channel
from grader.sandbox.host.launch import Child

MAX_ON_GPU = 2  # submissions at a time; each has two CUDA contexts, of about 0.5 GB


@dataclass(eq=False)
class _Judge:
    channel: Channel
    child: Child | None = None  # if it was spawned
    info: Info | None = None


@dataclass
class _Work[Key]:
    """A plan, and the judge that it keeps until it is done."""

    key: Key
    plan: Plan[Any]
    judge: _Judge
    step: Step | None = None


class Judges:
    """Starts at once, and waits only when it must.

    Without a `root` to fork from they are spawned, and with `single_use` again for each plan.
    """

    def __init__(
        self, brief: Brief, count: int, home: Path, root: Root | None, single_use: bool
    ) -> None:
        self._brief, self._home, self._root = brief, home, root
        self._single_use = single_use and not root
        self._judges: list[_Judge] = []
        self.busy = False  # a reply is owed, so these judges must not be used again
        sockets = root.start_judges(brief.setup, count) if root else []
        for connection in sockets:
            self._add(_Judge(Channel(connection)))
        try:
            for _ in range(0 if root else count):
                self._spawn()
        except BaseException:
            self.close()
            raise

    def _add(self, judge: _Judge) -> _Judge:
        self._judges.append(judge)
        judge.channel.send_bytes(pickle.dumps(self._brief))
        return judge

    def _spawn(self) -> _Judge:
        terminal = self._brief.setup.debug
        child = Child("grader.engine.judge_server", self._home, forks=False, terminal=terminal)
        return self._add(_Judge(child.channel, child))

    def _drop(self, judge: _Judge) -> None:
        self._judges.remove(judge)
        if judge.child:
            judge.child.kill()
            judge.child.wait()
        judge.channel.socket.close()

    def close(self) -> None:
        for judge in list(self._judges):
            self._drop(judge)
        if self._root:
            with suppress(OSError):
                self._root.stop()

    def __len__(self) -> int:
        return len(self._judges)

    def info(self) -> Info:
        """Wait for every judge to collect the suites, and return what they found."""
        found = [self._ready(judge) for judge in list(self._judges)]
        return found[0]

    def _ready(self, judge: _Judge) -> Info:
        if judge.info is None:
            self.busy, was_busy = True, self.busy
            reply = self._receive(judge)
            if isinstance(reply, Exception):
                raise reply
            judge.info, self.busy = reply, was_busy
        return judge.info

    def _receive(self, judge: _Judge) -> Any:
        try:
            return pickle.loads(judge.channel.receive())
        except EOFError:
            self._drop(judge)
            log = (self._home / "log").read_text(errors="replace")[-2000:]
            return GraderFault(f"A judge ended unexpectedly. {log}".strip())

    def carry_out[Key, T](
        self, plans: Iterable[tuple[Key, Plan[T]]]
    ) -> Iterator[tuple[Key, T | GraderFault]]:
        """Yield each plan's value as it comes. A fault ends one plan, and the rest go on."""
        pending = iter(plans)
        finished: deque[tuple[Key, T | GraderFault]] = deque()
        waiting_for_gpu: deque[_Work[Key]] = deque()
        running = selectors.DefaultSelector()

        def begin(judge: _Judge) -> None:
            if entry := next(pending, None):
                advance(_Work(*entry, judge), entry[1].__next__)

        def advance(work: _Work[Key], resume: Callable[[], Step]) -> None:
            try:
                work.step = resume()
            except (StopIteration, GraderFault) as end:
                finished.append((work.key, end if isinstance(end, GraderFault) else end.value))
                if work.judge in self._judges:
                    begin(self._renewed(work.judge))
            else:
                waiting_for_gpu.append(work) if work.step.on_gpu else send(work)

        def send(work: _Work[Key]) -> None:
            assert work.step
            if work.judge not in self._judges:
                advance(work, lambda: work.plan.throw(GraderFault("Its judge has ended.")))
                return
            self._ready(work.judge)
            with suppress(EOFError):  # found out on receiving
                work.judge.channel.send_bytes(pickle.dumps(work.step.task))
            running.register(work.judge.channel.socket, selectors.EVENT_READ, work)

        def take_reply(work: _Work[Key]) -> None:
            reply = self._receive(work.judge)
            if isinstance(reply, Refused):
                raise reply
            failed = isinstance(reply, GraderFault)
            advance(work, lambda: work.plan.throw(reply) if failed else work.plan.send(reply))

        self.busy = True
        with running:
            for judge in list(self._judges):
                begin(judge)
            while finished or waiting_for_gpu or running.get_map():
                while (
                    waiting_for_gpu
                    and sum(entry.data.step.on_gpu for entry in running.get_map().values())
                    < MAX_ON_GPU
                ):
                    send(waiting_for_gpu.popleft())
                while finished:
                    yield finished.popleft()
                for entry, _ in running.select() if running.get_map() else ():
                    take_reply(running.unregister(entry.fileobj).data)
        for _ in pending:
            raise GraderFault("Every judge has ended. Run the command again to go on.")
        self.busy = False

    def _renewed(self, judge: _Judge) -> _Judge:
        if not self._single_use:
            return judge
        self._drop(judge)
        return self._spawn()

    def rest(self) -> None:
        """Let the judges start their spare sandboxes, now that nobody is waiting."""
        for judge in self._judges:
            if judge.info and not self.busy:
                with suppress(EOFError):
                    judge.channel.send_bytes(b"")

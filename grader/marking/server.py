"""Runs the marking app on loopback, and keeps grades.csv and the pages up to date meanwhile."""

import logging
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from waitress.server import create_server

from grader.course import Assignment, Course
from grader.errors import GraderFault, Refused
from grader.gradebook.store import open_gradebook
from grader.marking.app import create_app
from grader.marking.desk import Desk
from grader.staff.outputs import refresh

_INTERVAL_SECONDS = 2


class _Refresher(threading.Thread):
    """Rewrites the outputs soon after a change, so that no save has to wait for that."""

    def __init__(self, rewrite: Callable[[], object]) -> None:
        super().__init__(daemon=True)
        self.trouble = ""
        self.stale, self._stopping, self._rewrite = threading.Event(), threading.Event(), rewrite
        self.stale.set()  # the last run may have been killed before it could write them

    def run(self) -> None:
        while not self._stopping.wait(_INTERVAL_SECONDS):
            if self.stale.is_set():
                self.stale.clear()
                try:
                    self._rewrite()
                    self.trouble = ""
                except (Refused, GraderFault, OSError) as error:
                    self.trouble = f"Marks are saved, but grades.csv is out of date. {error}"
                    self.stale.set()

    def finish(self) -> None:
        self._stopping.set()
        self.join()
        if self.stale.is_set():
            self._rewrite()


def serve(
    assignment: Assignment, out: Path, *, port: int, author: str, started: Callable[[str], None]
) -> None:
    """Serve until Ctrl-C or a signal to stop. `started` gets the address."""
    course, token = Course(assignment.root), secrets.token_urlsafe(24)
    refresher = _Refresher(lambda: refresh(course.assignment(assignment.id), out))
    with open_gradebook(out / assignment.id) as book, _listen(port) as listener:
        desk = Desk(book, assignment)
        app = create_app(desk, token, author, refresher.stale.set, lambda: refresher.trouble)
        # One thread, so that requests take turns at the desk. That they queue is no news.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = create_server(app, sockets=[listener], threads=1)
        for stop in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
            signal.signal(stop, lambda *_: sys.exit())
        refresher.start()
        try:
            started(f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}")
            server.run()
        finally:
            refresher.finish()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Refused(f"Cannot use port {port}: {error.strerror}. Choose another.") from None

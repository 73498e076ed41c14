"""The marking app's addresses, and who may use them."""

import secrets
import sqlite3
import time
from collections.abc import Callable
from urllib.parse import urlsplit

import msgspec
from flask import Flask, Response, request

from grader.errors import GraderFault, Refused
from grader.marking import views
from grader.marking.changes import AnyChange, Conflict, save
from grader.marking.desk import Desk
from grader.reports import html

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PRESENT_SECONDS = 10


def create_app(
    desk: Desk, token: str, author: str, saved: Callable[[], None], trouble: Callable[[], str]
) -> Flask:
    """Return the app. It calls `saved` after each change, and `trouble` for a warning to show."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 2**22
    readers: dict[str, tuple[float, dict[str, str]]] = {}  # by browser tab: who has what open

    @app.before_request
    def guard() -> Response | None:
        # Any port, since a second person comes through an SSH tunnel.
        if urlsplit(f"//{request.host}").hostname not in ("127.0.0.1", "localhost"):
            return _refusal("This app answers only to 127.0.0.1 and localhost.")
        if request.origin not in (None, f"http://{request.host}"):
            return _refusal("This app answers only to its own page.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            return _refusal("Open the whole address that `grader mark` printed when it started.")
        desk.catch_up()
        return None

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(Refused)
    @app.errorhandler(msgspec.DecodeError)
    def refused(error: Exception) -> Response:
        if isinstance(error, Conflict):
            return _json({"error": str(error), "number": error.number}, 409)
        return _json({"error": str(error)}, 400)

    @app.errorhandler(GraderFault)
    @app.errorhandler(sqlite3.Error)
    def failed(error: Exception) -> Response:
        return _json({"error": f"The gradebook cannot be used just now: {error}"}, 503)

    @app.get("/")
    def page() -> str:
        return views.page(desk, token, author)

    @app.get("/page.css")
    def shared_style() -> Response:
        return Response(html.asset("page.css"), mimetype="text/css")

    @app.get("/search.js")
    def shared_script() -> Response:
        return Response(html.asset("search.js"), mimetype="text/javascript")

    @app.get("/question")
    def question() -> Response:
        return _json(views.question(desk, request.args["question"]))

    @app.get("/answer")
    def answer() -> Response:
        return _json(views.answer(desk, request.args["question"], request.args["student"]))

    @app.get("/students")
    def students() -> Response:
        return _json(views.students(desk))

    @app.get("/student")
    def student() -> Response:
        return _json(views.student(desk, request.args["student"]))

    @app.get("/news")
    def news() -> Response:
        """Note what this tab has open, and tell it what the others have."""
        now, tab = time.monotonic(), request.args["tab"]
        readers[tab] = now, {key: request.args[key] for key in ("author", "question", "student")}
        others = [
            reader
            for other, (when, reader) in readers.items()
            if other != tab and now - when < _PRESENT_SECONDS
        ]
        return _json({"number": desk.marks.number, "others": others, "trouble": trouble()})

    @app.post("/save")
    def change() -> Response:
        save(desk, msgspec.json.decode(request.get_data(), type=AnyChange))
        saved()
        return _json({"number": desk.marks.number})

    return app


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value, enc_hook=str), status, mimetype="application/json")


def _refusal(reason: str) -> Response:
    return Response(reason, 403, mimetype="text/plain")

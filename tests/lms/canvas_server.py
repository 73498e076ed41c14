"""A stand-in for Canvas on loopback, written from the documentation of its API.

A second server plays the file store, which is another site and must never see the token.
"""

import logging
import re
import threading
from contextlib import contextmanager
from itertools import count

from flask import Flask, Response, abort, jsonify, redirect, request
from werkzeug.serving import make_server

TOKEN = "7~madeUpToken0123456789"
ASSIGNMENT = "/api/v1/courses/40/assignments/77"
PAGE_CAP = 50


def _shown(submission):
    extras = {"user", "group", "submission_history", "submission_comments"}
    left_out = extras - {*request.args.getlist("include[]")}
    return {key: value for key, value in submission.items() if key not in left_out}


class Canvas:
    def __init__(self):
        self.assignment = {"id": 77, "name": "Warm-up", "points_possible": 30.0, "due_at": None}
        self.late_policy = None
        self.students = {}  # submissions, by user
        self.files = {}  # (name, content), by id
        self.jobs = {}  # by id
        self.job_fails_after = None  # so many grades
        self.jobs_wait = False
        self.requests = []  # (method, path)
        self.leaked = []  # requests that carried the token where it must not go
        self.before = lambda: None  # may answer in Canvas's place
        self.after = lambda response: response
        self.url = self.store_url = self.next_url = ""
        self._ids = count(9000)

    def enrol(self, user, /, **fields):
        about = {"name": f"Student {user}", "sis_user_id": f"00{user}", "login_id": f"s{user}"}
        blank = {"attempt": None, "submitted_at": None, "workflow_state": "unsubmitted"}
        grade = {"score": None, "entered_score": None, "excused": None, "grader_id": None}
        more = {"submission_history": [], "submission_comments": []}
        own = {"user_id": user, "user": about, "group": {"id": None, "name": None}}
        return self.students.setdefault(user, own | blank | grade | more | fields)

    def hand_in(self, user, files, time="2027-03-04T12:00:00Z", **fields):
        submission = self.enrol(user)
        attachments = []
        for name, content in files.items():
            id = self._keep(name, content if isinstance(content, bytes) else content.encode())
            url = f"{self.url}/files/{id}/download"
            size = len(self.files[id][1])
            attachments.append({"id": id, "display_name": name, "size": size, "url": url})
        attempt = (submission["attempt"] or 0) + 1
        version = {"attempt": attempt, "submitted_at": time, "attachments": attachments}
        submission["submission_history"].append(version)
        submission.update(version, workflow_state="submitted", **fields)

    def set_score(self, user, score):
        self.students[user].update(score=score, entered_score=score, excused=False, grader_id=1)

    def scores(self):
        return {u: "EX" if s["excused"] else s["score"] for u, s in self.students.items()}

    def comments(self, user):
        return self.students[user]["submission_comments"]

    def _post_grade(self, user, fields):
        own = self.students[user]
        spreads = self.assignment.get("group_category_id") and own["group"]["id"]
        if self.assignment.get("grade_group_students_individually"):
            spreads = False
        if "posted_grade" in fields:
            partners = (u for u, s in self.students.items() if s["group"] == own["group"])
            for member in partners if spreads else [user]:
                self.set_score(member, float(fields["posted_grade"]))
        if fields.get("excuse") == "true":
            own.update(excused=True, score=None, entered_score=None)

    def _advance(self, job):
        """A job takes one step each time that it is asked about."""
        if job["workflow_state"] == "queued" and not self.jobs_wait:
            job["workflow_state"] = "running"
        elif job["workflow_state"] == "running":
            for user, fields in job["grades"][: self.job_fails_after]:
                self._post_grade(user, fields)
            job["workflow_state"] = "completed" if self.job_fails_after is None else "failed"

    def _progress(self, id):
        state = self.jobs[id]["workflow_state"]
        return {"id": id, "workflow_state": state, "url": f"{self.url}/api/v1/progress/{id}"}

    def _keep(self, name, content):
        self.files[id := next(self._ids)] = name, content
        return id

    def _api(self):
        app = Flask("canvas")

        @app.before_request
        def check():
            self.requests.append((request.method, request.path))
            if request.headers.get("Authorization") != f"Bearer {TOKEN}":
                errors = {"errors": [{"message": "Invalid access token."}]}
                return errors, 401, {"WWW-Authenticate": 'Bearer realm="canvas-lms"'}
            return self.before()

        app.after_request(lambda response: self.after(response))
        app.get(ASSIGNMENT, endpoint="assignment")(lambda: self.assignment)

        @app.get("/api/v1/courses/40/late_policy")
        def late_policy():
            return {"late_policy": self.late_policy} if self.late_policy else abort(404)

        @app.get(f"{ASSIGNMENT}/submissions")
        def submissions():
            include = request.args.getlist("include[]")
            size = min(request.args.get("per_page", 10, int), PAGE_CAP)
            start = request.args.get("bookmark", 0, int)
            page = [*self.students.values()][start : start + size]
            response = jsonify([_shown(submission) for submission in page])
            if start + size < len(self.students):
                query = "".join(f"&include[]={name}" for name in include)
                url = f"{self.next_url}{request.path}?bookmark={start + size}&per_page={size}"
                response.headers["link"] = f'<{url}{query}>; rel="next"'
            return response

        @app.get(f"{ASSIGNMENT}/submissions/<int:user>")
        def submission(user):
            return _shown(self.students[user])

        @app.put(f"{ASSIGNMENT}/submissions/<int:user>")
        def update(user):
            own, form = self.students[user], request.form
            given = (key for key in ("posted_grade", "excuse") if f"submission[{key}]" in form)
            self._post_grade(user, {key: form[f"submission[{key}]"] for key in given})
            if "comment[text_comment]" in form:
                files = [self.files[id] for id in form.getlist("comment[file_ids][]", int)]
                attached = [{"display_name": n, "text": data.decode()} for n, data in files]
                comment = {"comment": form["comment[text_comment]"], "attachments": attached}
                own["submission_comments"].append(comment)
            return {"user_id": user, "score": own["score"]}

        @app.post(f"{ASSIGNMENT}/submissions/update_grades")
        def update_grades():
            grades = []
            for key, value in request.form.items():
                user, field = re.fullmatch(r"grade_data\[(\d+)\]\[(\w+)\]", key).groups()
                grades.append((int(user), {field: value}))
            self.jobs[id := next(self._ids)] = {"workflow_state": "queued", "grades": grades}
            return self._progress(id)

        @app.get("/api/v1/progress/<int:id>")
        def progress(id):
            self._advance(self.jobs[id])
            return self._progress(id)

        @app.post(f"{ASSIGNMENT}/submissions/<int:user>/comments/files")
        def offer_upload(user):
            params = {"key": f"{user}/{request.form['name']}", "size": request.form["size"]}
            return {"upload_url": f"{self.store_url}/upload", "upload_params": params}

        app.get("/api/v1/files/<int:id>/create_success", endpoint="made")(lambda id: {"id": id})

        @app.get("/files/<int:id>/download")
        def download(id):
            return redirect(f"{self.store_url}/blob/{id}") if id in self.files else abort(404)

        return app

    def _store(self):
        app = Flask("store")

        @app.before_request
        def check():
            if TOKEN in f"{request.headers}{request.url}":
                self.leaked.append(request.path)

        app.after_request(lambda response: self.after(response))
        app.get("/blob/<int:id>", endpoint="blob")(lambda id: Response(self.files[id][1]))

        @app.post("/upload")
        def upload():
            content = request.files["file"].read()
            assert int(request.form["size"]) == len(content)
            id = self._keep(request.form["key"].partition("/")[2], content)
            return redirect(f"{self.url}/api/v1/files/{id}/create_success", 303)

        return app


@contextmanager
def _serving(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


@contextmanager
def running():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    canvas = Canvas()
    with _serving(canvas._api()) as canvas.url, _serving(canvas._store()) as canvas.store_url:
        canvas.next_url = canvas.url
        yield canvas

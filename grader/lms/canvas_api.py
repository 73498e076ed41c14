"""One assignment in Canvas, through its API."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from typing import IO
from urllib.parse import urljoin, urlsplit

import msgspec
import requests
from canvasapi import exceptions
from canvasapi.paginated_list import PaginatedList
from canvasapi.requester import Requester
from canvasapi.util import combine_kwargs
from msgspec import Struct

from grader.course import Assignment, Course
from grader.errors import Refused
from grader.lms.canvas_http import Session, Unavailable
from grader.lms.canvas_objects import (
    EXCUSED,
    Attachment,
    CanvasAssignment,
    CanvasSubmission,
    Entered,
)

_JOB_PAUSES = (0.25, 0.25, 0.5, 1, *[2] * 29)  # seconds between two looks at a job: a minute in all
_TOKEN = "CANVAS_TOKEN"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Rejected(Refused):
    """Canvas will not do it, and asking again would not help."""


class NotFound(Rejected):
    """Canvas has nothing at that address."""


class _LatePolicy(Struct):
    late_submission_deduction_enabled: bool | None = None
    late_submission_deduction: Decimal | None = None


class _LatePolicyReply(Struct):
    late_policy: _LatePolicy


class _UploadPlace(Struct):
    upload_url: str
    upload_params: dict[str, object] = {}


class _File(Struct):
    id: int


class _Job(Struct):
    id: int
    workflow_state: str = "queued"


class Canvas:
    """The assignment that course.toml and assignment.toml name."""

    def __init__(self, assignment: Assignment) -> None:
        course = Course(assignment.root).settings().canvas
        if not (course.url and course.course):
            raise Refused(
                "course.toml does not name the course in Canvas. Under [canvas], set url and "
                "course: https://canvas.example.edu/courses/4021 has the course 4021."
            )
        if not assignment.canvas.assignment:
            raise Refused(
                f"{assignment.folder / 'assignment.toml'} does not name the assignment in Canvas. "
                "Under [canvas], set assignment to the number at the end of its address there."
            )
        self._session = Session(_site(course.url))
        self._requester = Requester(self._session.site, _token())
        self._requester._session = self._session  # canvasapi neither retries nor times out
        self._course = f"courses/{course.course}"
        self.path = f"{self._course}/assignments/{assignment.canvas.assignment}"

    def assignment(self) -> CanvasAssignment:
        """Return the assignment, with the due date of the class and not of some section."""
        try:
            return self._call(CanvasAssignment, "GET", self.path, override_assignment_dates=False)
        except NotFound:
            raise Refused(
                f"There is no assignment at {self._session.site}/{self.path}. "
                "Check the numbers under [canvas] in course.toml and assignment.toml."
            ) from None

    def submissions(self, *include: str) -> list[CanvasSubmission]:
        """Return every student's, with their user, their group and whatever else is named."""
        wanted = combine_kwargs(include=["user", "group", *include])
        url = f"{self.path}/submissions"
        with _translated("list the submissions"):
            pages = PaginatedList(lambda _, one: one, self._requester, "GET", url, _kwargs=wanted)
            found = msgspec.convert(list(pages), list[CanvasSubmission], strict=False)
        # A student who enrols meanwhile shifts the pages, so that another comes twice.
        return list({submission.user_id: submission for submission in found}.values())

    def submission(self, user: int) -> CanvasSubmission:
        return self._call(CanvasSubmission, "GET", f"{self.path}/submissions/{user}")

    def deducts_for_lateness(self) -> bool:
        try:
            policy = self._call(_LatePolicyReply, "GET", f"{self._course}/late_policy").late_policy
        except NotFound:
            return False
        enabled = policy.late_submission_deduction_enabled
        return bool(enabled) and policy.late_submission_deduction != 0

    def download(self, attachment: Attachment, file: IO[bytes]) -> None:
        """Write the whole attachment to a file, or raise."""
        size = 0
        with _translated(f"send {attachment.display_name}"), self._get(attachment.url) as reply:
            for piece in reply.iter_content(2**16):
                if (size := size + file.write(piece)) > attachment.size:
                    break
        if size != attachment.size:
            raise Unavailable(f"The download of {attachment.display_name} broke off.")

    def attach(self, user: int, name: str, data: bytes) -> int:
        """Upload a file for a comment, and return its id. The student does not see it yet."""
        url = f"{self.path}/submissions/{user}/comments/files"
        place = self._call(_UploadPlace, "POST", url, name=name, size=len(data))
        with _translated("take the feedback"):
            reply = self._session.post(
                place.upload_url,
                data=place.upload_params,
                files={"file": (name, data, "text/html")},
                allow_redirects=False,  # this request must lack the token, and the next have it
            )
            reply.raise_for_status()
            if location := reply.headers.get("Location"):
                reply = self._get(urljoin(place.upload_url, location))
            return msgspec.json.decode(reply.content, type=_File, strict=False).id

    def start_job(self, grades: Mapping[int, Entered]) -> int:
        """Queue a job that posts grades by user, and return its id."""
        fields = {user: _as_fields(grade) for user, grade in grades.items()}
        url = f"{self.path}/submissions/update_grades"
        return self._call(_Job, "POST", url, grade_data=fields).id

    def wait_for(self, job: int) -> bool:
        """Return whether a job ends within a minute. One that fails may have done a part."""
        for pause in _JOB_PAUSES:
            try:
                state = self._call(_Job, "GET", f"progress/{job}").workflow_state
            except Rejected:  # it has expired, or it is another TA's
                return True
            if state not in ("queued", "running"):
                return True
            time.sleep(pause)
        return False

    def update(self, user: int, grade: Entered, comment: Mapping[str, object]) -> None:
        """Post one student's grade and comment. Either may be empty."""
        url = f"{self.path}/submissions/{user}"
        self._call(dict, "PUT", url, submission=_as_fields(grade) if grade else {}, comment=comment)

    def _call[T](self, kind: type[T], method: str, url: str, **arguments: object) -> T:
        with _translated(f"{'read' if method == 'GET' else 'change'} {url}"):
            reply = self._requester.request(method, url, _kwargs=combine_kwargs(**arguments))
            return msgspec.json.decode(reply.content, type=kind, strict=False)

    def _get(self, url: str | None) -> requests.Response:
        """Fetch an address that Canvas gave, which may be another site's."""
        url = urljoin(self._session.site, url)
        token = {"Authorization": f"Bearer {self._requester.access_token}"}
        reply = self._session.get(
            url, headers=token if self._session.is_ours(url) else {}, stream=True
        )
        if reply.status_code == 404:
            raise exceptions.ResourceDoesNotExist("")
        reply.raise_for_status()
        return reply


def _as_fields(grade: Entered) -> dict[str, object]:
    return {"excuse": True} if grade == EXCUSED else {"posted_grade": grade}


@contextmanager
def _translated(action: str) -> Iterator[None]:
    """Turn failures into messages. None repeats a reply, which could echo the token."""
    try:
        yield
    except exceptions.ResourceDoesNotExist:
        raise NotFound(f"Canvas cannot {action}: it is not there.") from None
    except exceptions.InvalidAccessToken:
        raise Refused(
            f"Canvas does not accept the token in {_TOKEN}. It may have expired: make a new one "
            "there under Account, Settings, New Access Token."
        ) from None
    except exceptions.Unauthorized, exceptions.Forbidden:
        raise Rejected(
            f"Canvas does not let the token in {_TOKEN} {action}. Check that the token is right, "
            "and that its owner may grade in this course."
        ) from None
    except exceptions.CanvasException, requests.HTTPError:
        raise Rejected(f"Canvas refused to {action}.") from None
    except ValueError, AttributeError:  # canvasapi takes the shape of a reply for granted
        raise Unavailable(
            f"The reply was not Canvas's usual one when it was asked to {action}. "
            "Check url under [canvas] in course.toml."
        ) from None
    except requests.RequestException:
        raise Unavailable(f"The reply broke off when Canvas was asked to {action}.") from None


def _site(url: str) -> str:
    """Return the scheme and host of an address, which may have been copied from a browser."""
    try:
        parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
        secure = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
    except ValueError:
        secure = False
    if not secure or not parts.hostname or "@" in parts.netloc:
        raise Refused(
            "In course.toml, url under [canvas] must be like https://canvas.example.edu, "
            "so that the token travels encrypted."
        )
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(':443')}"


def _token() -> str:
    token = os.environ.get(_TOKEN, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        problem = "holds spaces or unusual characters" if token else "is not set"
        raise Refused(
            f"{_TOKEN} {problem}. In Canvas, choose Account, Settings, New Access Token, "
            "and put the token in that environment variable."
        )
    return token

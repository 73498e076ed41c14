"""The keys of course.toml, which holds what is the same all term."""

from msgspec import Struct

from grader.course.late import LatePolicy

FILE = "course.toml"


class CanvasCourse(Struct, frozen=True):
    url: str | None = None
    course: int | None = None


class CourseSettings(Struct, frozen=True):
    roster: str | None = None  # a path from the course's folder
    late: LatePolicy = LatePolicy()  # the defaults of every assignment
    canvas: CanvasCourse = CanvasCourse()

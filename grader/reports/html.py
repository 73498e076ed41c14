"""The class report and the feedback pages. Each is one file that needs nothing else."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from grader.gradebook.grades import Grade, Grades
from grader.reports import statistics
from grader.reports.text import printable
from grader.result import ExerciseResult
from grader.submission import Submission

FEEDBACK_MARK = b'<meta name="generator" content="grader">'

_TEMPLATES = Path(__file__).with_name("templates")
_environment = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    autoescape=True,
    auto_reload=False,
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@cache
def _parts() -> Any:
    return _environment.get_template("parts.html").module


@cache
def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


@lru_cache(maxsize=1024)
def _exercise(exercise: ExerciseResult) -> Markup:
    """Most of a class share their outcome on an exercise, so each is drawn once."""
    return Markup(_parts().exercise(exercise))


def _json(value: object) -> Markup:
    """For the inside of a script element, which ends at `</` and is confused by `<!`."""
    text = msgspec.json.encode(value, enc_hook=str).decode()
    return Markup(text.replace("</", r"<\/").replace("<!", r"\u003c!"))


_environment.globals.update(asset=_asset, draw=_exercise, json=_json)


def page_names(grades: Grades) -> dict[str, str]:
    """A file name for each id that is safe and distinct on every file system."""
    plain = {g.id: re.sub(r"^\W|[^\w.@-]", "_", g.id)[:60] for g in grades.rows}
    uses = Counter(name.casefold() for name in plain.values())
    return {
        id: f"{name}.html"
        if name == id and uses[name.casefold()] == 1
        else f"{name}-{hashlib.sha256(id.encode()).hexdigest()[:8]}.html"
        for id, name in plain.items()
    }


def feedback_pages(grades: Grades) -> Iterator[tuple[Grade, bytes]]:
    """The template gets no hidden detail, and none of the TA's notes or reasons."""
    template, maximum = _environment.get_template("feedback.html"), grades.max_score
    for grade in grades.rows:
        if grade.record:
            result = grade.record.result.for_student()
            page = template.render(
                assignment=grades.assignment,
                who=f"{grade.name} ({grade.id})" if grade.name else grade.id,
                file=grade.file,
                result=result,
                summary=_parts().summary(grade, maximum, result),
            )
            yield grade, page.encode()


def report(grades: Grades, submission: Callable[[str], Submission]) -> Iterator[bytes]:
    """In pieces, so that a large class's code is never in memory at once."""
    outcomes = statistics.outcomes(grades)
    numbers = {exercise: number for number, exercise in enumerate(outcomes)}
    maximum = grades.max_score

    def detail(grade: Grade) -> dict[str, object]:
        """What the page's script needs to show one student."""
        result = grade.record.result if grade.record else None
        hash = grade.submission
        return {
            "summary": _parts().summary(grade, maximum, result),
            "staff": _parts().for_staff(grade),
            "exercises": [numbers[e] for e in result.exercises] if result else [],
            "code": submission(hash).sources if hash else (),
        }

    stream = _environment.get_template("report.html").stream(
        grades=grades,
        assignment=grades.assignment,
        maximum=maximum,
        row_of={grade.id: row for row, grade in enumerate(grades.rows)},
        counts=Counter(grade.status for grade in grades.rows),
        judged=sum(grade.record is not None for grade in grades.rows),
        devices=sorted({d for g in grades.rows if g.record for d in g.record.result.devices}),
        averages=statistics.averages(grades),
        bins=statistics.histogram(grades),
        rates=statistics.pass_rates(outcomes),
        causes=statistics.causes(outcomes),
        outcomes=outcomes,
        cells={exercise: _parts().cell(exercise) for exercise in outcomes},
        detail=detail,
    )
    stream.enable_buffering(200)
    return map(str.encode, stream)

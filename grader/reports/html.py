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
from grader.reports.scores import explain_score
from grader.reports.text import counted, printable
from grader.result import ExerciseResult
from grader.submission import Submission

FEEDBACK_MARK = b'<meta name="generator" content="grader">'

_TEMPLATES = Path(__file__).with_name("templates")
environment = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    autoescape=True,
    auto_reload=False,
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def with_templates(folder: Path) -> Environment:
    """Return an environment that has another package's templates as well as these."""
    return environment.overlay(loader=FileSystemLoader([folder, _TEMPLATES]))


def compile_templates() -> None:
    """Do now what the first page would, as a command may while it waits."""
    for name in ("page.html", "parts.html", "report.html", "feedback.html"):
        environment.get_template(name)


@cache
def _parts() -> Any:
    return environment.get_template("parts.html").module


@cache
def asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


@lru_cache(maxsize=1024)
def _exercise(exercise: ExerciseResult) -> Markup:
    """Most of a class share their outcome on an exercise, so each is drawn once."""
    return Markup(_parts().exercise(exercise))


def _json(value: object) -> Markup:
    """Return JSON for a script element, which ends at `</` and is confused by `<!`."""
    text = msgspec.json.encode(value, enc_hook=str).decode()
    return Markup(text.replace("</", r"<\/").replace("<!", r"\u003c!"))


def _who(grade: Grade) -> str:
    return f"{grade.name} ({grade.id})" if grade.name else grade.id


def search_words(grade: Grade) -> str:
    """Return all by which a TA may look for a student."""
    ids = grade.person.ids.values() if grade.person else ()
    words = grade.id, grade.name, *ids, *(handin.id for handin in grade.own)
    return " ".join(dict.fromkeys([*words, grade.group, grade.status]))


environment.globals.update(
    asset=asset,
    counted=counted,
    draw=_exercise,
    explain_score=explain_score,
    json=_json,
    search_words=search_words,
    who=_who,
)


def page_names(grades: Grades) -> dict[str, str]:
    """Return a file name for each id that is safe and distinct on every file system."""
    plain = {g.id: re.sub(r"^\W|[^\w.@-]", "_", g.id)[:60] for g in grades.rows}
    uses = Counter(name.casefold() for name in plain.values())
    return {
        id: f"{name}.html"
        if name == id and uses[name.casefold()] == 1
        else f"{name}-{hashlib.sha256(id.encode()).hexdigest()[:8]}.html"
        for id, name in plain.items()
    }


def _has_page(grade: Grade) -> bool:
    return bool(grade.record or grade.marked.comments or grade.marked.marks)


def feedback_pages(grades: Grades) -> Iterator[tuple[Grade, bytes]]:
    """Yield each student's page, which has no hidden detail and none of the staff's notes."""
    template = environment.get_template("feedback.html")
    for grade in filter(_has_page, grades.rows):
        result = grade.record.result.for_student() if grade.record else None
        page = template.render(
            assignment=grades.assignment,
            who=_who(grade),
            group=grade.group,
            file=grade.file,
            result=result,
            summary=_parts().summary(grade, grades.assignment, result),
        )
        yield grade, page.encode()


def report(grades: Grades, submission: Callable[[str], Submission]) -> Iterator[bytes]:
    """Yield the class report in pieces, so that a large class's code is never in memory at once."""
    outcomes = statistics.outcomes(grades)
    numbers = {exercise: number for number, exercise in enumerate(outcomes)}
    assignment, pages = grades.assignment, page_names(grades)

    def detail(grade: Grade) -> dict[str, object]:
        """Return what the page's script needs to show one student."""
        result = grade.record.result if grade.record else None
        return {
            "summary": _parts().summary(grade, assignment, result),
            "staff": _parts().for_staff(grade),
            "exercises": [numbers[e] for e in result.exercises] if result else [],
            "code": submission(grade.submission).sources if grade.submission else (),
            "page": pages[grade.id] if _has_page(grade) else None,
        }

    stream = environment.get_template("report.html").stream(
        grades=grades,
        assignment=assignment,
        maximum=grades.max_score,
        in_process=[name for name, e in assignment.exercises.items() if e.in_process is not None],
        grouped=any(grade.group for grade in grades.rows),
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

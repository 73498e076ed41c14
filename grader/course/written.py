"""Written answers: the blank place for each, and what a student wrote there.

An answer stands under a heading that holds its question's name, in answers.md or in a notebook's
Markdown. It ends at the next heading of the same or a higher level, or at another question's.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import dropwhile

from msgspec import Struct

from grader.course.assignment import Assignment, Settings
from grader.submission import Submission
from grader.tables import decode

FILE = "answers.md"
PLACEHOLDER = "*Write your answer here.*"

_FILE_NAME = re.compile(r"(?i)answers?[^/]{0,40}\.(md|markdown|txt)$")
_PLACEHOLDERS = re.compile(
    r"(?i)[*_]{0,2}(?:write |type )?your answer here(?:, replacing this text)?\.?[*_]{0,2}"
)
_LABEL = re.compile(r"(?i)[\W_]*+(?:(?:my |your )?(?:answer|solution|response)|todo)?[\W_]*+")
_FENCE = re.compile(r"\s*(?:`{3,}+(?!.*`)|~{3,})")
_HEADING = re.compile(r"(?i)\s*(?:(?P<marks>#{1,6})(?P<space>\s)?|<h(?P<tag>[1-6])\b)")
_UNDERLINE = re.compile(r"\s*(?:=+|-{2,})\s*")
_BOLD = re.compile(r"\s*(\*\*|__|<b>|<strong>)")
_BOLD_LEVEL = 7
_LONGEST_HEADING = 300
# Jupyter exports Markdown cells to a script as comments, and Colab as strings.
_EXPORTED = re.compile(r'(?ms)^"""(.*?)"""|((?:^#(?! In\[| %%)[^\n]*\n+)+)')


class _Line(Struct, frozen=True):
    text: str
    level: int = 0  # of a heading
    question: str | None = None  # that the heading names


def blank(assignment: Settings, name: str) -> str:
    """Return the Markdown in which a student answers one question: a cell of their notebook."""
    question = assignment.questions[name]
    points = f"{question.points.normalize():f} point{'s' * (question.points != 1)}"
    return f"## Question `{name}` ({points})\n\n{question.prompt.strip()}\n\n{PLACEHOLDER}"


def blank_file(assignment: Settings) -> str:
    """Return the text of answers.md as a student gets it."""
    places = (blank(assignment, name) for name in assignment.questions)
    return "\n\n".join([f"# {assignment.title}: written answers", *places]) + "\n"


def holds_answers(name: str) -> bool:
    """Return whether a file is answers.md, perhaps as an editor or an LMS has renamed it."""
    return bool(_FILE_NAME.search(name))


def answers(assignment: Assignment, submission: Submission) -> dict[str, str]:
    """Return the Markdown of each question's answer, which is empty where there is none.

    Where a question is answered differently in several places, all of them are returned.
    """
    if not assignment.questions:
        return {}
    found = _written(assignment, submission)
    return {name: found.get(name, "") for name in assignment.questions}


def stray_text(assignment: Assignment, submission: Submission) -> str:
    """Return the Markdown under no question's heading, where a lost answer may be."""
    return _written(assignment, submission).get(None, "")


def _written(assignment: Assignment, submission: Submission) -> dict[str | None, str]:
    handout = assignment.folder / "README.md"
    staff = [handout.read_text("utf-8", "replace") if handout.is_file() else ""]
    staff.append(blank_file(assignment))
    given = {_plain(part) for text in staff for part in (*_paragraphs(text), *text.split("\n"))}
    found: defaultdict[str | None, dict[str, str]] = defaultdict(dict)
    for document in _documents(submission):
        for name, section in _sections(document, assignment.questions):
            if text := _own_words(section, given):
                found[name].setdefault(_plain(text), text)
    return {name: "\n\n---\n\n".join(texts.values()) for name, texts in found.items()}


def _documents(submission: Submission) -> Iterator[list[str]]:
    """Yield the Markdown of each file that can hold answers, cell by cell."""
    for name, data in sorted(submission.files.items()):
        if holds_answers(name):
            yield [decode(data)[0]]
    for _, cells in sorted(submission.notebooks.items()):
        yield [cell.text for cell in cells if cell.markdown]
    if not submission.notebooks and submission.main in submission.files:
        script = decode(submission.files[submission.main])[0]
        for string, comments in _EXPORTED.findall(script.replace("\r\n", "\n") + "\n"):
            text = string or re.sub(r"(?m)^# ?", "", comments)
            if re.search(r"(?m)^#+ \w|^#+ `", text):
                yield [text]


def _sections(cells: list[str], names: Iterable[str]) -> Iterator[tuple[str | None, str]]:
    """Split a document into the text under each question's heading, and the text between."""
    spellings = {name: _words(name) for name in names}
    lines = [line for cell in cells for line in _lines(cell, spellings)]
    highest = {line.question: line.level for line in sorted(lines, key=lambda line: -line.level)}
    heading, body = _Line(""), list[str]()
    for line in lines:
        inside = heading.question is not None and line.level > heading.level
        # A subheading of an answer may mention a question that has its own heading elsewhere.
        if line.question and not (inside and highest[line.question] <= heading.level):
            yield heading.question, "\n".join(body)
            heading, body = line, []
        elif heading.question and line.level and not inside and not _LABEL.fullmatch(line.text):
            yield heading.question, "\n".join(body)
            heading, body = _Line(""), [line.text]
        else:
            body.append(line.text)
    yield heading.question, "\n".join(body)


def _lines(cell: str, spellings: dict[str, str]) -> Iterator[_Line]:
    """Find the headings, also those that a Markdown parser would not take for one."""
    texts = [*cell.splitlines(), ""]
    fences = [number for number, text in enumerate(texts) if _FENCE.match(text)]
    # A fence that is never closed must not swallow the questions after it.
    code = {n for start, end in zip(fences[::2], fences[1::2]) for n in range(start, end + 1)}
    underline = None
    for number, text in enumerate(texts):
        if number == underline:
            continue
        if number in code or not text.strip():
            yield _Line(text)
            continue
        words = _words(text[:_LONGEST_HEADING])
        named = [name for name, spelling in spellings.items() if spelling in words]
        question = max(named, key=lambda name: (len(name), name in text), default=None)
        heading = _HEADING.match(text)
        if heading and (question or heading["space"] or heading["tag"]):
            yield _Line(text, int(heading["tag"] or len(heading["marks"])), question)
        elif question and _UNDERLINE.fullmatch(texts[number + 1]) and _is_title(text):
            underline = number + 1
            yield _Line(text, 1 if "=" in texts[underline] else 2, question)
        elif question and (words == spellings[question] or _is_bold(text)):
            yield _Line(text, _BOLD_LEVEL, question)
        else:
            yield _Line(text)


def _is_title(line: str) -> bool:
    """Tell an underlined heading from an answer's last sentence above a rule."""
    return not line.rstrip().endswith(".")


def _is_bold(line: str) -> bool:
    return bool(_BOLD.match(line)) and line.rstrip(" :.").endswith(("**", "__", ">", ")"))


def _words(text: str) -> str:
    """Spell `why_zero_grad`, `Why zero grad?` and `why\\_zero\\_grad` alike."""
    text = unicodedata.normalize("NFKC", re.sub(r"<[^<>]*>|\([\d.]+ (?i:points?|pts)\)", "", text))
    return f" {' '.join(re.findall(r'[^\W\d_]+|\d+', text.casefold()))} "


def _own_words(section: str, given: set[str]) -> str:
    """Drop the placeholder, and the staff's text before and after the student's."""

    def is_given(text: str) -> bool:
        return _plain(text) in given or bool(_LABEL.fullmatch(text))

    def all_given(paragraph: str) -> bool:
        return is_given(paragraph) or all(map(is_given, paragraph.split("\n")))

    paragraphs = _paragraphs(_PLACEHOLDERS.sub("", section))
    from_the_end = dropwhile(all_given, reversed([*dropwhile(all_given, paragraphs)]))
    return "\n\n".join(reversed([*from_the_end])).strip()


def _paragraphs(text: str) -> list[str]:
    return "\n".join(line if line.strip() else "" for line in text.split("\n")).split("\n\n")


def _plain(text: str) -> str:
    """Ignore emphasis, quoting and how lines are wrapped."""
    return " ".join(re.sub(r"(?m)^>|[*_]", "", text).split())

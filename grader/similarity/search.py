"""`grader similar`: compares the submissions in a gradebook, and writes the pairs beside it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from grader.course import Assignment
from grader.course.files import tree
from grader.gradebook.derive import derive
from grader.gradebook.grades import Grade
from grader.gradebook.store import open_gradebook
from grader.reports import html
from grader.reports.sheets import as_csv
from grader.similarity.fragments import blocks, fragments
from grader.similarity.passages import Excerpt, passages
from grader.similarity.ranking import Index
from grader.staff.outputs import write_file
from grader.submission import Cell, Source, Submission

PAIRS_DRAWN = 50
_FENCED = re.compile(r"^ *```py\w*\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


class Author(Struct, frozen=True):
    """A student, or the members of a group, with the hash of their submission."""

    members: tuple[Grade, ...]
    group: str
    submission: str

    @property
    def id(self) -> str:
        return self.members[0].id


class Lead(Struct, frozen=True):
    first: Author
    second: Author
    similarity: float
    passages: list[tuple[Excerpt, Excerpt]]  # for the pairs that are drawn


class Search(Struct, frozen=True):
    compared: int
    leads: list[Lead]
    page: Path
    table: Path


def find_similar(assignment: Assignment, out: Path) -> Search:
    """Write similar.html and similar.csv, and return what they hold."""
    given = fragments(_staff_code(assignment))
    with open_gradebook(out / assignment.id) as book:
        authors = _authors(derive(book, assignment).rows)

        def code(author: Author) -> list[Source]:
            return book.code(author.submission).sources

        index = Index(fragments(code(author)) - given for author in authors)
        leads: list[Lead] = []
        for pair in index.pairs():
            first, second = authors[pair.first], authors[pair.second]
            if first.group and first.group == second.group:
                continue
            drawn = []
            if len(leads) < PAIRS_DRAWN:
                drawn = passages(blocks(code(first)), blocks(code(second)), index.weight)
            leads.append(Lead(first, second, pair.similarity, drawn))
    search = Search(len(authors), leads, book.folder / "similar.html", book.folder / "similar.csv")
    rows = [(lead.first.id, lead.second.id, lead.similarity) for lead in leads]
    write_file(search.table, [as_csv([("student_a", "student_b", "similarity"), *rows])])
    write_file(search.page, [_page(assignment, search).encode()])
    return search


def _authors(grades: list[Grade]) -> list[Author]:
    teams = defaultdict(list)
    for grade in grades:
        if grade.submission:
            group = " ".join(grade.group.casefold().split())
            teams[group, grade.submission, "" if group else grade.id].append(grade)
    return [Author(tuple(team), group, hash) for (group, hash, _), team in teams.items()]


def _staff_code(assignment: Assignment) -> Iterator[Source]:
    """Yield all the code that every student was given, the handout's examples included."""
    paths = [*tree(assignment.folder).values(), *assignment.shared_modules]
    for path in paths:
        if path.suffix == ".py":
            yield from Submission(path.name, {path.name: path.read_bytes()}).sources
        elif path.suffix == ".md":
            examples = _FENCED.findall(path.read_text(encoding="utf-8", errors="replace"))
            yield Source(path.name, tuple(map(Cell, ["import torch", *examples])))


def _page(assignment: Assignment, search: Search) -> str:
    environment = html.with_templates(Path(__file__).with_name("templates"))
    template = environment.get_template("similar.html")
    return template.render(assignment=assignment, search=search, drawn=search.leads[:PAIRS_DRAWN])

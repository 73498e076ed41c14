"""Joins the rows of several assignments that belong to one student."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from grader.gradebook.grades import Grade, Grades
from grader.lms.directory import Directory
from grader.lms.roster import Person, Roster
from grader.tables import squash

_RENUMBERED = ("moodle", "canvas-anonymous")  # their ids hold for one assignment only


class Student(Struct):
    id: str
    name: str
    grades: dict[str, Grade] = {}  # by assignment
    by_name: bool = False  # nothing but a name could join their rows


def join(term: Sequence[Grades], roster: Roster | None = None) -> list[Student]:
    """Return each student once, in the order of their ids. Two of one assignment stay two."""
    rosters = [
        roster.people if roster else (),
        *([g.person for g in t.rows if g.person] for t in term),
    ]
    people, merged = _merge(rosters)
    everyone = Roster(tuple(people.values()))
    students: dict[Hashable, Student] = {}
    for grades, ids in zip(term, merged[1:]):
        assignment = grades.assignment.id
        strangers = [grade for grade in grades.rows if not grade.person]
        directory = Directory([grade.handin or grade.own[-1] for grade in strangers], everyone)
        names = Counter(squash(grade.name) for grade in grades.rows)
        for grade in [*(g for g in grades.rows if g.person), *strangers]:
            handin = None if grade.person else grade.handin or grade.own[-1]
            [id, *others] = directory.owners(handin) if handin else [ids[grade.id]]
            key: Hashable = id
            student = Student(id, people[id].name if id in people else grade.name)
            if handin and handin.layout in _RENUMBERED and (others or id not in people):
                name = squash(grade.name)
                key = ("name", name) if name and names[name] == 1 else (assignment, grade.id)
                student = Student(grade.id, grade.name, by_name=True)
            if key in students and assignment in students[key].grades:
                key, student = (assignment, grade.id), Student(grade.id, grade.name)
            student = students.setdefault(key, student)
            student.grades[assignment] = grade
            student.name = student.name or grade.name
    return sorted(students.values(), key=lambda student: student.id)


def _merge(rosters: Iterable[Sequence[Person]]) -> tuple[dict[str, Person], list[dict[str, str]]]:
    """Return the people of all the rosters, and for each roster what its ids have become."""
    people: dict[str, Person] = {}
    known: defaultdict[Hashable, set[str]] = defaultdict(set)
    merged = []
    for roster in rosters:
        ids = {}
        for person in roster:
            matches = (min(known[key]) for key in _keys(person) if len(known[key]) == 1)
            ids[person.id] = next(matches, person.id)
        for person in roster:
            id = ids[person.id]
            first = people.get(id, person)
            lasting = {k: v for k, v in (person.ids | first.ids).items() if k != "participant"}
            people[id] = replace(first, id=id, ids=lasting, group="")
            for key in _keys(person):
                known[key].add(id)
        merged.append(ids)
    return people, merged


def _keys(person: Person) -> list[Hashable]:
    """Return what identifies a person on any roster. A number does so only under its heading."""
    ids = [(key, value) for key, value in person.ids.items() if key != "participant"]
    return [(key, value) if value.isdigit() else value.casefold() for key, value in ids]

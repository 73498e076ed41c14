"""Joins the rows of several assignments that belong to one student."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from msgspec import Struct

from grader.gradebook.grades import Grade, Grades
from grader.lms.directory import Directory
from grader.lms.handin import HandIn
from grader.lms.roster import Person, Roster
from grader.tables import squash

_RENUMBERED = ("moodle", "canvas-anonymous")  # their ids hold for one assignment only
_OWN_NUMBERS = ("canvas", "brightspace")  # one of which can be someone else's student number


class Student(Struct):
    id: str
    name: str
    grades: dict[str, Grade] = {}  # by assignment
    by_name: bool = False  # nothing but a name could join their rows


def join(term: Sequence[Grades], roster: Roster | None = None) -> list[Student]:
    """Return each student once, in the order of their ids. Two of one assignment stay two."""
    people = _People()
    people.add(roster.people if roster else ())
    listed = [people.add([g.person for g in grades.rows if g.person]) for grades in term]
    students: list[Student] = []
    known: dict[Hashable, Student] = {}
    for grades, ids in zip(term, listed):
        assignment = grades.assignment.id
        for grade, new, keys in _identities(grades, ids, people.by_id):
            same = (known[key] for key in keys if key in known)
            student = next((s for s in same if assignment not in s.grades), new)
            if student is new:
                students.append(new)
            student.grades[assignment] = grade
            student.name = student.name or grade.name
            for key in keys:
                known.setdefault(key, student)
    return sorted(students, key=lambda student: student.id)


def _identities(
    grades: Grades, ids: dict[str, str], people: dict[str, Person]
) -> Iterator[tuple[Grade, Student, list[Hashable]]]:
    """Yield each grade with its student, and the keys by which other assignments know them."""
    strangers = {g.id: g.handin or g.own[-1] for g in grades.rows if not g.person}
    directory = Directory(strangers.values(), Roster(tuple(people.values())))
    names = Counter(squash(grade.name) for grade in grades.rows)
    for grade in sorted(grades.rows, key=lambda grade: not grade.person):
        handin = strangers.get(grade.id)
        id = directory.owners(handin)[0] if handin else ids[grade.id]
        if not handin or id in people:
            yield grade, Student(id, people[id].name), [("listed", id)]
        elif handin.layout in _RENUMBERED:
            name = squash(grade.name)
            keys: list[Hashable] = [("name", name)] if name and names[name] == 1 else []
            yield grade, Student(grade.id, grade.name, by_name=True), keys
        else:
            yield grade, Student(id, grade.name), _keys_of(handin)


def _keys_of(handin: HandIn) -> list[Hashable]:
    aliases = handin.aliases if handin.layout in _OWN_NUMBERS else (handin.id, *handin.aliases)
    return [("id", handin.id), *(alias.casefold() for alias in aliases)]


class _People:
    """The people of several rosters, each once, with all their ids."""

    def __init__(self) -> None:
        self.by_id: dict[str, Person] = {}
        self._holders: defaultdict[Hashable, set[str]] = defaultdict(set)

    def add(self, roster: Iterable[Person]) -> dict[str, str]:
        """Take in a roster, and return what each of its ids is here."""
        found = [(person, self._find(person)) for person in roster]
        for person, id in found:
            first = self.by_id.get(id, person)
            self.by_id[id] = Person(id, first.name, _lasting(person) | _lasting(first))
            for key in (*_keys(person), ("name", squash(person.name))):
                self._holders[key].add(id)
        return {person.id: id for person, id in found}

    def _find(self, person: Person) -> str:
        keys = _keys(person)
        for key in keys or [("name", squash(person.name))]:
            if len(self._holders[key]) == 1:
                return min(self._holders[key])
        taken = not keys and person.id in self.by_id
        return f"{person.id} ({person.name})" if taken else person.id


def _lasting(person: Person) -> dict[str, str]:
    """Return a person's ids by heading, less Moodle's number for one assignment."""
    return {heading: id for heading, id in person.ids.items() if heading != "participant"}


def _keys(person: Person) -> list[Hashable]:
    """Return what identifies a person on any roster. A number does so only under its heading."""
    ids = _lasting(person).items()
    return [(heading, id) if id.isdigit() else id.casefold() for heading, id in ids]

"""Reads a class list: an LMS's export, or the staff's own."""

from pathlib import Path

from msgspec import Struct

from grader.errors import Refused
from grader.lms import canvas, moodle
from grader.lms.upload import USERNAMES
from grader.tables import Table, read_table, squash

# Headings, squashed. A student goes by the first of these ids that their row has.
_IDS = (
    *("student", "studentid", "id", "studentnumber", "studentno", "idnumber", "sid", "userid"),
    *("orgdefinedid", "sisuserid", "sisid", *USERNAMES),
    *("identifier", "email", "emailaddress", "github", "githubusername"),
    *("canvasid", "canvasuserid", "brightspaceid"),
)
_FULL = ("name", "fullname", "studentname")
_FIRST = ("firstname", "givenname", "first")
_LAST = ("lastname", "surname", "familyname", "last")
_NO_GROUP = ("none", "na", "nogroup")  # squashed, so "N/A" is among them
_SUMMARIES = ("total", "totals", "average", "mean", "median")  # a spreadsheet's last rows


class Person(Struct, frozen=True):
    id: str
    name: str
    ids: dict[str, str]  # by heading; "participant" is Moodle's and "canvasid" Canvas's
    group: str = ""


class Roster(Struct, frozen=True):
    people: tuple[Person, ...] = ()
    notices: tuple[str, ...] = ()


def read_roster(path: Path) -> Roster:
    table = read_table(path, {*_IDS, *_FULL, *_FIRST, *_LAST, *moodle.GROUP_HEADINGS})
    keys = _keys(table)
    if keys and not set(_IDS) & set(keys):
        raise Refused(
            f"{path}: no column of ids among the headings {str(table.header)[:200]}. "
            "Head one with id, student id, username or email."
        )
    from_canvas = {"id", "section", "sisloginid"} <= set(keys)
    people: dict[str, tuple[int, Person]] = {}
    groups: dict[str, str] = {}  # "Team A" and "team a" are one
    for line, row in table.rows.items():
        cells = {k: " ".join(c.split()) for k, c in reversed([*zip(keys, row)]) if squash(c)}
        full, first, last, group = (
            next((cells[key] for key in headings if key in cells), "")
            for headings in (_FULL, _FIRST, _LAST, moodle.GROUP_HEADINGS)
        )
        ids, name = _ids(cells, from_canvas), full or f"{first} {last}".strip()
        if name in canvas.NOT_STUDENTS or squash("".join(ids.values()) + name) in ("", *_SUMMARIES):
            continue
        if not ids:
            raise Refused(f"{path}:{line}: {name} has no id. Add it, or remove the row.")
        group = "" if squash(group) in _NO_GROUP else groups.setdefault(group.casefold(), group)
        person = Person(next(iter(ids.values())), name, ids, group)
        earlier, twin = people.setdefault(person.id, (line, person))
        if twin != person:
            raise Refused(f"{path}:{line}: the id {person.id} is on line {earlier} too.")
    if not people:
        raise Refused(f"{path} lists no students.")
    return Roster(tuple(person for _, person in people.values()), tuple(table.notices))


def _keys(table: Table) -> list[str]:
    """Return what each column holds, as one of the known headings where it can be told."""
    keys = ["email" if "mail" in key else key for key in table.keys]
    if set(keys) & {*_FULL, *_LAST}:
        return keys
    if "student" in keys and set(_IDS[1:]) & set(keys):
        column = keys.index("student")
        if "id" in keys or any(" " in row[column].strip() for row in table.rows.values()):
            keys[column] = "name"
    elif table.rows and all(moodle.PARTICIPANT.fullmatch(row[0]) for row in table.rows.values()):
        # A translated worksheet. One for blind marking has neither names nor addresses.
        keys[:2] = ["identifier", *(["name"] if "email" in keys[2:] else keys[1:2])]
    return keys


def _ids(cells: dict[str, str], from_canvas: bool) -> dict[str, str]:
    ids = {key: id for key in _IDS if (id := cells.get(key, "").removeprefix("#"))}  # Brightspace
    for key, value in list(ids.items()):
        if participant := moodle.PARTICIPANT.fullmatch(value):
            del ids[key]
            ids["participant"] = participant[1]
    if number := ids.get("canvasuserid") or (from_canvas and ids.get("id")):
        ids["canvasid"] = number
    return ids

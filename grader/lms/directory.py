"""Joins the ids in downloads to the people on a roster."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from grader.lms import moodle
from grader.lms.handin import HandIn, Layout, grouped, shared_prefix
from grader.lms.roster import Person, Roster
from grader.tables import squash

type Column = dict[str, list[Person]]  # by id, in lower case
type Matches = dict[str, Person]  # by the id of a hand-in

# These LMSs number students themselves, and a number can equal someone else's student number.
_OWN_COLUMN = {"moodle": "participant", "canvas": "canvasid", "brightspace": "brightspaceid"}


class Directory:
    """Finds students by whichever id a download or a TA uses for them."""

    def __init__(self, handins: Iterable[HandIn], roster: Roster) -> None:
        fullest_last = sorted(handins, key=lambda handin: len(handin.aliases))
        distinct = {(handin.layout, handin.id): handin for handin in fullest_last}
        by_layout = grouped(distinct.values(), lambda handin: handin.layout)
        self._listed = {person.id for person in roster.people}
        self._owners: dict[tuple[Layout, str], list[str]] = {}
        self._aliases: defaultdict[str, set[str]] = defaultdict(set)
        for person in roster.people:
            for id in person.ids.values():
                self._aliases[id.casefold()].add(person.id)
        for layout in sorted(by_layout, key=lambda layout: layout == "plain"):
            joined = _join(by_layout[layout], roster)
            # A file that came by email may be named by its student's id in the LMS.
            known = {id: own for (_, id), own in self._owners.items() if layout == "plain"}
            for handin in by_layout[layout]:
                owners = joined.get(handin.id) or known.get(handin.id) or self.owners(handin)
                self._owners[layout, handin.id] = owners
                for alias in (handin.id, *handin.aliases):
                    self._aliases[alias.casefold()].update(owners)
        self._known = self._listed.union(*self._owners.values())

    def owners(self, handin: HandIn) -> list[str]:
        """Return whose hand-in it is, by their ids in every output: a group's has several."""
        unlisted = f"{handin.id} ({handin.layout})" if handin.id in self._listed else handin.id
        return self._owners.get((handin.layout, handin.id), [unlisted])

    def find(self, alias: str) -> str | None:
        """Return the id, as in every output, of the one student who goes by `alias`."""
        alias = unicodedata.normalize("NFC", alias)
        ids = {alias} if alias in self._known else self._aliases.get(alias.casefold(), set())
        return min(ids) if len(ids) == 1 else None


def _join(handins: list[HandIn], roster: Roster) -> dict[str, list[str]]:
    """Return the owners of one layout's hand-ins, less those that could be two people's."""
    members = {}
    if handins[0].layout == "moodle":
        groups = grouped(roster.people, lambda person: person.group)
        names = moodle.Groups(groups)
        members = {h.id: [p.id for p in groups[name]] for h in handins if (name := names.of(h))}
    single = [handin for handin in handins if handin.id not in members]
    found = _by_ids(single, roster) if single else {}
    if 2 * len(found) < len(single):  # names are weaker, and serve only where ids do not
        named = _by_name(single, roster)
        # A few bare numbers can fit by chance, but Brightspace's have a column of their own.
        sure = any(handin.aliases or handin.layout == "brightspace" for handin in single)
        found = named | found if sure else named or found
    return members | {id: [person.id] for id, person in found.items()}


def _by_ids(handins: list[HandIn], roster: Roster) -> Matches:
    columns: defaultdict[str, Column] = defaultdict(dict)
    for person in roster.people:
        for key, value in person.ids.items():
            columns[key].setdefault(value.casefold(), []).append(person)
            if "@" in value:
                columns["mailbox"].setdefault(value.casefold().partition("@")[0], []).append(person)
    general = [columns[key] for key in sorted(columns) if key != "participant"]
    layout = handins[0].layout
    own = _OWN_COLUMN.get(layout)
    # Rosters that the staff type often hold Canvas's numbers under a heading such as "id".
    guess = layout == "canvas" and own not in columns and not any(h.aliases for h in handins)
    found = _by_id(handins, general if guess or not own else [columns[own]])
    if layout == "moodle":
        names = {handin.id: handin for handin in handins}
        found = {
            i: p for i, p in found.items() if not p.name or moodle.is_named_for(names[i], p.name)
        }
    found |= _by_alias([h for h in handins if h.id not in found], general, found)
    if layout == "canvas" and not found and own not in columns:
        return _by_id(handins, general)
    return found


def _by_id(handins: list[HandIn], columns: list[Column]) -> Matches:
    # Cloned repos are named like hw2-ada and hw2-bo.
    shared = shared_prefix([handin.id for handin in handins], "-_")
    forms = {h.id: (h.id.casefold(), h.id.removeprefix(shared).casefold()) for h in handins}
    hits = [
        {id: column[own[form]] for id, own in forms.items() if own[form] in column}
        for form in (1, 0)
        for column in columns
    ]
    # Where columns disagree, the one that fits most of the class decides.
    found = {id: people for hit in sorted(hits, key=len) for id, people in hit.items()}
    exact = {
        id: [p for p in people if id in p.ids.values()] or people for id, people in found.items()
    }
    return {id: people[0] for id, people in exact.items() if len(people) == 1}


def _by_alias(handins: list[HandIn], columns: list[Column], found: Matches) -> Matches:
    """Match by other ids, where those lead to one person whom no other hand-in claims."""
    claims = {}
    for handin in handins:
        aliases = [alias.casefold() for alias in handin.aliases]
        people = {p.id: p for column in columns for a in aliases for p in column.get(a, ())}
        if len(people) == 1:
            [claims[handin.id]] = people.values()
    counts = Counter(person.id for person in (*claims.values(), *found.values()))
    return {id: person for id, person in claims.items() if counts[person.id] == 1}


def _by_name(handins: list[HandIn], roster: Roster) -> Matches:
    named = defaultdict(list)
    for person in roster.people:
        words = person.name.split()
        # Family name first or last, however many words it has.
        for spelling in {squash("".join(words[n:] + words[:n])) for n in range(len(words))}:
            named[spelling].append(person)
    names = {handin.id: squash(handin.name or handin.id) for handin in handins}
    uses = Counter(names.values())
    return {id: named[name][0] for id, name in names.items() if len(named[name]) == uses[name] == 1}

"""Puts a student's hand-ins in order, and says when each counts as handed in."""

from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo

from msgspec import Struct

from grader.gradebook.records import Attempt
from grader.lms.handin import HandIn


class Timing(Struct, frozen=True):
    """What is known of when a piece of work came."""

    time: datetime | None = None
    marked_late: bool = False  # by Canvas, which does not say how late
    inherited: bool = False  # from the hand-in that this one replaces


def time_of(handin: HandIn, zone: tzinfo) -> datetime | None:
    """Return the time of a hand-in, in `zone` if the download gives none."""
    time = handin.submitted
    return time.replace(tzinfo=zone) if time and not time.tzinfo else time


def says_if_late(handin: HandIn) -> bool:
    """Return whether a hand-in without a time would be marked if it were late."""
    return handin.layout in ("canvas", "canvas-anonymous")


def in_order(attempts: Iterable[Attempt], zone: tzinfo) -> list[Attempt]:
    """Return the attempts oldest first: by their own times or numbers, else as first seen."""
    ordered: list[Attempt] = []
    for attempt in sorted(attempts, key=_as_seen):
        if _is_dated(attempt):
            later = (n for n, other in enumerate(ordered) if _precedes(attempt, other, zone))
            place = next(later, len(ordered))
        else:
            # An earlier version that turns up again does not displace a newer one.
            twins = [n for n, other in enumerate(ordered) if _are_twins(attempt, other)]
            place = twins[-1] + 1 if twins else len(ordered)
        ordered.insert(place, attempt)
    return ordered


def numbered(ordered: Sequence[Attempt]) -> dict[int, Attempt]:
    """Return the attempts by the numbers that a TA uses: the LMS's, or else counting from 1."""
    theirs = {a.handin.attempt: a for a in reversed(ordered)}
    found: dict[int, Attempt] = {}
    number = 0
    for attempt in ordered:
        if attempt.handin.attempt and theirs[attempt.handin.attempt] is attempt:
            number = attempt.handin.attempt
        else:
            number += 1
            while number in theirs or number in found:
                number += 1
        found[number] = attempt
    return found


def timings(ordered: Sequence[Attempt], zone: tzinfo) -> dict[str, Timing]:
    """Return the timing of each version, which is that of its earliest hand-in."""
    found: dict[str, Timing] = {}
    previous = Timing()
    for attempt in ordered:
        handin, version = attempt.handin, attempt.work.version
        if time := time_of(handin, zone):
            own = Timing(time)
        elif says_if_late(handin):
            own = Timing(previous.time, handin.marked_late, inherited=bool(previous.time))
        else:
            own = Timing(previous.time, previous.marked_late, inherited=previous != Timing())
        # A bare "late" gives way to better knowledge of the same work.
        if version not in found or (found[version].marked_late and not own.inherited):
            found[version] = own
        previous = found[version]
    return found


def rivals(ordered: Sequence[Attempt], zone: tzinfo) -> list[Attempt]:
    """Return other work that came beside the latest, with nothing to tell which is newer."""
    *earlier, latest = ordered
    return [
        attempt
        for attempt in earlier
        if attempt.handin.id != latest.handin.id
        and attempt.work.submission
        and not _are_twins(attempt, latest)
        and _as_seen(attempt)[:-1] == _as_seen(latest)[:-1]
        and not _precedes(attempt, latest, zone)
    ]


def has_resurfaced(ordered: Sequence[Attempt]) -> bool:
    """Return whether an earlier version without a time came again after the latest."""
    latest = ordered[-1]
    seen = max(a.last_download for a in ordered if _are_twins(a, latest))
    return any(not _is_dated(a) and a.last_download > seen for a in ordered)


def _as_seen(attempt: Attempt) -> tuple[int, ...]:
    """Within one download, work outranks a partner's stray file, and late work is the later."""
    downloads = attempt.first_download, attempt.last_download
    return *downloads, bool(attempt.work.submission), attempt.handin.marked_late, attempt.number


def _is_dated(attempt: Attempt) -> bool:
    return bool(attempt.handin.submitted or attempt.handin.attempt)


def _are_twins(one: Attempt, other: Attempt) -> bool:
    return one.work.version == other.work.version


def _precedes(one: Attempt, other: Attempt, zone: tzinfo) -> bool:
    first, second = one.handin, other.handin
    if (time := time_of(first, zone)) and (then := time_of(second, zone)) and time != then:
        return time < then
    return first.id == second.id and 0 < (first.attempt or 0) < (second.attempt or 0)

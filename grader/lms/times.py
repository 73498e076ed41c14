"""Reads a time as an LMS writes it or a person types it."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
lazy from zoneinfo import ZoneInfo

from grader.result import Note

_HOURS_FROM_UTC = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9},
    **{"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_REGIONS = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
}
_AMBIGUOUS = {
    "AST": "America/Halifax or Asia/Riyadh",
    "BST": "Europe/London or Asia/Dhaka",
    "CST": "America/Chicago or Asia/Shanghai",
    "IST": "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
}


class UnknownZone(ValueError):
    """The message gives the spelling to use."""


def parse_time(text: str) -> datetime:
    """Read an ISO date and time, with an offset, the name of a zone, or neither."""
    named = re.fullmatch(r"(.*\d) +([A-Za-z][\w/+-]*)", text)
    if not named:
        return datetime.fromisoformat(re.sub(r" +(?=[+-]\d)", "", text))
    try:
        return datetime.fromisoformat(named[1]).replace(tzinfo=_zone(named[2])).astimezone(UTC)
    except OverflowError:
        raise ValueError(f"{text} is out of range") from None


def _zone(name: str) -> tzinfo:
    short = name.upper()
    if short in _HOURS_FROM_UTC:
        return timezone(timedelta(hours=_HOURS_FROM_UTC[short]))
    if short in _AMBIGUOUS:
        raise UnknownZone(f"{name} names several time zones: write {_AMBIGUOUS[short]}")
    try:
        return ZoneInfo(_REGIONS.get(short, name))
    except KeyError, OSError, ValueError:
        raise UnknownZone(
            f"{name} is not a known time zone: write a name such as America/Chicago, "
            "or an offset such as -06:00"
        ) from None


def submission_time(
    text: str, parse: Callable[[str], datetime] = parse_time
) -> tuple[datetime | None, tuple[Note, ...]]:
    """Return the time that a download gives, or else a warning that it cannot be read."""
    try:
        return parse(text), ()
    except ValueError as error:
        advice = f" {error}." if isinstance(error, UnknownZone) else ""
        warning = f"The time of submission, {text!r}, is unreadable.{advice}"
        return None, (Note(warning, warning=True),)

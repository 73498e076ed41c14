"""Reads assignment.toml, and names the line of whatever is wrong in it."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from grader.course.assignment import Exercise, Limits, Settings
from grader.course.late import LatePolicy
from grader.errors import Refused, suggest

Keys = tuple[str, ...]
Problem = tuple[Keys, str]


def read_settings(path: Path) -> Settings:
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except UnicodeDecodeError:
        raise Refused(f"{path}:1: the file is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        lines, named = text.rstrip("\n").split("\n"), re.search(r"at line (\d+)", str(error))
        number = min(int(named[1]), len(lines)) if named else len(lines)
        quoted = repr(lines[number - 1][:100])  # which spells out a no-break space
        raise Refused(f"{path}:{number}: not valid TOML: {error}, in {quoted}") from None
    for keys, message in _problems(table, path.parent):
        raise Refused(f"{path}:{line_of(text, keys)}: {message}")
    return msgspec.convert(table, Settings)


def line_of(text: str, keys: Keys) -> int:
    """The line that sets a key, or else the one that opens the nearest table around it."""
    best, depth = 1, 0
    table: Keys = ()
    for number, line in enumerate(text.split("\n"), 1):
        match = re.match(r"""\s*(\[)?([\w."' -]+?)\s*(?(1)\]|=)""", line)
        if not match:
            continue
        here = tuple(part.strip("\"' ") for part in match[2].split("."))
        table, here = (here, here) if match[1] else (table, table + here)
        shared = min(len(here), len(keys))
        if shared > depth and here[:shared] == keys[:shared]:
            best, depth = number, shared
    return best


def _problems(table: dict[str, Any], folder: Path) -> Iterator[Problem]:
    """The caller stops at the first, so each check may rely on those before it."""
    exercises = table.get("exercises")
    if isinstance(exercises, dict):
        for name, exercise in exercises.items():
            yield from _table_problems(exercise, Exercise, ("exercises", name))
            if "in_process" not in exercise and not all(map(str.isidentifier, name.split("."))):
                yield ("exercises", name), f"{name!r} cannot name a function or a class."
            for rule in exercise.get("forbid", ()):
                if not all(part.isidentifier() for part in rule.split(".")):
                    yield ("exercises", name, "forbid"), f"{rule!r} is not a dotted name."
    yield from _table_problems(table.get("limits", {}), Limits, ("limits",))
    yield from _table_problems(table.get("late", {}), LatePolicy, ("late",))
    yield from _table_problems(table, Settings, ())
    if not re.fullmatch(r"((?!\d)\w+/)*(?!\d)\w+\.py", table["module"]):
        yield ("module",), 'module must name a Python file, such as "tensors.py".'
    for name in table.get("data", ()):
        file = PurePosixPath(name)
        if file.is_absolute() or ".." in file.parts or not (folder / file).is_file():
            yield ("data",), f"data lists {name!r}, which is not a file inside {folder}."


def _table_problems(table: object, kind: type[msgspec.Struct], keys: Keys) -> Iterator[Problem]:
    for key in table if isinstance(table, dict) else ():
        if key not in kind.__struct_fields__:
            advice = suggest(key, kind.__struct_fields__)
            if key in Settings.__struct_fields__:  # TOML gives a key to the table above it
                advice = "Move it above the first table."
            yield (*keys, key), f"unknown key {key!r}. {advice}"
    try:
        msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        message, _, at = str(error).partition(" - at `$.")
        # A table's own checks begin their message with the key.
        named = re.findall(r"^\w+", at or message)
        keys += tuple(key for key in named if key in kind.__struct_fields__)
        if keys == ("due",):
            message = "give a date, a time and a time zone, such as 2027-03-04T23:59:00-05:00"
        if keys == ("devices",):
            message = 'write ["cpu"], ["cuda"] or ["cpu", "cuda"]'
        message = message.replace("Object missing required field", "add the missing key")
        yield keys, f"{'.'.join(keys)}: {message}.".removeprefix(": ")

"""Reads a TOML file of settings, and names the line of whatever is wrong in it."""

import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec import Struct
from msgspec.structs import fields, replace
lazy from packaging.requirements import InvalidRequirement, Requirement

from grader.course.assignment import Exercise, Settings
from grader.course.files import matches_any, tree
from grader.course.late import LatePolicy
from grader.errors import Refused, suggest

type Keys = tuple[str | int, ...]  # a number is a place in a list
type Problem = tuple[Keys, str]

_KEY = r"""(?:[\w-]+|"[^"]*"|'[^']*')"""
_KEY_LINE = re.compile(rf"\s*(\[\[?)?\s*({_KEY}(?:\s*\.\s*{_KEY})*)\s*(?(1)\]|=)")
_MODULE = re.compile(r"((?!\d)\w+/)*(?!\d)\w+\.py")
_HOW_TO_WRITE = {
    "due": "give a date, a time and a time zone, such as 2027-03-04T23:59:00-05:00",
    "devices": 'write ["cpu"], ["cuda"] or ["cpu", "cuda"]',
}


def read_toml[T: Struct](
    path: Path, kind: type[T], check: Callable[[T], Iterable[Problem]] = lambda _: ()
) -> T:
    """Return the file as a `kind`. Refuse it at its first problem, or the first that `check` finds.

    A table's `__post_init__` may raise a ValueError whose message begins with the key.
    """
    return _convert(path, *_parse(path), kind, check)


def read_settings(path: Path, late: LatePolicy | None = None) -> Settings:
    """Read an assignment.toml. `late` gives the keys that its `[late]` leaves out."""
    text, table = _parse(path)
    settings = _convert(path, text, table, Settings, lambda read: _problems(read, path.parent))
    own = {key: getattr(settings.late, key) for key in table.get("late", ())}
    return replace(settings, late=replace(late, **own)) if late else settings


def line_of(text: str, keys: Keys) -> int:
    """Return the line that sets a key, or else the one that opens the nearest table around it."""
    names = tuple(key for key in keys if isinstance(key, str))
    best, depth = 1, 0
    table: tuple[str, ...] = ()
    for number, line in enumerate(text.split("\n"), 1):
        if not (match := _KEY_LINE.match(line)):
            continue
        here = tuple(part.strip("\"'") for part in re.findall(_KEY, match[2]))
        table, here = (here, here) if match[1] else (table, table + here)
        shared = min(len(here), len(names))
        if shared > depth and here[:shared] == names[:shared]:
            best, depth = number, shared
    return best


def _parse(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return text, tomllib.loads(text)
    except UnicodeDecodeError:
        raise Refused(f"{path}:1: the file is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        lines = text.rstrip("\n").split("\n")
        number = min(error.lineno, len(lines))
        quoted = repr(lines[number - 1][:100])  # which spells out a no-break space
        raise Refused(f"{path}:{number}: not valid TOML: {error}, in {quoted}") from None


def _convert[T: Struct](
    path: Path,
    text: str,
    table: dict[str, Any],
    kind: type[T],
    check: Callable[[T], Iterable[Problem]],
) -> T:
    if not (problem := next(_shape_problems(table, kind, (), kind), None)):
        settings = msgspec.convert(table, kind)
        if not (problem := next(iter(check(settings)), None)):
            return settings
    keys, message = problem
    raise Refused(f"{path}:{line_of(text, keys)}: {message}")


def _shape_problems(value: Any, hint: Any, keys: Keys, top: type[Struct]) -> Iterator[Problem]:
    """Find unknown keys and values of the wrong type, in the innermost tables first."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is dict:
        for key, item in value.items() if isinstance(value, dict) else ():
            yield from _shape_problems(item, arguments[1], (*keys, key), top)
    elif origin is tuple:
        for place, item in enumerate(value if isinstance(value, list) else ()):
            yield from _shape_problems(item, arguments[0], (*keys, place), top)
    elif origin is Literal:
        if value not in arguments:
            advice = suggest(str(value).lower(), map(str, arguments))
            yield keys, f"{_spelled(keys)} cannot be {value!r}. {advice}"
    elif origin:  # Annotated, or optional
        yield from _shape_problems(value, arguments[0], keys, top)
    elif isinstance(hint, type) and issubclass(hint, Struct):
        known = {field.name: field.type for field in fields(hint)}
        for key, item in value.items() if isinstance(value, dict) else ():
            if key in known:
                yield from _shape_problems(item, known[key], (*keys, key), top)
                continue
            advice = suggest(key, known)
            if hint is Exercise and isinstance(item, dict):
                advice = f'Put a dotted name in quotes: [exercises."{keys[-1]}.{key}"]'
            elif key in top.__struct_fields__:  # TOML gives a key to the table above it
                advice = "Move it above the first table."
            yield (*keys, key), f"unknown key {key!r}. {advice}"
        yield from _type_problems(value, hint, keys)


def _type_problems(table: object, kind: type[Struct], keys: Keys) -> Iterator[Problem]:
    try:
        msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        message, _, at = str(error).partition(" - at `$.")
        keys += tuple(k for k in re.findall(r"^\w+", at or message) if k in kind.__struct_fields__)
        name = _spelled(keys)
        message = message.replace("Object missing required field", "add the missing key")
        if re.match(r"Expected `(int|float|bool)\b.*got `str`|Invalid decimal", message):
            message += ". Write it without quotes or a unit"
        yield keys, f"{name}: {_HOW_TO_WRITE.get(name, message)}.".removeprefix(": ")


def _spelled(keys: Keys) -> str:
    return "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in keys)[1:]


def _problems(settings: Settings, folder: Path) -> Iterator[Problem]:
    yield from _module_problems(settings.module, ())
    for name, exercise in settings.exercises.items():
        yield from _exercise_problems(name, exercise)
        if settings.names_code(name) and not _is_dotted(name):
            yield ("exercises", name), f"{name!r} cannot name a function, a class or a variable."
    for name in settings.questions:
        if not re.fullmatch(r"\w+([.-]\w+)*", name):
            yield (
                ("questions", name),
                f"{name!r} cannot name a question. Use letters, digits and _.",
            )
        if name in settings.exercises:
            yield ("questions", name), f"{name} names an exercise too. Rename the question."
    for key in ("data", "hand_in", "test_data"):
        for pattern in getattr(settings, key):
            path = PureWindowsPath(pattern)  # which knows both kinds of absolute path
            if path.anchor or ".." in path.parts or not path.parts:
                yield (key,), f"{key} lists {pattern!r}, which is not a file inside {folder}."
            elif pattern != path.as_posix():
                yield (key,), f"{key} lists {pattern!r}. Write it as {path.as_posix()!r}."
    for pattern in settings.data:
        if not any(matches_any(name, [pattern]) for name in tree(folder)):
            yield ("data",), f"data lists {pattern!r}, which is not a file inside {folder}."
    for need in settings.requires:
        try:
            Requirement(need)
        except InvalidRequirement:
            yield ("requires",), f'requires lists {need!r}. Write it for pip, as in "einops>=0.8".'


def _module_problems(module: str | None, keys: Keys) -> Iterator[Problem]:
    if module is not None and not _MODULE.fullmatch(module):
        yield (*keys, "module"), 'module must name a Python file, such as "layers/linear.py".'


def _exercise_problems(name: str, exercise: Exercise) -> Iterator[Problem]:
    keys = "exercises", name
    yield from _module_problems(exercise.module, keys)
    for key in ("forbid", "allow"):
        for rule in getattr(exercise, key) or ():
            if not _is_dotted(rule.removeprefix("!") if key == "forbid" else rule):
                yield (*keys, key), f'{rule!r} is not a dotted name, such as "torch.sum".'
    for rule in sorted({*exercise.forbid} & {*(exercise.allow or ())}):
        yield (*keys, "allow"), f"{rule} is both allowed and forbidden. Remove one."
    if exercise.in_process is not None and not _splits(exercise.in_process):
        advice = 'such as "tests/test_layers.py -k forward", with each quote closed'
        yield (*keys, "in_process"), f"in_process must hold pytest's arguments, {advice}."


def _is_dotted(name: str) -> bool:
    return all(part.isidentifier() for part in name.split("."))


def _splits(arguments: str) -> bool:
    try:
        return bool(shlex.split(arguments))
    except ValueError:
        return False

"""Finds, among all that a student handed in, the file that holds the answers."""

import hashlib
import io
from collections.abc import Iterable
from pathlib import PurePosixPath

from grader.course import Assignment
from grader.errors import Refused
from grader.intake.archive import unzip
from grader.intake.code import MAX_FILE_BYTES, read_submission
from grader.lms.entry import Entry
from grader.program.attempts import attempted
from grader.result import Note
from grader.submission import Submission

MAX_BYTES = 256 * 2**20
MAX_ENTRIES = 50_000
MAX_CODE_FILES = 500
MAX_NESTING = 3
MAX_COMPARED = 2 * 2**20  # characters of code that are parsed to choose a file

_CHOOSE = "Choose one with a 'file' row in adjustments.csv."
_TOO_BIG = f"The submission expands past the limit of {MAX_BYTES // 2**20} MB."


def read_files(entries: list[Entry], assignment: Assignment) -> dict[str, bytes]:
    """The modules and notebooks among a student's files, with those in zips."""
    files: dict[str, bytes] = {}
    others = []
    size = count = 0
    for _ in range(MAX_NESTING + 1):
        entries, zips = _relevant(entries, assignment), []
        size += sum(entry.size for entry in entries)
        for entry in entries:
            if entry.hazard:
                raise Refused(f"{entry.name} {entry.hazard}.")
            if size > MAX_BYTES:
                raise Refused(_TOO_BIG)
            stem, _, kind = entry.name.rpartition(".")
            name = f"{stem}.{kind.lower()}"
            if name.endswith(".zip"):
                data = entry.read(MAX_BYTES)
                if len(data) > MAX_BYTES:
                    raise Refused(_TOO_BIG)
                inner, listed = unzip(io.BytesIO(data), entry.name, MAX_ENTRIES - count)
                count += listed
                zips += [e.at(*entry.parts, *e.parts) for e in inner]
            elif name.endswith((".py", ".ipynb")):
                data = entry.read(MAX_FILE_BYTES)
                if files.setdefault(name, data) != data:
                    raise Refused(f"Two different files are both named {name}.")
                if len(files) > MAX_CODE_FILES:
                    raise Refused(f"More than {MAX_CODE_FILES} modules and notebooks were sent.")
            else:
                others += [entry.name] if entry.parts[-1] != "." else []
                continue
            size += 0 if entry.size else len(data)
        if not (entries := zips):
            break
    else:
        raise Refused(f"Zips lie within zips more than {MAX_NESTING} deep.")
    if not files:
        found = f"only {_listed(others)}" if others else "nor any other file"
        raise Refused(f"No .py or .ipynb file was handed in, {found}.")
    return files


def _relevant(entries: list[Entry], assignment: Assignment) -> list[Entry]:
    """Less any virtual environment, and in a copy of the course, less the other folders."""
    venvs = tuple(
        e.name.removesuffix("pyvenv.cfg") for e in entries if e.name.endswith("/pyvenv.cfg")
    )[:20]
    entries = [e for e in entries if not e.name.startswith(venvs)]
    own = [e for e in entries if f"/assignments/{assignment.id}/" in f"/{e.name}"]
    return own or entries


def digest(files: dict[str, bytes], *context: str) -> str:
    """Changes whenever choosing and reading could come out differently."""
    sizes = [(name, len(data)) for name, data in sorted(files.items())]
    hashed = hashlib.sha256(ascii((context, sizes)).encode())
    for name, _ in sizes:
        hashed.update(files[name])
    return hashed.hexdigest()


def choose(
    files: dict[str, bytes], assignment: Assignment, wanted: str = ""
) -> tuple[str, Submission, list[Note]]:
    """The file to grade, or a refusal where that would be a guess. `wanted` is the TA's choice."""
    if wanted:
        if wanted not in files:
            raise Refused(f"adjustments.csv chooses {wanted}, but the files are {_listed(files)}.")
        return wanted, read_submission(wanted, files), []
    stem = assignment.stub.stem
    read, broken, size = {}, [], 0
    for name in _plausible(files, assignment):
        try:
            if not files[name].strip():
                raise Refused(f"{name} is empty.")
            read[name] = read_submission(name, files)
            size += sum(map(len, _text(read[name])))
        except Refused as error:
            broken.append(str(error))
        if size > MAX_COMPARED:
            raise Refused(f"Its files hold over {MAX_COMPARED // 2**20} MB of code. {_CHOOSE}")
    names = list(read)
    notes = [Note(f"Not graded: {cause}", warning=True) for cause in broken]
    if len(names) > 1 or broken:
        work = {name: attempted(read[name], assignment) for name in names}
        if broken and not any(work.values()):
            raise Refused(" ".join(broken[:3]))
        names = _independent(read, work, stem) or [n for n in names if work[n]] or names[:1]
        names = list({_text(read[name]): name for name in reversed(names)}.values())[::-1]
        first, *rivals = names
        if rivals:
            # The file that was asked for beats scratch work, but not another version of itself.
            versions = [name for name in names if stem in PurePosixPath(name).name.lower()]
            if versions != [first] or any(work[name] - work[first] for name in rivals):
                raise Refused(f"Several files hold answers: {_listed(names)}. {_CHOOSE}")
            notes.append(Note(f"Graded {first}; {_listed(rivals)} has answers too.", warning=True))
    name = names[0]
    if PurePosixPath(name).stem != stem or "/" in name or len(read) > 1:
        notes.append(Note(f"Graded {name}."))
    return name, read[name], notes


def _independent(read: dict[str, Submission], work: dict[str, set[str]], stem: str) -> list[str]:
    """The files with answers, less the helpers of one and the scripts that only try one out."""
    dependent = set()
    for name, submission in read.items():
        path = PurePosixPath(name)
        for source in submission.sources[1:]:
            helper = str(path.parent / source.name)
            theirs = work.get(helper, set())
            if source.name != f"{stem}.py" and (path.stem == stem or theirs <= work[name]):
                work[name] |= theirs
                dependent.add(helper)
            elif work[name] <= theirs:
                dependent.add(name)
    return [name for name in read if work[name] and name not in dependent]


def _plausible(files: dict[str, bytes], assignment: Assignment) -> list[str]:
    """The files that could hold answers, the expected name first."""
    paths = [PurePosixPath(name) for name in files]
    code = [p for p in paths if p.stem not in ("test_public", "conftest", "__init__")]
    if len(code) > 1:
        words = [name.encode() for name in assignment.exercises]
        code = [
            path
            for path in code
            if assignment.stub.stem in path.stem
            or path.suffix == ".ipynb"
            or any(word in files[str(path)].replace(b"\0", b"") for word in words)
        ] or code
    if not code:
        raise Refused(f"No file with answers was handed in, only {_listed(files)}.")
    code.sort(key=lambda p: (p.stem != assignment.stub.stem, p.suffix != ".py", len(p.parts), p))
    return list(map(str, code))


def _text(submission: Submission) -> tuple[str, ...]:
    return tuple(cell.text for source in submission.sources for cell in source.cells)


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if names[6:] else "")

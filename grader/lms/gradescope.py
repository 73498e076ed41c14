"""Gradescope's Export Submissions: `submission_9001/…`, and `submission_metadata.yml`."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace
lazy import yaml

from grader.errors import Refused
from grader.lms.entry import Entry
from grader.lms.handin import HandIn, Received, grouped
from grader.lms.times import submission_time
from grader.result import Note

METADATA = "submission_metadata.yml"
MAX_METADATA_BYTES = 128 * 2**20  # it holds every attempt's results


class _Submitter(Struct, frozen=True, rename=":{}".format):
    name: str = ""
    sid: str = ""
    email: str = ""


class _Submission(Struct, rename=":{}".format):
    submitters: list[_Submitter] = []
    created_at: str = ""


def is_download(entries: list[Entry]) -> bool:
    return any(entry.parts == (METADATA,) for entry in entries)


def handins(entries: list[Entry]) -> Iterator[Received]:
    """Yield a hand-in for each submitter of each submission."""
    folders = grouped(entries, lambda entry: entry.parts[0])
    submissions = _read_metadata(folders.pop(METADATA)[0])
    people = {person for each in submissions.values() for person in each.submitters}
    sharing = grouped(people, lambda person: person.sid)  # students type their own, at some sites
    for folder in sorted(submissions.keys() | folders.keys()):
        files = [entry.at(*entry.parts[1:] or entry.parts) for entry in folders.get(folder, [])]
        submission = submissions.get(folder, _Submission())
        if not submission.submitters:
            note = Note(f"{METADATA} does not say whose this is.", warning=True)
            yield HandIn(folder, "plain", notes=(note,)), files
        submitted, notes = submission_time(submission.created_at)
        group = folder if len(submission.submitters) > 1 else ""
        for person in submission.submitters:
            sid = person.sid if len(sharing[person.sid]) == 1 else ""
            id, *aliases = [id for id in (sid, person.email) if id] or [person.name or folder]
            handin = HandIn(id, "gradescope", person.name, submitted, notes=notes, group=group)
            yield replace(handin, aliases=tuple(aliases)), files


def _read_metadata(entry: Entry) -> dict[str, _Submission]:
    data = entry.read(MAX_METADATA_BYTES)
    if len(data) > MAX_METADATA_BYTES:
        raise Refused(f"{METADATA} is past the limit of {MAX_METADATA_BYTES // 2**20} MB.")
    try:
        # This loader leaves every value as text, so that the id 00417 is not read as a number.
        return msgspec.convert(yaml.load(data, yaml.CBaseLoader), dict[str, _Submission])
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        cause = " ".join(str(error).split())[:300]
        raise Refused(
            f"{METADATA} cannot be read ({cause}). Export the submissions from Gradescope again."
        ) from None

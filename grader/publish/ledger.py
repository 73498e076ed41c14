"""Writes generated files into a folder where people work too, and never over their edits."""

import hashlib
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.course.files import LEDGER
from grader.errors import Refused
from grader.saving import replace_file

type Files = dict[str, bytes]  # by their paths in a course, with forward slashes


class Changes(Struct, frozen=True):
    count: int
    kept: tuple[str, ...]  # edited files, of which there is a newer version


class Ledger:
    """The hash of each file as it was last written to the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        path = folder / LEDGER
        try:
            listed = path.read_bytes() if path.exists() else b"{}"
            self.hashes = msgspec.json.decode(listed, type=dict[str, str])
        except msgspec.DecodeError:
            raise Refused(f"{path} is damaged. Restore it from git, or delete it.") from None

    def is_as_written(self, name: str, path: Path) -> bool:
        """Return whether `path` holds what was last written under `name`."""
        return path.is_file() and _hash(path.read_bytes()) == self.hashes.get(name)

    def update(self, files: Files, scopes: tuple[str, ...]) -> Changes:
        """Write `files`, and remove those under `scopes` that were written once and are no more."""
        withdrawn = [name for name in self.hashes if name.startswith(scopes) and name not in files]
        count, kept = 0, []
        try:
            for name, data in (files | dict.fromkeys(withdrawn)).items():
                path = self._folder / name
                if not path.resolve().is_relative_to(self._folder.resolve()):
                    kept.append(name)
                    continue
                present = _hash(path.read_bytes()) if path.exists() else None
                wanted = None if data is None else _hash(data)
                if present not in (wanted, self.hashes.get(name), None):
                    if wanted not in (None, self.hashes.get(name)):
                        kept.append(name)
                    continue
                count += present != wanted
                if data is None:
                    path.unlink(missing_ok=True)
                    del self.hashes[name]
                    continue
                if present != wanted:
                    replace_file(path, [data])
                self.hashes[name] = _hash(data)
        finally:
            listed = msgspec.json.format(msgspec.json.encode(self.hashes, order="sorted"))
            replace_file(self._folder / LEDGER, [listed, b"\n"])
        return Changes(count, tuple(kept))


def _hash(data: bytes) -> str:
    """Return a hash that ignores line ends, which git may have changed."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()

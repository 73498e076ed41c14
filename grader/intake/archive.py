"""Lists the files of a folder or a zip, within limits. Nothing is ever unpacked to disk."""

import io
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import Refused

MAX_DOWNLOAD_ENTRIES = 500_000

_CLUTTER = re.compile(
    r"\.(?!\.$).*|__MACOSX|__pycache__|site-packages|node_modules|venv|Thumbs\.db|desktop\.ini"
)
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError)


class Entry(Struct, frozen=True):
    """One file, not read yet."""

    parts: tuple[str, ...]
    open: Callable[[], IO[bytes]]
    unpacked_size: int = 0  # as its zip declares, which zipfile holds it to
    unsafe: str = ""  # why it must not be opened

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    def at(self, *parts: str) -> Entry:
        return replace(self, parts=parts)

    def read(self, limit: int) -> bytes:
        """At most a little more than `limit` bytes, so that the caller can tell an excess."""
        if self.unsafe:
            raise Refused(f"{self.name} {self.unsafe}.")
        data = bytearray()
        try:
            with self.open() as file:
                while len(data) <= limit and (chunk := file.read(2**16)):
                    data += chunk
        except _UNREADABLE as error:
            raise Refused(f"{self.name} cannot be read: {error}.") from None
        return bytes(data)


@contextmanager
def listing(source: Path, skip: Iterable[Path]) -> Iterator[list[Entry]]:
    """The files of a folder, a zip or a lone file, without clutter and the folders in `skip`."""
    if source.is_dir():
        yield _walk(source.resolve(), {str(path.resolve()) for path in skip})
    elif not source.is_file():
        raise Refused(f"There is no folder or zip at {source}.")
    elif source.suffix in (".py", ".ipynb"):
        yield [Entry((_clean(source.name),), partial(io.FileIO, source))]
    else:
        with io.FileIO(source) as file:
            yield unzip(file, str(source), MAX_DOWNLOAD_ENTRIES)[0]


def unzip(file: io.FileIO | io.BytesIO, name: str, max_entries: int) -> tuple[list[Entry], int]:
    """The files of a zip without its clutter, and how many entries it has in all."""
    guarded = _IndexGuard(file)
    guarded.max_entries = max_entries
    try:
        archive = zipfile.ZipFile(guarded)
    except OverflowError:
        raise Refused(f"{name} is past the limit of {max_entries:,} entries.") from None
    except _UNREADABLE as error:
        raise Refused(f"{name} is damaged, or is not a zip: {error}.") from None
    guarded.max_entries = None
    found = (_member(archive, info) for info in archive.infolist())
    return [entry for entry in found if entry], len(archive.infolist())


class _IndexGuard(io.BufferedReader):
    """Counts the entries of a zip's index before zipfile spends time and memory on each."""

    max_entries: int | None = None

    def read(self, size: int | None = -1, /) -> bytes:
        # zipfile reads the index in one piece, and its search for the index with no size.
        if self.max_entries is None or size is None or size < 0:
            return super().read(size)
        if size > 2**16 + 512 * self.max_entries:
            raise OverflowError
        data = super().read(size)
        if data.count(b"PK\x01\x02") > self.max_entries:
            raise OverflowError
        return data


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Entry | None:
    name = info.filename
    if not (name.isascii() or info.flag_bits & 0x800):
        with suppress(UnicodeError):  # macOS and Canvas write UTF-8 without saying so
            name = name.encode("cp437").decode()
    name = _clean(name.replace("\\", "/"))
    parts = tuple(part for part in name.split("/") if part not in ("", "."))
    if not parts or name.endswith("/"):
        return None
    unsafe = ""
    if ".." in parts or re.match(r"/|[A-Za-z]:/", name):
        unsafe = "climbs out of its archive"
    elif any(map(_CLUTTER.fullmatch, parts)):
        return None
    elif stat.S_ISLNK(info.external_attr >> 16):
        unsafe = "is a symbolic link"
    elif info.flag_bits & 1:
        unsafe = "is locked with a password"
    elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        unsafe = "is compressed with a method other than deflate"  # zipfile cannot bound those
    return Entry(parts, partial(archive.open, info), info.file_size, unsafe)


def _walk(root: Path, skip: set[str]) -> list[Entry]:
    """An empty or unreadable folder is listed too, so that its student is not overlooked."""
    entries = []
    folders: list[tuple[str, tuple[str, ...]]] = [(str(root), ())]
    while folders:
        folder, parts = folders.pop()
        try:
            with os.scandir(folder) as found:
                items = [i for i in found if not _CLUTTER.fullmatch(i.name) and i.path not in skip]
        except OSError as error:
            if not parts:
                raise Refused(f"{root} cannot be read: {error.strerror}.") from None
            entries.append(Entry((*parts, "."), io.BytesIO, unsafe="cannot be listed"))
            continue
        if parts and not items:
            entries.append(Entry((*parts, "."), io.BytesIO))
        for item in items:
            here = (*parts, _clean(item.name))
            if item.is_dir(follow_symlinks=False):
                folders.append((item.path, here))
            elif item.is_file(follow_symlinks=False):
                entries.append(Entry(here, partial(io.FileIO, item.path)))
            else:
                kind = "a symbolic link" if item.is_symlink() else "not an ordinary file"
                entries.append(Entry(here, io.BytesIO, unsafe=f"is {kind}"))
        if len(entries) > MAX_DOWNLOAD_ENTRIES:
            raise Refused(f"{root} is past the limit of {MAX_DOWNLOAD_ENTRIES:,} entries.")
    return entries


def _clean(name: str) -> str:
    """One line, the same on every platform, and always encodable."""
    name = re.sub(r"[\r\n]", " ", name)
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())

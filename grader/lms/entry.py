"""A file of a download or a folder, not read yet."""

import io
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import IO
lazy import lzma
lazy import tarfile
lazy import zipfile
lazy import zlib

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import Refused


def read_errors() -> tuple[type[Exception], ...]:
    """Return what a damaged file raises. As a function, it imports nothing until one does."""
    archives = zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError
    return *archives, EOFError, ValueError, RuntimeError, OSError


class Hazard(StrEnum):
    """Why a file must not be opened. The value follows the file's name in a message."""

    CLIMBS = "climbs out of its archive"
    LINK = "is a symbolic link"
    SPECIAL = "is not an ordinary file"
    LOCKED = "is locked with a password"
    COMPRESSION = "is compressed with a method other than deflate"  # zipfile cannot bound those
    GONE = "is no longer in the LMS"
    UNLISTED = "cannot be listed"


class Entry(Struct, frozen=True):
    parts: tuple[str, ...]  # of its path; an empty folder's last is "."
    open: Callable[[], IO[bytes]] = io.BytesIO
    size: int = 0  # as its archive or folder declares
    hazard: Hazard | None = None
    code_page: str = ""  # that its name was guessed to be in, if it is not UTF-8

    @classmethod
    def of(cls, name: str, data: bytes) -> Entry:
        return cls(tuple(name.split("/")), partial(io.BytesIO, data), len(data))

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    def at(self, *parts: str) -> Entry:
        """Return the same file under another path."""
        return replace(self, parts=parts)

    def read(self, limit: int) -> bytes:
        """Return up to `limit` bytes and one more, so that the caller can tell an excess."""
        if self.hazard:
            raise Refused(f"{self.name} {self.hazard}.")
        chunks, left = [], limit + 1
        try:
            with self.open() as file:
                while left and (chunk := file.read(min(left, 2**20))):
                    chunks.append(chunk)
                    left -= len(chunk)
        except read_errors() as error:
            raise Refused(f"{self.name} cannot be read: {error}.") from None
        return b"".join(chunks)

    def first_line(self) -> str:
        """Return the first line of a short text file, or nothing if it cannot be read."""
        try:
            return self.read(500).decode("utf-8-sig", "replace").partition("\n")[0].strip()
        except Refused:
            return ""

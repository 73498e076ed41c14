"""Lists the files of a folder, a zip or a tar archive, within limits and without unpacking them."""

import io
import os
import re
import stat
import unicodedata
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, cast
lazy import bz2
lazy import gzip
lazy import lzma
lazy import tarfile
lazy import tempfile
lazy import zipfile

from msgspec.structs import replace
lazy from charset_normalizer import from_bytes

from grader.errors import Refused
from grader.lms.entry import Entry, Hazard, read_errors

MAX_DOWNLOAD_ENTRIES = 500_000
MAX_DOWNLOAD_TAR_BYTES = 16 * 2**30
ARCHIVE = re.compile(r"(?i)\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))$")
CODE = re.compile(r"(?i)\.(py|ipynb)$")
CODE_PAGES = ("cp850", "cp932", "gbk", "cp949", "cp950", "cp866")  # of Windows's own zips

_CLUTTER = re.compile(
    r"\.(?!\.$).*|__MACOSX|__pycache__|site-packages|node_modules|venv|Thumbs\.db|desktop\.ini"
)
_ZIP_START = (b"PK\x03\x04", b"PK\x05\x06")
_UTF8_FLAG = 0x800


@contextmanager
def listing(source: Path, skip: Iterable[Path] = ()) -> Iterator[list[Entry]]:
    """List a folder, an archive or a lone file, without clutter and the folders in `skip`."""
    if source.is_dir():
        found = walk(source.resolve(), skip={str(path.resolve()) for path in skip})
        entries = list(islice(found, MAX_DOWNLOAD_ENTRIES + 1))
        if len(entries) > MAX_DOWNLOAD_ENTRIES:
            raise _too_many(str(source), MAX_DOWNLOAD_ENTRIES)
        yield entries
    elif not source.is_file():
        raise Refused(f"There is no folder or zip at {source}.")
    elif CODE.search(source.name):
        yield [on_disk(source)]
    else:
        limits = MAX_DOWNLOAD_ENTRIES, MAX_DOWNLOAD_TAR_BYTES
        with io.FileIO(source) as file, tempfile.TemporaryFile() as spare:
            yield unpack(file, str(source), *limits, spare)[0]


def on_disk(path: Path) -> Entry:
    """Return a file under its bare name."""
    return _named((path.name,), partial(io.FileIO, path), path.stat().st_size)


def walk(root: Path, *, skip: Container[str] = (), linked_files: bool = False) -> Iterator[Entry]:
    """Yield the files under a folder, the shallowest first, and no virtual environment's.

    An empty or unreadable folder is listed too, so that its student is not overlooked.
    """
    folders: deque[tuple[str, tuple[str, ...]]] = deque([(str(root), ())])
    while folders:
        folder, parts = folders.popleft()
        try:
            items = [item for item in scan(folder) if item.path not in skip]
        except OSError as error:
            if not parts:
                raise Refused(f"{root} cannot be read: {error.strerror}.") from None
            yield _named((*parts, "."), hazard=Hazard.UNLISTED)
            continue
        if parts and (not items or any(item.name == "pyvenv.cfg" for item in items)):
            yield _named((*parts, "."))
            continue
        for item in items:
            here = (*parts, item.name)
            if item.is_dir(follow_symlinks=False):
                folders.append((item.path, here))
            elif item.is_file(follow_symlinks=linked_files):
                yield _named(here, partial(io.FileIO, item.path), item.stat().st_size)
            else:
                yield _named(here, hazard=Hazard.LINK if item.is_symlink() else Hazard.SPECIAL)


def scan(folder: str | Path) -> list[os.DirEntry[str]]:
    """Return what lies directly in a folder, in order and without clutter."""
    with os.scandir(folder) as found:
        return sorted((i for i in found if not _CLUTTER.fullmatch(i.name)), key=lambda i: i.name)


def is_archive(start: bytes) -> bool:
    """Return whether a file that begins so is one that `unpack` reads."""
    return start.startswith(_ZIP_START) or _is_tar(start)


def _is_tar(start: bytes) -> bool:
    return start[257:262] == b"ustar" or bool(_decompressor(start))


def _decompressor(start: bytes) -> Callable[[IO[bytes]], io.BufferedIOBase] | None:
    if start.startswith(b"\x1f\x8b"):
        return gzip.open
    if re.match(rb"BZh\d1AY", start):
        return bz2.open
    return lzma.open if start.startswith(b"\xfd7zXZ") else None


def unpack(
    file: io.FileIO | io.BytesIO, name: str, max_entries: int, max_bytes: int, spare: IO[bytes]
) -> tuple[list[Entry], int]:
    """Return the files of a zip or a tar archive, and how many entries it has with its clutter.

    A compressed tar archive cannot be read out of order, so it is copied to `spare` first.
    """
    start = file.read(512)
    file.seek(0)
    if start.startswith(_ZIP_START) or not _is_tar(start):
        return unzip(file, name, max_entries)
    try:
        plain: IO[bytes] = file
        if decompress := _decompressor(start):
            with decompress(file) as stream:
                while chunk := stream.read(2**20):
                    if spare.tell() + spare.write(chunk) > max_bytes:
                        raise Refused(f"{name} expands past the limit of {max_bytes >> 20:,} MB.")
            plain = spare
        return _untar(plain, name, max_entries)
    except read_errors() as error:
        raise Refused(f"{name} is damaged, or is not a tar archive: {error}.") from None


def _untar(file: IO[bytes], name: str, max_entries: int) -> tuple[list[Entry], int]:
    file.seek(0)
    archive = tarfile.TarFile(fileobj=file, encoding="utf-8")
    members = list(islice(archive, max_entries + 1))
    if len(members) > max_entries:
        raise _too_many(name, max_entries)
    file.seek(archive.offset)
    if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # tarfile stops without a word
        raise tarfile.ReadError("it is cut short")
    entries = []
    for info in members:
        linked = info.issym() or info.islnk()
        hazard = Hazard.LINK if linked else None if info.isfile() else Hazard.SPECIAL
        read = cast(Callable[[], IO[bytes]], partial(archive.extractfile, info))
        if not info.isdir() and (entry := member(info.name, read, info.size, hazard)):
            entries.append(entry)
    return entries, len(members)


def unzip(file: io.FileIO | io.BytesIO, name: str, max_entries: int) -> tuple[list[Entry], int]:
    """Return the files of a zip, and how many entries it has with its clutter."""
    guarded = _IndexGuard(file)
    guarded.max_entries = max_entries
    try:
        archive = zipfile.ZipFile(guarded)
    except OverflowError:
        raise _too_many(name, max_entries) from None
    except read_errors() as error:
        raise Refused(f"{name} is damaged, or is not a zip: {error}.") from None
    guarded.max_entries = None
    entries = []
    for info, path, code_page in _zip_names(archive.infolist()):
        entry = member(path, partial(archive.open, info), info.file_size, _zip_hazard(info))
        if entry:
            entries.append(replace(entry, code_page=code_page))
    return entries, len(archive.infolist())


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


def _zip_hazard(info: zipfile.ZipInfo) -> Hazard | None:
    if stat.S_ISLNK(info.external_attr >> 16):
        return Hazard.LINK
    if info.flag_bits & 1:
        return Hazard.LOCKED
    known = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return None if known else Hazard.COMPRESSION


def _zip_names(infos: list[zipfile.ZipInfo]) -> Iterator[tuple[zipfile.ZipInfo, str, str]]:
    """Yield each entry with its path, and with the code page if one had to be guessed."""
    legacy = {}
    for info in infos:
        if info.filename.isascii() or info.flag_bits & _UTF8_FLAG or _has_unicode_field(info):
            yield info, info.filename.replace("\\", "/"), ""
            continue
        written = info.filename.encode("cp437")
        try:  # macOS and Canvas write UTF-8 without saying so
            yield info, written.decode().replace("\\", "/"), ""
        except UnicodeDecodeError:
            legacy[info] = written
    sample = b"\n".join(legacy.values())
    if _is_western(sample):
        yield from ((i, name.decode("cp850").replace("\\", "/"), "") for i, name in legacy.items())
        return
    guess = from_bytes(sample, cp_isolation=list(CODE_PAGES), threshold=1).best()
    code_page = guess.encoding if guess else CODE_PAGES[0]
    for info, written in legacy.items():
        # The second byte of a character can be that of a backslash, so none splits these names.
        yield info, written.decode(code_page, "backslashreplace"), code_page


def _is_western(names: bytes) -> bool:
    """Return whether the names read as Latin words with a few accents, as other scripts do not."""
    words = [word for word in re.findall(rb"[A-Za-z\x80-\xff]+", names) if not word.isascii()]
    letters = b"".join(words).decode("cp850")
    accented = sum(not letter.isascii() for letter in letters)
    return not letters or (letters.isalpha() and 2 * accented < len(letters))


def _has_unicode_field(info: zipfile.ZipInfo) -> bool:
    return info.filename != info.orig_filename.partition("\0")[0].replace(os.sep, "/")


def member(
    path: str, read: Callable[[], IO[bytes]], size: int, hazard: Hazard | None = None
) -> Entry | None:
    """Return a file of an archive, unless it is a folder or clutter."""
    parts = tuple(part for part in path.split("/") if part not in ("", "."))
    if not parts or path.endswith("/"):
        return None
    if ".." in parts or re.match(r"/|[A-Za-z]:/", path):
        return _named(parts, hazard=Hazard.CLIMBS)
    return None if any(map(_CLUTTER.fullmatch, parts)) else _named(parts, read, size, hazard)


def _named(
    parts: tuple[str, ...],
    read: Callable[[], IO[bytes]] = io.BytesIO,
    size: int = 0,
    hazard: Hazard | None = None,
) -> Entry:
    """Return an entry whose name is one line, the same on every platform, and always encodable."""
    path = "/".join(parts)
    escaped = path.encode(errors="backslashreplace").decode()
    name = unicodedata.normalize("NFC", re.sub(r"[\0\r\n]", " ", escaped))
    return Entry(tuple(name.split("/")), read, size, hazard, "ascii" if escaped != path else "")


def _too_many(name: str, limit: int) -> Refused:
    return Refused(f"{name} is past the limit of {limit:,} entries.")

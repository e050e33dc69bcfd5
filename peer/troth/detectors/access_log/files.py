"""The lines of a log that have not been read yet, wherever rotation has put them.

A file is known by its content, since rotation renames, copies and compresses it: by its first line, and by
the bytes just before the place reached.
"""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from io import FileIO
from pathlib import Path

from msgspec import Struct

from troth.errors import InvalidInput

MAX_LINE_BYTES = 8 * 2**20
"""More than a client can make a proxy write: Caddy logs a megabyte of headers, at up to six bytes a byte."""

_CHUNK_BYTES = 2**20
_HEAD_BYTES = 65536  # of a first line, by which a file is known
_TAIL_BYTES = 1024
_MARKS_KEPT = 64
_LATE_WRITES = 600.0  # seconds for which a rotated file may seem older than lines that it has yet to show
_TOO_LONG = b"(too long)"  # stands in for such a line, and is reported as unreadable
_BROKEN_GZIP = (EOFError, gzip.BadGzipFile, zlib.error)

File = FileIO | gzip.GzipFile
Line = tuple[str, bytes]
"""An ID that the line keeps wherever its file goes, and its bytes."""


class Mark(Struct):
    """How far one file has been read."""

    head: str
    """A hash of its first line."""
    name: str
    """What its lines' IDs begin with: `head`, unless an earlier file began alike."""
    inode: int
    offset: int = 0
    tail: bytes = b""
    """The bytes just before `offset`."""


class Place(Struct):
    marks: list[Mark] = []
    since: float | None = None
    """Rotated files last written before this hold nothing to read."""


class LogFiles:
    def __init__(self, path: Path, place: Place) -> None:
        self._path = path
        self.place = place
        # access.log.1, access.log-20250101.gz and Caddy's access-2025-01-01T00-00-00.000-size.log.gz
        name, stem, suffix = map(re.escape, (path.name, path.stem, path.suffix))
        self._rotated = re.compile(
            rf"(?:{name}[._-](?:\d[\d._T-]*|old)|{stem}-\d{{4}}-\d\d-\d\dT[\w.-]+{suffix})(?:\.gz)?"
        )
        self._finished: set[tuple[int, int, float]] = set()
        """The inode, size and time of each rotated file that has been read to its end."""
        self._held: tuple[File, Mark] | None = None
        """The log as last opened, which can still be read after it is moved far away or deleted."""
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a regular file")
        if place.since is None:
            place.since = path.stat().st_mtime

    def close(self) -> None:
        if self._held:
            self._held[0].close()

    def unread(self, *, last: bool = False) -> Iterator[list[Line]]:
        """Batches of lines, oldest first. At each, `place` lies just after it.

        With `last`, a final line without its newline is given too, although `place` stays before it.
        """
        written = None
        with suppress(FileNotFoundError):
            written = self._path.stat().st_mtime
        yield from self._read_rotated()
        if self._held:
            yield from _read(*self._held)
        with suppress(FileNotFoundError):  # between a rename and the proxy's reopening
            file = _open(self._path)
            self.close()
            self._held = None
            try:
                if mark := self._mark(file, live=True):
                    self._held = file, mark
                    yield from _read(file, mark, last)
                elif last and file.seek(0) == 0 and (only := file.read(MAX_LINE_BYTES)):
                    yield [(f"{_hash(only)}:0", only)]
            except _BROKEN_GZIP as error:
                raise InvalidInput(f"cannot read {self._path}: {error}") from None
            finally:
                if not self._held:
                    file.close()
        if written is not None:
            self.place.since = max(self.place.since or 0.0, written - _LATE_WRITES)

    def _read_rotated(self) -> Iterator[list[Line]]:
        found = {}
        for name in filter(self._rotated.fullmatch, os.listdir(self._path.parent)):
            with suppress(FileNotFoundError):
                status = (path := self._path.with_name(name)).stat()
                if status.st_mtime >= (self.place.since or 0.0) and path.is_file():
                    found[path] = status.st_ino, status.st_size, status.st_mtime
        self._finished &= set(found.values())
        for path in sorted(found, key=lambda path: found[path][2]):
            if found[path] not in self._finished:
                # One that is being moved or compressed just now is read the next time.
                with suppress(FileNotFoundError, *_BROKEN_GZIP), _open(path) as file:
                    if mark := self._mark(file, live=False):
                        yield from _read(file, mark)
                    self._finished.add(found[path])

    def _mark(self, file: File, *, live: bool) -> Mark | None:
        """The file's mark, new if need be. None if it has no whole line, or is a copy still being made."""
        first, ended, _ = file.read(_HEAD_BYTES).partition(b"\n")
        if not ended and len(first) < _HEAD_BYTES:
            return None
        head, inode, marks = _hash(first), os.fstat(file.fileno()).st_ino, self.place.marks
        alike = [mark for mark in marks if mark.head == head]
        # A new log that begins like a rotated one must not take over its mark.
        rotated = {other for other, _, _ in self._finished} - {inode} if live else set()
        for mark in sorted(alike, key=lambda mark: mark.inode == inode)[::-1]:  # its own, then the newest
            if mark.inode not in rotated and _continues(file, mark):
                return mark
        if alike and not live:
            return None
        marks.append(Mark(head, _hash(alike[-1].name.encode()) if alike else head, inode))
        del marks[:-_MARKS_KEPT]
        return marks[-1]


def _open(path: Path) -> File:
    """Unbuffered, or a truncation would go unseen."""
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb", buffering=0)


def _hash(content: bytes) -> str:
    return blake2b(content.strip(), digest_size=8).hexdigest()


def _continues(file: File, mark: Mark) -> bool:
    """Whether the file holds what was last read, and so was not truncated. Leaves it at the mark."""
    file.seek(mark.offset - len(mark.tail))
    return file.read(len(mark.tail)) == mark.tail


def _read(file: File, mark: Mark, last: bool = False) -> Iterator[list[Line]]:
    if not _continues(file, mark):
        return
    pending = b""
    while chunk := file.read(_CHUNK_BYTES):
        # A truncation between two reads would join halves of different lines.
        if not isinstance(file, gzip.GzipFile):
            if not _continues(file, mark):
                return
            file.seek(mark.offset + len(pending) + len(chunk))
        pending += chunk
        *texts, rest = pending.split(b"\n")
        lines, offset = [], mark.offset
        for text in texts:
            lines.append((f"{mark.name}:{offset}", text if len(text) <= MAX_LINE_BYTES else _TOO_LONG))
            offset += len(text) + 1
        if lines and _within_line(mark):
            lines[0] = lines[0][0], _TOO_LONG  # the end of a line is the client's text, never a line
        if len(rest) > MAX_LINE_BYTES:
            offset, rest = offset + len(rest), b""
        mark.tail = (mark.tail + pending[: offset - mark.offset][-_TAIL_BYTES:])[-_TAIL_BYTES:]
        mark.offset, pending = offset, rest
        yield lines
    if last and pending and not _within_line(mark):
        yield [(f"{mark.name}:{mark.offset}", pending)]


def _within_line(mark: Mark) -> bool:
    return mark.offset > 0 and not mark.tail.endswith(b"\n")

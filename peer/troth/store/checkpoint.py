"""The engine's state on disk, so that start-up applies only the log's tail. Safe to delete."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from troth.files.drafts import drafted

_HEADER = struct.Struct("<8sQd")
_FRAME = struct.Struct("<II")
_MAGIC = b"TROTHCP1"


class Position(NamedTuple):
    """A row of the log. Its time tells it from the row of that number in another or a restored store."""

    seq: int
    time: float


class DamagedCheckpoint(Exception):
    pass


def write(path: Path, position: Position, chunks: Iterable[bytes]) -> None:
    for leftover in path.parent.glob(f".{path.name}.*.draft"):  # from a process that was killed
        leftover.unlink()
    with drafted(path) as draft, draft.open("wb") as file:
        file.write(_HEADER.pack(_MAGIC, *position))
        for chunk in chunks:
            file.write(_FRAME.pack(len(chunk) + 1, zlib.crc32(chunk)))
            file.write(chunk)
        file.write(_FRAME.pack(0, 0))


def read(file: BinaryIO) -> tuple[Position, Iterator[bytes]]:
    """Raises DamagedCheckpoint, at once or while the chunks are read."""
    magic, seq, time = _HEADER.unpack(_exactly(file, _HEADER.size))
    if magic != _MAGIC:
        raise DamagedCheckpoint
    return Position(seq, time), _chunks(file)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    while True:
        size, checksum = _FRAME.unpack(_exactly(file, _FRAME.size))
        if not size:
            return
        chunk = _exactly(file, size - 1)
        if zlib.crc32(chunk) != checksum:
            raise DamagedCheckpoint
        yield chunk


def _exactly(file: BinaryIO, size: int) -> bytes:
    data = file.read(size)
    if len(data) != size:
        raise DamagedCheckpoint
    return data

"""The one way to write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def drafted(path: Path, *, replace: bool = True, mode: int = 0o600) -> Iterator[Path]:
    """A file to fill, by default private. It takes the place of `path` whole and durably, or not at all.

    Without `replace`, an existing `path` is kept and FileExistsError is raised.
    """
    # The name is cut, since `path` may already have the longest that the system allows.
    draft = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.draft")
    draft.touch(mode, exist_ok=False)
    try:
        yield draft
        _sync(draft)
        (os.replace if replace else os.link)(draft, path)
        with suppress(PermissionError):  # a folder may take files and yet refuse to be read
            _sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

"""The store as a file: checking, backing up and restoring it."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from troth.database import migrate, sqlite_engine, store_errors
from troth.errors import InvalidInput, StoreError
from troth.files.drafts import drafted
from troth.home import Home

MIGRATIONS = Path(__file__).with_name("migrations")

_SQLITE_HEADER = b"SQLite format 3\0"
_SIDE_FILES = ("-wal", "-shm")


def _read_only(path: Path) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True))


def _upgrade(path: Path, name: str) -> None:
    database = sqlite_engine(path)
    try:
        migrate(database, MIGRATIONS, name)
    finally:
        database.dispose()


def create(path: Path) -> None:
    """A store appears whole, so an empty file can only mean damage."""
    with drafted(path) as draft:
        _upgrade(draft, f"the store {path}")


def damage(path: Path) -> str | None:
    """What is wrong with a store's file, if anything. Reads all of it, and writes nothing."""
    if not path.stat().st_size:
        return "the file is empty"
    try:
        with _read_only(path) as database:
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        return str(error)
    return None if verdict == "ok" else str(verdict).splitlines()[-1]


def back_up(home: Home, target: Path) -> None:
    """A consistent copy in one file, whether or not the peer is running."""
    if not home.store.exists():
        raise InvalidInput(f"there is no store in {home.path}: no peer has run there")
    if target.resolve() in {
        home.store.resolve().with_name(home.store.name + end) for end in ("", *_SIDE_FILES)
    }:
        raise InvalidInput(f"cannot write {target}: that is the store itself")
    if target.is_dir() or not target.absolute().parent.is_dir():
        raise InvalidInput(f"cannot write {target}: give a file's name, in a folder that exists")
    if target.exists():
        with target.open("rb") as file:
            if file.read(len(_SQLITE_HEADER)) not in (_SQLITE_HEADER, b""):
                raise InvalidInput(f"{target} exists and is not a backup, so it was not overwritten")
    with store_errors(f"back up {home.store} to {target}"), drafted(target) as draft:
        _copy(home.store, draft)
        with closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = DELETE")  # so that reading it needs no files beside it


def restore(home: Home, backup: Path) -> Path | None:
    """Make a backup the home's store. Returns where the old store was set aside, if there was one."""
    if not backup.is_file():
        raise InvalidInput(f"there is no file {backup}")
    aside = None
    with home.locked(), store_errors(f"restore {backup}"), drafted(home.store) as draft:
        _copy(backup, draft)
        _upgrade(draft, str(backup))
        if home.store.exists():
            aside = home.store.with_name(f"{home.store.name}.replaced-{time.time_ns() // 10**6}")
        for end in ("", *_SIDE_FILES):  # a journal left behind would be applied to the wrong file
            if (old := Path(f"{home.store}{end}")).exists():
                old.rename(f"{aside}{end}") if aside else old.unlink()
        home.checkpoint.unlink(missing_ok=True)
    return aside


def _copy(source: Path, draft: Path) -> None:
    if cause := damage(source):
        raise StoreError(f"{source} is damaged, or is not a store: {cause}")
    with _read_only(source) as original, closing(sqlite3.connect(draft)) as copy:
        original.backup(copy)

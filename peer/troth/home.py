"""A peer's home: the folder that holds its key, token, store and settings."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from troth.errors import InvalidInput, StoreError
from troth.files.drafts import drafted

_LONGEST_SOCKET_PATH = 100


class Home:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path or os.environ.get("TROTH_HOME") or "~/.troth").expanduser().absolute()
        self.settings = self.path / "troth.toml"
        self.key = self.path / "key.pem"
        self.token = self.path / "token"
        self.store = self.path / "store.db"
        self.checkpoint = self.path / "checkpoint"
        self.members = self.path / "members"
        self.socket = self.path / "peer.sock"

    def create(self) -> None:
        """Make the folder, private to its owner. One that holds other things keeps its mode."""
        if self.path.exists() and not self.path.is_dir():
            raise InvalidInput(f"the home {self.path} is a file, not a folder")
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if set(self.path.iterdir()) <= {self.settings} and self.path.stat().st_uid == os.geteuid():
            self.path.chmod(0o700)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the home for one peer. The system frees the lock however the process ends."""
        self.create()
        with open(os.open(self.path / "lock", os.O_RDWR | os.O_CREAT, 0o600), "r+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise StoreError(
                    f"the home {self.path} is in use: another peer (process {lock.read().strip()}) "
                    "is already running on it. Stop it first, or use another --home"
                ) from None
            with suppress(OSError):  # only for the message above: a full disk must not stop a start
                os.ftruncate(lock.fileno(), 0)
                os.write(lock.fileno(), b"%d\n" % os.getpid())
            yield

    def read_token(self) -> str:
        token = self.token.read_bytes().strip()
        if not (token.isascii() and len(token) >= 16 and token.decode().isprintable()):
            raise InvalidInput(
                f"{self.token} must hold a token of at least 16 ASCII characters; delete it to get a new one"
            )
        return token.decode()

    def ensure_token(self) -> str:
        write_once(self.token, os.urandom(32).hex().encode())
        return self.read_token()

    @contextmanager
    def socket_path(self) -> Iterator[str]:
        """A name for the socket that is short enough to bind or connect to, however deep the home lies."""
        if len(bytes(self.socket)) <= _LONGEST_SOCKET_PATH:
            yield str(self.socket)
            return
        folder = os.open(self.path, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{folder}/{self.socket.name}"
        finally:
            os.close(folder)


def write_once(path: Path, content: bytes) -> None:
    """Create a secret unless it exists. Of two processes that race, both end with the winner's."""
    if not path.exists():
        with suppress(FileExistsError), drafted(path, replace=False) as draft:
            draft.write_bytes(content)

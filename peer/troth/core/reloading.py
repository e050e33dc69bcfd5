"""Following troth.toml while the peer runs."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from troth.engine.policy import Policies
from troth.errors import InvalidInput, TrothError
from troth.settings import Settings, load_settings

_RELOADED = ("policy", "contexts", "shadow")

logger = logging.getLogger("troth")


class Reloader:
    """Policies take effect at once. Other settings wait for a restart, and `problem` says so."""

    def __init__(
        self, path: Path, given: Mapping[str, Any], adopt: Callable[[Policies], Awaitable[None]]
    ) -> None:
        self._path = path
        self._given = given
        self._adopt = adopt
        self._one_at_a_time = asyncio.Lock()
        self._loaded = self._seen = self._version()
        self._had_file = self._loaded is not None
        self.settings = load_settings(path, given)
        """As they were at the start."""
        self.problem: str | None = None

    def _version(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            stat = self._path.stat()
            return stat.st_ino, stat.st_mtime_ns, stat.st_size
        return None

    def request(self) -> None:
        """Have `follow` reload the file, changed or not."""
        self._loaded = (0, 0, 0)

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(0.25)
            before, self._seen = self._seen, await asyncio.to_thread(self._version)
            if self._loaded != self._seen == before:  # unchanged for a moment, so not half written
                with suppress(TrothError):
                    await self.reload()

    async def reload(self) -> None:
        async with self._one_at_a_time:
            self._loaded = self._version()
            try:
                if self._had_file and self._loaded is None:
                    raise InvalidInput(f"{self._path} is gone")
                settings = await asyncio.to_thread(load_settings, self._path, self._given)
                await self._adopt(settings.policies())
            except TrothError as error:
                self.problem = f"troth.toml was not reloaded, and the old policy stands: {error}"
                logger.error("%s", self.problem)
                raise
            self._had_file = self._loaded is not None
            fixed = [key for key in Settings.__struct_fields__ if key not in _RELOADED]
            waiting = [key for key in fixed if getattr(settings, key) != getattr(self.settings, key)]
            self.problem = (
                f"troth.toml changes {', '.join(waiting)}, which takes a restart" if waiting else None
            )
            logger.info("policies reloaded%s", f"; {self.problem}" if waiting else "")

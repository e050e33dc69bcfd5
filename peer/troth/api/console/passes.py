"""What a browser gets in place of the token: passes that the token signs, and that expire.

A ticket travels in a link, and so into the browser's history. It is good for one key, once.
A key reads the console's data and nothing else. The page sends it in a header: a cookie would go to
every other port of the host too.
"""

import hmac
import secrets
import time
from typing import Literal

Kind = Literal["ticket", "key"]

LIFETIMES: dict[Kind, float] = {"ticket": 600.0, "key": 12 * 3600.0}
"""In seconds."""


class Passes:
    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self._started = time.time()
        self._spent: dict[str, float] = {}

    def issue(self, kind: Kind) -> str:
        return self._signed(kind, f"{time.time_ns()}.{secrets.token_hex(4)}")

    def admits(self, key: str) -> bool:
        return self._issued("key", key) is not None

    def spend(self, ticket: str) -> bool:
        """Whether the ticket was still good. One from before this run may have been spent in the last."""
        issued = self._issued("ticket", ticket)
        if issued is None or issued < self._started or ticket in self._spent:
            return False
        oldest = time.time() - LIFETIMES["ticket"]
        self._spent = {spent: at for spent, at in self._spent.items() if at >= oldest} | {ticket: issued}
        return True

    def _issued(self, kind: Kind, given: str) -> float | None:
        """When a pass was issued; None unless it is ours, of this kind, and within its lifetime."""
        claim = given.rpartition(".")[0]
        if not hmac.compare_digest(given.encode(), self._signed(kind, claim).encode()):
            return None
        issued = int(claim.partition(".")[0]) / 1e9
        return issued if abs(time.time() - issued) < LIFETIMES[kind] else None

    def _signed(self, kind: Kind, claim: str) -> str:
        signature = hmac.digest(self._token, f"troth console {kind} {claim}".encode(), "sha256")
        return f"{claim}.{signature[:16].hex()}"

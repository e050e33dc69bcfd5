"""Which requests become which outcomes."""

import math
import re
from collections import OrderedDict
from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct

from troth.detectors.access_log.lines import Hit
from troth.errors import InvalidInput
from troth.types import MAX_WEIGHT
from troth.values import canonical_subject, quoted

DEFAULT_RULES = (
    *("2xx=good", "3xx=good", "401=bad:0.4", "403=bad:0.4"),
    *("400=probe:0.25", "404=probe:0.25", "405=probe:0.25"),
)
MAX_TALLIES = 50_000
MAX_PROBES_KEPT = 32

_RULE = re.compile(r"([1-5](?:\d\d|xx))\s*=\s*(good|bad|probe|ignore)(?::(\d*\.?\d+))?")
_LATE_MINUTES = 2


class Rule(NamedTuple):
    kind: str
    """`good`, `bad`, `probe` or `ignore`."""
    weight: float


def parse_rules(texts: Iterable[str]) -> dict[int, Rule]:
    """The defaults under rules such as `404=ignore` and `4xx=bad:0.5`. One status wins over its class."""
    rules: dict[int, Rule] = {}
    for layer in (DEFAULT_RULES, texts):
        for statuses, rule in sorted(map(_parse_rule, layer), key=lambda pair: -len(pair[0])):
            rules |= dict.fromkeys(statuses, rule)
    return {status: rule for status, rule in rules.items() if rule.kind != "ignore"}


def _parse_rule(text: str) -> tuple[range, Rule]:
    if not (match := _RULE.fullmatch(text.strip().lower())):
        raise InvalidInput(
            f"status rule {quoted(text)} is not like 404=ignore or 4xx=bad:0.5: "
            "a status, then good, bad, probe or ignore, then perhaps a weight"
        )
    if not 0 < (weight := float(match[3] or 1)) <= MAX_WEIGHT:
        raise InvalidInput(f"status rule {quoted(text)} needs a weight above 0 and at most {MAX_WEIGHT:g}")
    first, last = (int(match[1].replace("x", digit)) for digit in "09")
    return range(first, last + 1), Rule(match[2], weight)


class Tally(Struct, array_like=True, gc=False):
    """What one subject did in its latest minute."""

    minute: int
    good: float = 0.0
    probes: tuple[int, ...] = ()
    """Checksums of the requests that were probes."""
    challenged: int | None = None
    """The checksum of its latest request that had no user name and got 401."""
    logs_in: bool = False
    """Whether it has repeated such a request with a user name, and succeeded. Outlasts the minute."""


class Rater:
    """The same lines after the same `tallies` get the same ratings, so a replay repeats the same outcomes."""

    def __init__(self, rules: dict[int, Rule], good_per_minute: float, tallies: dict[str, Tally]) -> None:
        if not 0 <= good_per_minute < math.inf:
            raise InvalidInput(f"good-per-minute must be 0 or more, not {good_per_minute}")
        self._rules = rules
        self._good_per_minute = good_per_minute
        self.tallies = OrderedDict(tallies)

    def rate(self, hit: Hit, time: float) -> tuple[str, float] | None:
        """The outcome and its weight, or None if the request counts for nothing."""
        if (rule := self._rules.get(hit.status)) is None or _troths_own(hit):
            return None
        tally = self._tally(hit.subject, int(time // 60))
        if rule.kind == "good":
            if hit.has_user and tally.challenged == _checksum(hit):
                tally.logs_in = True
            if (weight := min(rule.weight, self._good_per_minute - tally.good)) < 1e-9:
                return None
            tally.good += weight
            return "good", weight
        if hit.status == 401 and not hit.has_user:
            # Git and WebDAV clients send every request bare first, and their password only when asked.
            tally.challenged = _checksum(hit)
            if tally.logs_in:
                return None
        if rule.kind == "probe" and not _probes_further(tally, _checksum(hit)):
            return None
        return "bad", rule.weight

    def _tally(self, address: str, minute: int) -> Tally:
        subject = canonical_subject(address)  # or each address in a /64 would earn a share of its own
        if (tally := self.tallies.get(subject)) is None:
            tally = self.tallies[subject] = Tally(minute)
            if len(self.tallies) > MAX_TALLIES:
                self.tallies.popitem(last=False)
        # A slightly late line joins the current minute. A much earlier one means that the clock was set back.
        elif not 0 <= tally.minute - minute <= _LATE_MINUTES:
            tally.minute, tally.good, tally.probes = minute, 0.0, ()
        self.tallies.move_to_end(subject)
        return tally


def _troths_own(hit: Hit) -> bool:
    """Counting these would keep a denied subject denied, and turn hearsay into first-hand evidence."""
    return hit.verdict in ("deny", "error") or (hit.status == 403 and hit.verdict != "allow")


def _probes_further(tally: Tally, checksum: int) -> bool:
    """One dead link a minute, however often it is tried, is no scan."""
    if checksum in tally.probes:
        return False
    tally.probes = (*tally.probes, checksum)[-MAX_PROBES_KEPT:]
    return len(tally.probes) > 1


def _checksum(hit: Hit) -> int:
    return crc32(hit.request.encode())

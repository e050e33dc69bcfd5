"""Which HTTP requests become which outcomes, for the ASGI hook and for `troth watch`."""

import re
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct

from troth.bounded import remember
from troth.errors import InvalidInput
from troth.traffic.allowance import MAX_SUBJECTS, minute_of
from troth.types import MAX_WEIGHT
from troth.values import canonical_subject, quoted

# Ordinary visitors meet each of these failures now and then, so none weighs a whole outcome.
# 429 is left out: it may be a graded response, which would then feed on itself.
DEFAULT_RULES = (
    *("2xx=good", "3xx=good"),
    *("401=bad:0.4", "403=bad:0.4"),
    *("400=bad:0.25", "413=bad:0.25", "414=bad:0.25", "431=bad:0.25"),
    *("404=probe:0.25", "405=probe:0.25"),
)

_KINDS = ("good", "bad", "probe", "unreachable", "own_fault", "ignore")
_RULE = re.compile(rf"([1-5](?:\d\d|xx))\s*=\s*({'|'.join(_KINDS)})(?::(\d*\.?\d+))?")
_PROBES_KEPT = 32


class Rule(NamedTuple):
    kind: str
    """An outcome, `probe` or `ignore`."""
    weight: float


def parse_rules(*layers: Iterable[str]) -> dict[int, Rule]:
    """The defaults, under each layer of rules such as `404=ignore` and `4xx=bad:0.5`.

    A later layer wins, and within a layer one status wins over its class.
    """
    rules: dict[int, Rule] = {}
    for layer in (DEFAULT_RULES, *layers):
        for statuses, rule in sorted(map(_parse_rule, layer), key=lambda pair: -len(pair[0])):
            rules |= dict.fromkeys(statuses, rule)
    return {status: rule for status, rule in rules.items() if rule.kind != "ignore"}


def _parse_rule(text: str) -> tuple[range, Rule]:
    if not (match := _RULE.fullmatch(str(text).strip().lower())):
        raise InvalidInput(
            f"status rule {quoted(text)} is not like 404=ignore or 4xx=bad:0.5: "
            f"a status, then one of {', '.join(_KINDS)}, then perhaps a weight"
        )
    if not 0 < (weight := float(match[3] or 1)) <= MAX_WEIGHT:
        raise InvalidInput(f"status rule {quoted(text)} needs a weight above 0 and at most {MAX_WEIGHT:g}")
    first, last = (int(match[1].replace("x", digit)) for digit in "09")
    return range(first, last + 1), Rule(match[2], weight)


class Hit(NamedTuple):
    """One request that was answered."""

    subject: str
    time: float
    status: int
    request: str
    """The method and the target."""
    has_user: bool = False
    """Whether a log shows a user name for it."""


class Tally(Struct, array_like=True, gc=False):
    """What is remembered of one subject's failures."""

    minute: int = 0
    probes: tuple[int, ...] = ()
    """Checksums of its probes in that minute."""
    challenged: int | None = None
    """The checksum of its latest request that had no user name and got 401."""
    logs_in: bool = False
    """Whether it has repeated such a request with a user name, and succeeded."""


class Rater:
    """The same hits after the same `tallies` get the same ratings, so a replay repeats the same outcomes."""

    def __init__(self, rules: Mapping[int, Rule], tallies: Mapping[str, Tally] | None = None) -> None:
        self._rules = rules
        self.tallies = OrderedDict(tallies or {})

    def rate(self, hit: Hit) -> tuple[str, float] | None:
        """The outcome and its weight, or None if the hit counts for nothing. An `Allowance` caps the good."""
        if (rule := self._rules.get(hit.status)) is None:
            return None
        if rule.kind == "good":
            if hit.has_user and (tally := self._tally(hit)).challenged == _checksum(hit):
                tally.logs_in = True
        elif hit.status == 401 and not hit.has_user:
            # Git and WebDAV clients send every request bare first, and their password only when asked.
            tally = self._tally(hit)
            tally.challenged = _checksum(hit)
            if tally.logs_in:
                return None
        if rule.kind == "probe":
            return ("bad", rule.weight) if self._probes_further(hit) else None
        return rule

    def _probes_further(self, hit: Hit) -> bool:
        """One dead link a minute, however often it is tried, is no scan."""
        tally, checksum = self._tally(hit), _checksum(hit)
        if (minute := minute_of(hit.time, tally.minute)) != tally.minute:
            tally.minute, tally.probes = minute, ()
        if checksum in tally.probes:
            return False
        tally.probes = (*tally.probes, checksum)[-_PROBES_KEPT:]
        return len(tally.probes) > 1

    def _tally(self, hit: Hit) -> Tally:
        subject = canonical_subject(hit.subject)
        tally = self.tallies.get(subject) or Tally()
        remember(self.tallies, subject, tally, MAX_SUBJECTS)
        return tally


def _checksum(hit: Hit) -> int:
    return crc32(hit.request.encode(errors="replace"))

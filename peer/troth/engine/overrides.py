"""An operator's verdicts. A lookup costs one step for each prefix length in use, however many there are."""

from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Network

from troth.engine.addresses import addresses_of
from troth.engine.events import Overridden

_Key = tuple[str | None, str | tuple[int, int, int]]


class Overrides:
    def __init__(self) -> None:
        self.entries: dict[_Key, Overridden] = {}
        self._lengths: dict[int, list[int]] = {4: [], 6: []}
        self._cidrs = False
        self._sweep_at = 1024

    def apply(self, event: Overridden) -> None:
        network = addresses_of(event.subject) if "/" in event.subject else None
        key = (event.context, _prefix(network, network.prefixlen) if network else event.subject)
        if event.allow is None:
            self.entries.pop(key, None)
            return
        self.entries[key] = event
        if network and network.prefixlen not in (lengths := self._lengths[network.version]):
            lengths.append(network.prefixlen)
            lengths.sort(reverse=True)
            self._cidrs = True
        if len(self.entries) > self._sweep_at:
            self.entries = {key: entry for key, entry in self.entries.items() if _live(entry, event.at)}
            self._sweep_at = 1024 + 2 * len(self.entries)

    def verdict(self, subject: str, context: str, now: float) -> bool | None:
        """The most specific override: the narrowest subject first, then this context before all."""
        allow = self._find(subject, context, now)
        if allow is None and self._cidrs and (network := addresses_of(subject)):
            for length in self._lengths[network.version]:
                if length <= network.prefixlen:
                    allow = self._find(_prefix(network, length), context, now)
                    if allow is not None:
                        break
        return allow

    def live(self, now: float) -> Iterator[Overridden]:
        return (entry for entry in self.entries.values() if _live(entry, now))

    def _find(self, target: str | tuple[int, int, int], context: str, now: float) -> bool | None:
        for scope in (context, None):
            entry = self.entries.get((scope, target))
            if entry is not None and _live(entry, now):
                return entry.allow
        return None


def _live(entry: Overridden, now: float) -> bool:
    return entry.until is None or now < entry.until


def _prefix(network: IPv4Network | IPv6Network, length: int) -> tuple[int, int, int]:
    return network.version, length, int(network.network_address) >> (network.max_prefixlen - length)

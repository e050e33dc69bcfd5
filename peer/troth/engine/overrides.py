"""An operator's verdicts. A lookup costs one step for each prefix length in use, however many there are."""

from collections.abc import Iterator

from troth.engine.events import Overridden
from troth.engine.spans import Span, span_of, widened

_Key = tuple[str | None, str | Span]


class Overrides:
    def __init__(self) -> None:
        self.entries: dict[_Key, Overridden] = {}
        self._lengths: dict[int, list[int]] = {32: [], 128: []}
        self._cidrs = False
        self._sweep_at = 1024

    def apply(self, event: Overridden) -> None:
        span = span_of(event.subject) if "/" in event.subject else None
        key = (event.context, span or event.subject)
        if event.allow is None:
            self.entries.pop(key, None)
            return
        self.entries[key] = event
        if span and span[1] not in (lengths := self._lengths[span[0]]):
            lengths.append(span[1])
            lengths.sort(reverse=True)
            self._cidrs = True
        if len(self.entries) > self._sweep_at:
            self.entries = {key: entry for key, entry in self.entries.items() if _live(entry, event.at)}
            self._sweep_at = 1024 + 2 * len(self.entries)

    def verdict(self, subject: str, context: str, now: float) -> bool | None:
        """The most specific override: the narrowest subject first, then this context before all."""
        allow = self._find(subject, context, now)
        if allow is None and self._cidrs and (span := span_of(subject)):
            for length in self._lengths[span[0]]:
                if length <= span[1]:
                    allow = self._find(widened(span, length), context, now)
                    if allow is not None:
                        break
        return allow

    def live(self, now: float) -> Iterator[Overridden]:
        return (entry for entry in self.entries.values() if _live(entry, now))

    def _find(self, target: str | Span, context: str, now: float) -> bool | None:
        for scope in (context, None):
            entry = self.entries.get((scope, target))
            if entry is not None and _live(entry, now):
                return entry.allow
        return None


def _live(entry: Overridden, now: float) -> bool:
    return entry.until is None or now < entry.until

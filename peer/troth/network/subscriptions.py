"""What one asker has been told, kept so that it can be warned when that stops being true."""

from collections import OrderedDict
from collections.abc import Iterable

from msgspec import msgpack

from troth.models.evidence import NOTHING, Evidence, sharply_changed
from troth.network.messages import Topic

_decoder = msgpack.Decoder(Evidence)


class Subscriptions:
    """Topics are kept as hashes, so that long names cost nothing. A clash would only delay one warning."""

    def __init__(self, hold: float) -> None:
        """`hold` is for how long the asker keeps an answer."""
        self._hold = hold
        self._told: OrderedDict[int, tuple[float, bytes]] = OrderedDict()
        """When each question was last asked, and what we last said; oldest first."""

    def __len__(self) -> int:
        return len(self._told)

    def among(self, topics: dict[int, Topic]) -> Iterable[Topic]:
        """`topics` are keyed by hash."""
        return (topics[key] for key in self._told.keys() & topics.keys())

    def answered(self, topic: Topic, view: Evidence, now: float) -> None:
        self._told[key := hash(topic)] = now, _pack(view)
        self._told.move_to_end(key)

    def warrants_warning(self, topic: Topic, view: Evidence) -> bool:
        """If so, the asker is taken to have been told."""
        if (told := self._told.get(key := hash(topic))) is None:
            return False
        if sharp := sharply_changed(_decoder.decode(told[1]) if told[1] else NOTHING, view):
            self._told[key] = told[0], _pack(view)
        return sharp

    def expire(self, now: float) -> None:
        while self._told and next(iter(self._told.values()))[0] + self._hold < now:
            self._told.popitem(last=False)

    def shed(self) -> None:
        """Drop the older half."""
        for _ in range((len(self._told) + 1) // 2):
            self._told.popitem(last=False)


def _pack(view: Evidence) -> bytes:
    return msgpack.encode(view) if view.count else b""

"""What witnesses said of one subject, read as far as it can be without knowing whom to believe."""

from array import array
from collections.abc import Sequence

from troth.models.default.record import current
from troth.models.evidence import Recommendation


class Words:
    """Columns, with the newest word first. Millions of words are held, so none is an object of its own."""

    __slots__ = ("bads", "goods", "witnesses")

    def __init__(self, newest_first: Sequence[Recommendation]) -> None:
        self.witnesses = tuple([word.witness for word in newest_first])
        goods, bads = zip(*[current(word.evidence) for word in newest_first], strict=True)
        self.goods, self.bads = array("d", goods), array("d", bads)


def by_age(heard: Sequence[Recommendation]) -> list[Recommendation]:
    """Newest first."""
    return sorted(heard, key=lambda word: word.evidence.last, reverse=True)

"""The cap on successes, for every hook and for `troth watch`.

A subject decides how many requests it makes, so without a cap cheap successes would wash out any failures.
"""

from collections import OrderedDict
from collections.abc import Mapping

from troth.bounded import remember
from troth.errors import InvalidInput
from troth.values import canonical_subject, quoted

GOOD_PER_MINUTE = 5
MAX_SUBJECTS = 50_000

_LATE_MINUTES = 2  # a proxy may log a slow request under the time when it began


def minute_of(time: float, current: int) -> int:
    """A slightly late request joins the `current` minute. A much earlier one shows a clock set back."""
    minute = int(time // 60)
    return current if 0 <= current - minute <= _LATE_MINUTES else minute


class Allowance:
    """So many successes a minute for each subject. Calls must not overlap."""

    def __init__(self, good_per_minute: int, used: Mapping[str, tuple[int, int]] | None = None) -> None:
        if not isinstance(good_per_minute, int) or good_per_minute < 0:
            raise InvalidInput(
                f"good_per_minute must be a whole number from 0, not {quoted(good_per_minute)}"
            )
        self._good_per_minute = good_per_minute
        self.used = OrderedDict(used or {})
        """By subject: its latest minute, and the successes counted in it."""

    def take(self, subject: str, time: float) -> str | None:
        """The name of a free place for a success at this Unix time; None once the minute's are spent.

        Every process names the places alike. As outcome ids, they hold the cap across workers and restarts.
        """
        subject = canonical_subject(subject)  # or each address in a /64 would have an allowance of its own
        counted_in, used = self.used.get(subject, (0, 0))
        if (minute := minute_of(time, counted_in)) != counted_in:
            used = 0
        if used >= self._good_per_minute:
            return None
        remember(self.used, subject, (minute, used + 1), MAX_SUBJECTS)
        return f"good:{minute}:{used}"

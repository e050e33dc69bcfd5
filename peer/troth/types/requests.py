"""What all requests share."""

from collections.abc import Sized

from msgspec import Struct

from troth.errors import InvalidInput

MAX_BATCH = 10_000


class Request(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A misspelt field is refused, because ignoring it would quietly change the meaning."""


class Empty(Request):
    pass


def at_most(limit: int, items: Sized, what: str) -> None:
    if len(items) > limit:
        raise InvalidInput(f"too many {what}: {len(items)}, and the limit for one call is {limit}")

"""Tables that a remote party can add to, and so must forget."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def remember(table: dict[Key, Value], key: Key, value: Value, cap: int) -> None:
    """Make this the newest entry, and drop the oldest if there are now more than `cap`.

    A large table should be an `OrderedDict`: a plain one finds its oldest entry by scanning the dropped.
    """
    table.pop(key, None)
    table[key] = value
    if len(table) > cap:
        del table[next(iter(table))]

"""The operator's word: overrides, forgiveness and blocks."""

from msgspec import Struct

from troth.errors import InvalidInput
from troth.types.requests import Request


class OverrideRequest(Request):
    subject: str
    """A subject or a CIDR."""
    allow: bool
    context: str | None = None
    duration: float | str | None = None


class Override(Struct, frozen=True):
    subject: str
    """A subject or a CIDR."""
    allow: bool
    context: str | None = None
    """None stands for every context."""
    expires_in: float | None = None


class RemoveOverrideRequest(Request):
    subject: str
    context: str | None = None


class Overrides(Struct, frozen=True):
    overrides: list[Override]


class ForgiveRequest(Request):
    subject: str | None = None
    since: float | str | None = None
    context: str | None = None

    def __post_init__(self) -> None:
        if self.subject is None and self.since is None:
            raise InvalidInput("say what to forgive: a subject, or how far back to go, such as --since 10m")


class Forgiven(Struct, frozen=True):
    outcomes: int
    subjects: int


class BlockRequest(Request):
    witness: str
    blocked: bool = True

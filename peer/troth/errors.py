"""Errors, classed by who can put them right. Each door maps a class to a status of its own."""


class TrothError(Exception):
    """The base of every error that Troth raises on purpose. The message names the cause."""


class InvalidInput(TrothError, ValueError):
    """A request, setting or file is wrong. Nothing was changed."""


class Unauthorized(TrothError):
    """The caller's token is missing or wrong."""


class PeerUnavailable(TrothError):
    """No peer answered. A write may or may not have been stored: retry it with the same `id`."""


class StoreError(TrothError):
    """The store cannot be opened or written. Nothing was acknowledged."""

"""Hooks that check before a service deals with a subject, and record afterwards.

A `Guard` holds what they share. `asgi`, `grpc_server`, `grpc_client` and `gossipsub` only translate,
and each loads its own framework. None loads NumPy, SciPy or SQLAlchemy.
"""

from troth.hooks.guard import Guard, Visit

__all__ = ["Guard", "Visit"]

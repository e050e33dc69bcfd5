"""The default model: Beta evidence that notices change, and hearsay that has to earn its weight."""

from troth.models.default.model import DefaultModel

__all__ = ["DefaultModel"]

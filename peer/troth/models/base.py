"""The one interface that every trust model implements."""

from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from typing import Any, ClassVar

from msgspec import Struct, msgpack

from troth.models.evidence import Evidence, Recommendation


class Estimate(Struct, frozen=True, gc=False):
    """A belief about a subject's quality: Beta(trust * strength, (1 - trust) * strength).

    It is an opinion in another form: uncertainty is 2 / strength, and `trust` is the projection.
    """

    trust: float
    strength: float
    """Evidence plus the prior weight of 2, so never below 2."""
    base_rate: float = 0.5


class ModelParameters(Struct, frozen=True, forbid_unknown_fields=True):
    """What an operator may set, as in `brs:forgetting=0.9`."""


class Model(ABC):
    """One instance serves one context of one peer.

    The engine keeps each subject's `Evidence` and the held recommendations, and passes them in.
    A model keeps only what it learns beyond that, in `state`. Only `observe`, `restate` and
    `retract` may change it, so that replaying the log rebuilds it exactly.
    """

    class Parameters(ModelParameters, frozen=True):
        pass

    class State(Struct):
        pass

    name: ClassVar[str]

    def __init__(self, parameters: Any = None, named: Container[str] = ()) -> None:
        """`named` is a live view of the witnesses that the operator vouches for."""
        self.parameters: Any = self.Parameters() if parameters is None else parameters
        self.state: Any = self.State()
        self.named = named

    @abstractmethod
    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        """Judge a subject. `heard` leaves out witnesses who know nothing of it."""

    def observe(  # noqa: B027
        self,
        subject: str,
        value: float,
        weight: float,
        own: Evidence,
        heard: Sequence[Recommendation],
        now: float,
    ) -> None:
        """Learn from an outcome. `own` is from before it; `heard` are the recommendations that it scores."""

    def reliability(self, witness: str) -> float:
        """How informative this witness's word is, from 0 (never worth asking) to 1."""
        return 1.0

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        """The evidence, in outcomes, that each recommendation adds to the estimate."""
        return [self.reliability(r.witness) * (r.evidence.good + r.evidence.bad) for r in heard]

    def restate(self, subject: str, own: Evidence) -> None:  # noqa: B027
        """Replace what is kept about a subject by what `own` implies: it was forgiven, folded or evicted."""

    def retract(  # noqa: B027
        self, subject: str, value: float, weight: float, heard: Sequence[Recommendation]
    ) -> None:
        """Undo what a forgiven outcome taught about witnesses and about subjects at large."""

    def snapshot(self) -> bytes:
        return msgpack.encode(self.state)

    def restore(self, snapshot: bytes) -> None:
        self.state = msgpack.decode(snapshot, type=self.State)

"""The one interface that every trust model implements."""

import math
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from typing import Any, ClassVar

from msgspec import Struct, msgpack
from msgspec.structs import replace

from troth.models.evidence import NOTHING, Evidence, Recommendation

_unpack = msgpack.Decoder(list[Recommendation]).decode


class Estimate(Struct, frozen=True, gc=False):
    """A belief about a subject's quality: Beta(trust * strength, (1 - trust) * strength).

    It is an opinion in another form: uncertainty is 2 / strength, and `trust` is the projection.
    """

    trust: float
    strength: float
    """Evidence plus the prior weight of 2, so never below 2."""
    base_rate: float = 0.5


class Judgement(Estimate, frozen=True, gc=False):
    """An estimate, with the belief that admission rests on.

    A model may predict from whatever moves fastest, but a denied subject yields no more evidence,
    so the planner gets a belief that a passing mood or a crowd of strangers cannot sink.
    """

    admission_trust: float = 0.5
    admission_strength: float = 2.0
    admission_base_rate: float = 0.5
    room: float = math.inf
    """How many outcomes' worth of hearsay could still count. Below 1, own evidence settles the matter."""
    heeded: bool = False
    """Whether any witness's word counted."""

    def steadied(self) -> "Judgement":
        """With trust no lower than admission has it, for a limit that must not follow a mood or a crowd."""
        return self if self.trust >= self.admission_trust else replace(self, trust=self.admission_trust)

    def rebased(self, base_rate: float) -> "Judgement":
        """The same evidence over another base rate."""
        admission_strength = self.admission_strength
        return Judgement(
            min(max(self.trust + (base_rate - self.base_rate) * 2 / self.strength, 0.0), 1.0),
            self.strength,
            base_rate,
            self.admission_trust + (base_rate - self.admission_base_rate) * 2 / admission_strength,
            admission_strength,
            base_rate,
            self.room,
            self.heeded,
        )


class ModelParameters(Struct, frozen=True, forbid_unknown_fields=True):
    """What an operator may set, as in `brs:forgetting=0.9`."""


class Model(ABC):
    """One instance serves one context of one peer.

    The engine keeps each subject's `Evidence` and the held recommendations, and passes them in.
    A model keeps only what it learns beyond that, in `state`. Only `observe`, `restate`, `refer`,
    `disown` and the `retract` methods may change it, so that replaying the log rebuilds it exactly.
    """

    class Parameters(ModelParameters, frozen=True):
        pass

    class State(Struct):
        pass

    name: ClassVar[str]
    revision: int | None = None
    """If set, the engine reuses `reliability` until this changes."""
    scores_once: ClassVar[bool] = False
    """Whether `observe` wants each recommendation with one outcome only, and not with every later one."""

    def __init__(self, parameters: Any = None, named: Container[str] = ()) -> None:
        """`named` is a live view of the witnesses that the operator vouches for."""
        self.parameters: Any = self.Parameters() if parameters is None else parameters
        self.state: Any = self.State()
        self.named = named

    @abstractmethod
    def estimate(self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float) -> Estimate:
        """Judge a subject. `heard` leaves out witnesses who know nothing of it."""

    def digest(self, heard: Sequence[Recommendation]) -> Any:
        """What `judge` needs from the recommendations, in little memory. It is kept until they change."""
        return msgpack.encode(heard)

    def judge(self, subject: str, own: Evidence, digest: Any, now: float) -> Judgement:
        """What a check runs. `digest` is None if no witness knows the subject."""
        estimate = self.estimate(subject, own, _unpack(digest) if digest else (), now)
        trust, strength, base_rate = estimate.trust, estimate.strength, estimate.base_rate
        return Judgement(trust, strength, base_rate, trust, strength, base_rate, math.inf, bool(digest))

    def steady_until(self, now: float) -> float:
        """Before this, the passing of time changes no judgement at all. Repeated checks then cost less."""
        return now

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

    def proven(self, witness: str) -> bool:
        """Whether the witness has earned, or was given, a weight of its own."""
        return witness in self.named

    def witnesses(self) -> Iterable[str]:
        """The witnesses that the model has scored."""
        return ()

    def weights(
        self, subject: str, own: Evidence, heard: Sequence[Recommendation], now: float
    ) -> list[float]:
        """The evidence, in outcomes, that each recommendation adds to the estimate."""
        return [self.reliability(r.witness) * (r.evidence.good + r.evidence.bad) for r in heard]

    def view_of(self, witness: str, now: float) -> Evidence:
        """A referral to give: how often this witness's word has met own outcomes."""
        return NOTHING

    def may_refer(self, witness: str) -> bool:
        """Whether this witness's view of others is worth asking for."""
        return False

    def wants_referral(self, witness: str) -> bool:
        return False

    def refer(self, referrer: str, witness: str, evidence: Evidence) -> None:  # noqa: B027
        """Learn from one witness's view of another."""

    def disown(self, referrer: str) -> None:  # noqa: B027
        """Undo the referrals of a witness that has been blocked."""

    def restate(self, subject: str, own: Evidence) -> None:  # noqa: B027
        """Replace what is kept about a subject by what `own` implies: it was forgiven, folded or evicted."""

    def retract(  # noqa: B027
        self, subject: str, value: float, weight: float, heard: Sequence[Recommendation]
    ) -> None:
        """Undo what a forgiven outcome taught about witnesses and about subjects at large."""

    def retract_newcomer(self, value: float) -> None:  # noqa: B027
        """Follows `retract` when the forgiven outcome was its subject's first."""

    def snapshot(self) -> bytes:
        return msgpack.encode(self.state)

    def restore(self, snapshot: bytes) -> None:
        self.state = msgpack.decode(snapshot, type=self.State)

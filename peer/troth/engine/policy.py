"""What an operator sets: stakes and hard limits for each context, and bounds on memory and asking."""

from msgspec import Struct

from troth.engine.risk import ALLOW, DENY, Game
from troth.errors import InvalidInput
from troth.values import MAX_CONTEXT_BYTES, MAX_DURATION, check_name, check_range, quoted

MAX_STAKE = 1e12
MAX_DEADLINE = 60.0


class Policy(Struct, frozen=True, forbid_unknown_fields=True):
    """Stakes and limits for a context. The tolerated rate of bad outcomes is gain / (gain + loss)."""

    model: str = "default"
    gain: float = 1.0
    """What a good outcome is worth."""
    loss: float = 4.0
    """What a bad outcome costs."""
    ask_cost: float = 0.05
    """What asking one witness costs."""
    min_trust: float = 0.0
    max_uncertainty: float = 1.0
    deadline: float = 0.1
    """Seconds that a check may wait for witnesses."""
    ask_from: list[str] | None = None
    share_with: list[str] | None = None
    """With `ask_from`: None is every member, and an empty list is nobody."""
    share_private: bool = False
    """Whether to share and ask about private and loopback addresses."""
    shadow: bool = False
    game: Game | None = None
    """Graded responses. Its utilities then decide, and the stakes above only plan the asking."""

    def __post_init__(self) -> None:
        check_name("model", self.model, 1024)
        if self.game and not {ALLOW, DENY} <= self.game.responses.keys():
            raise InvalidInput(f"the game needs a response named {ALLOW} and one named {DENY}")
        check_range("gain", self.gain, 0, MAX_STAKE, above=True)
        check_range("loss", self.loss, 0, MAX_STAKE)
        check_range("ask_cost", self.ask_cost, 0, MAX_STAKE)
        check_range("min_trust", self.min_trust, 0, 1)
        check_range("max_uncertainty", self.max_uncertainty, 0, 1, above=True)
        check_range("deadline", self.deadline, 0, MAX_DEADLINE, above=True)


class Policies(Struct, frozen=True, forbid_unknown_fields=True):
    base: Policy = Policy()
    contexts: dict[str, Policy] = {}

    def __post_init__(self) -> None:
        for context in self.contexts:
            check_name("context", context, MAX_CONTEXT_BYTES)

    def of_stored(self, context: str) -> Policy:
        """The log may hold contexts that are no longer listed, and their evidence is kept."""
        return self.contexts.get(context, self.base)

    def of(self, context: str) -> Policy:
        """Once contexts are listed an unlisted one is an error, since a typo would start a clean slate."""
        if not self.contexts:
            return self.base
        if (policy := self.contexts.get(context)) is None:
            listed = ", ".join(sorted(self.contexts))
            raise InvalidInput(f"context {quoted(context)} is not listed; the contexts are: {listed}")
        return policy


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    subjects: int = 1_000_000
    """Records of own evidence in memory, over all contexts."""
    recommendations: int = 2_000_000
    """Held recommendations, counting "I know nothing" and questions in flight."""
    contexts: int = 256
    asks_per_second: float = 1_000.0
    recommendation_ttl: float = 3_600.0
    """Seconds from asking until the answer expires, and the witness's pushes with it."""

    def __post_init__(self) -> None:
        check_range("subjects", self.subjects, 1, 1e9)
        check_range("recommendations", self.recommendations, 1, 1e9)
        check_range("contexts", self.contexts, 1, 1e6)
        check_range("asks_per_second", self.asks_per_second, 0, 1e12)
        check_range("recommendation_ttl", self.recommendation_ttl, 0, MAX_DURATION, above=True)

"""Reading trouble with witnesses out of their connections and records."""

from collections import Counter
from collections.abc import Iterator, Sequence

from troth.types import Connection, WitnessSummary

_ENOUGH_ASKS = 5


def witness_problems(connections: Sequence[Connection], witnesses: Sequence[WitnessSummary]) -> Iterator[str]:
    asked, answered, knew = Counter[str](), Counter[str](), Counter[str]()
    for summary in witnesses:
        asked[summary.witness] += summary.asked
        answered[summary.witness] += summary.answered
        knew[summary.witness] += summary.knew
    for connection in connections:
        witness = connection.witness
        if connection.state == "refused":
            yield f"witness {witness} refuses us: {connection.detail}"
        elif connection.state == "muted":
            yield f"witness {witness} is muted for breaking the protocol: {connection.detail}"
        elif connection.state == "unreachable":
            yield f"witness {witness} is unreachable at {connection.address}: {connection.detail}"
        elif answered[witness] >= _ENOUGH_ASKS and not knew[witness]:
            yield (
                f"witness {witness} has never known a subject, in {answered[witness]} answers: "
                "check that it names subjects and contexts as this peer does, and shares them"
            )
        elif asked[witness] >= _ENOUGH_ASKS and 2 * answered[witness] < asked[witness]:
            yield f"witness {witness} answered only {answered[witness]} of {asked[witness]} questions in time"

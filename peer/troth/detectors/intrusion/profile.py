"""What normal traces look like, and six measures of how far a trace is from that."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from troth.detectors.intrusion.mix import learn_mix, mix_oddness
from troth.detectors.intrusion.network import Network
from troth.detectors.intrusion.order import Level, learn_order, order_surprise
from troth.detectors.intrusion.structure import learn_network
from troth.detectors.intrusion.traces import Flags, Floats, Packed

MEASURES = ("order", "mix", "unlikeness", "incompleteness", "worst window", "network")
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Profile:
    window: int
    span: int | None
    """Where normal traces had to be cut up, the length of the pieces that are compared with them."""
    network: Network
    order: list[Level]
    mix: Floats
    repertoires: Flags
    """The distinct sets of event types that normal traces use, one a row."""

    @classmethod
    def learn(cls, normal: Packed, window: int, span: int | None, max_size: int, max_degree: int) -> Self:
        network = learn_network(normal.presence(normal.windows(window)), max_size, max_degree)
        pieces = normal.windows(span)
        repertoires = np.unique(normal.presence(pieces), axis=0)
        return cls(window, span, network, learn_order(normal), learn_mix(normal.shares(pieces)), repertoires)

    def measure(self, traces: Packed) -> Floats:
        """A row for each trace, and a column for each of MEASURES. Higher is less normal."""
        surprise = order_surprise(self.order, traces)
        windows, pieces = traces.windows(self.window), traces.windows(self.span)
        used = traces.presence(pieces)
        rows = max(1, _CELLS_AT_ONCE // len(self.repertoires))
        unlike, incomplete = np.hstack(
            [
                np.min(self.distances(used[start : start + rows]), axis=2)
                for start in range(0, len(used), rows)
            ]
        )
        measures = [
            traces.windows(None).means(surprise),
            pieces.average(mix_oddness(self.mix, traces.shares(pieces))),
            pieces.average(unlike),
            pieces.average(incomplete),
            windows.highest(windows.means(surprise)),
            windows.highest(self.network.surprise(traces.presence(windows))),
        ]
        # Rounded, so that equal traces tie whatever else was summed in their batch.
        return np.column_stack(measures).round(6)

    def distances(self, used: Flags) -> tuple[Floats, Floats]:
        """From each set of event types to each normal one: Jaccard's distance, and the share left out."""
        shared = (used.astype(np.float32) @ self.repertoires.T.astype(np.float32)).astype(float)
        normal = self.repertoires.sum(axis=1)
        return 1 - shared / (normal + used.sum(axis=1, keepdims=True) - shared), 1 - shared / normal

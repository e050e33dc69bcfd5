"""What normal traces look like, and four measures of how far a trace is from that."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from troth.detectors.arrays import Floats
from troth.detectors.intrusion.familiarity import Familiarity
from troth.detectors.intrusion.network import Network
from troth.detectors.intrusion.order import Order
from troth.detectors.intrusion.structure import learn_network
from troth.detectors.intrusion.traces import Packed

MEASURES = ("unfamiliarity", "order", "worst window", "network")


@dataclass(frozen=True)
class Profile:
    window: int
    span: int | None
    """Where normal traces had to be cut up, the length of the pieces that are compared with them."""
    network: Network
    order: Order
    familiarity: Familiarity

    @classmethod
    def learn(cls, normal: Packed, window: int, span: int | None, max_size: int, max_degree: int) -> Self:
        network = learn_network(normal.presence(normal.windows(window)), max_size, max_degree)
        return cls(
            window, span, network, Order.learn(normal), Familiarity.learn(normal, normal.windows(span))
        )

    def measure(self, traces: Packed) -> Floats:
        """A row for each trace, and a column for each of MEASURES. Higher is less normal."""
        surprise = self.order.surprise(traces)
        windows, pieces = traces.windows(self.window), traces.windows(self.span)
        measures = [
            pieces.average(self.familiarity.shortfall(traces, pieces)),
            traces.windows(None).means(surprise),
            windows.highest(windows.means(surprise)),
            windows.highest(self.network.surprise(traces.presence(windows))),
        ]
        # Rounded, so that equal traces tie whatever else was summed in their batch.
        return np.column_stack(measures).round(6)

"""Intrusion detection: learn normal traces of events, and score new ones against them."""

from troth.detectors.intrusion.detector import Finding, IntrusionDetector, Settings
from troth.detectors.intrusion.explaining import Suspicion
from troth.detectors.intrusion.network import Network, Relation
from troth.detectors.intrusion.structure import learn_network
from troth.detectors.intrusion.traces import Trace, read_traces

__all__ = [
    "Finding",
    "IntrusionDetector",
    "Network",
    "Relation",
    "Settings",
    "Suspicion",
    "Trace",
    "learn_network",
    "read_traces",
]

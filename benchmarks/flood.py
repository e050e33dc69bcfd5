"""Flood a peer with ten times its cap of one-off subjects: python -m benchmarks.flood [CAP]"""

import sys
import tempfile
from pathlib import Path

from tests.faults.floods import flood
from tests.support import Peers
from troth.engine.policy import Limits

cap = int(sys.argv[1]) if sys.argv[1:] else Limits().subjects
with tempfile.TemporaryDirectory() as folder, Peers(Path(folder)) as peers:
    print(flood(peers, cap, f"[limits]\nsubjects = {cap}\nrecommendations = {2 * cap}"))

"""Kill a peer 200 times under write load: python -m benchmarks.crashes [KILLS]"""

import sys
import tempfile
from pathlib import Path

from tests.faults.crashes import crash_repeatedly
from tests.support import Peers

with tempfile.TemporaryDirectory() as folder, Peers(Path(folder)) as peers:
    print(crash_repeatedly(peers, kills=int(sys.argv[1]) if sys.argv[1:] else 200))

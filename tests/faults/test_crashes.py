import signal
import threading
from contextlib import suppress

import troth
from tests.faults.crashes import crash_repeatedly
from tests.network.impostors import ScriptedWitness
from tests.support import await_connection, eventually


def test_kill_9_loses_and_doubles_nothing(peers):
    tally = crash_repeatedly(peers, kills=6)
    assert tally.acknowledged > 0
    assert (tally.lost, tally.doubled, tally.decisions_that_differ) == (0, 0, 0)


def test_sigterm_lets_work_in_flight_finish(peers):
    witness = peers.enter_context(ScriptedWitness())
    asked = threading.Event()
    witness.answer = lambda question: asked.set() or []
    peer = peers.start("peer", "--peer", witness.contact, toml="[policy]\ndeadline = 2")
    await_connection(peer.client, witness.id)
    decisions, acknowledged = [], []

    def write():
        with suppress(troth.PeerUnavailable):
            while True:
                acknowledged.append(peer.client.record_many([troth.Outcome("node", "good")] * 2000).recorded)

    calls = [
        threading.Thread(target=write),
        threading.Thread(target=lambda: decisions.append(peer.client.check("stranger"))),
    ]
    for call in calls:
        call.start()
    eventually(lambda: asked.is_set() and acknowledged)
    peer.process.send_signal(signal.SIGTERM)
    assert peer.process.wait(60) == 0
    for call in calls:
        call.join()
    assert [decision.asked for decision in decisions] == [1]
    assert peers.embed().check("node").outcomes == sum(acknowledged)
    assert "Traceback" not in peer.log.read_text()

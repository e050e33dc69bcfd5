import tomllib

import pytest

from tests.risk.test_game import EXAMPLE
from tests.support import record
from troth.engine.engine import Engine
from troth.engine.events import Observed, Overridden, PriorSet
from troth.engine.policy import Policies, Policy
from troth.engine.risk import Game, parse_game
from troth.errors import InvalidInput
from troth.lab.responses import compare
from troth.lab.world import Size

GAME = parse_game(tomllib.loads(EXAMPLE.read_text()))
IN_A_CONTEXT = EXAMPLE.read_text().replace("[responses.", "[contexts.upload.game.responses.")
SETTINGS = "[contexts.upload.game]\n" + IN_A_CONTEXT


def engine_after(outcomes, **policy):
    engine = Engine(Policies(Policy(game=GAME, **policy)))
    for outcome in outcomes:
        engine.apply(Observed(0, "default", "s", outcome))
    return engine


@pytest.mark.parametrize(
    ("base_rate", "response"), [(0.1, "deny"), (0.5, "challenge"), (0.85, "limit"), (0.99, "allow")]
)
def test_the_decision_carries_the_response_that_explain_values_most(base_rate, response):
    engine = engine_after([])
    engine.apply(PriorSet(0, "default", "s", base_rate))
    explanation = engine.explain("s", "default", 0)
    assert (explanation.decision.response, explanation.decision.allow) == (response, response == "allow")
    values = {action.action: action.value for action in explanation.actions}
    assert values.keys() == GAME.responses.keys()
    assert max(values, key=values.get) == response


def test_overrides_and_hard_limits_win():
    assert engine_after([], min_trust=0.99).decide("s", "default", 0).response == "deny"
    for allow, outcomes in ((True, [0] * 20), (False, [1] * 50)):
        engine = engine_after(outcomes)
        engine.apply(Overridden(0, None, "s", allow))
        decision = engine.decide("s", "default", 0)
        assert (decision.allow, decision.response) == (allow, "allow" if allow else "deny")


def test_a_second_chance_is_the_wariest_response_short_of_denial():
    engine = engine_after([0] * 20)
    assert engine.decide("s", "default", 1).response == "deny"
    later = engine.decide("s", "default", 86_400)
    assert (later.allow, later.response, later.rule) == (False, "challenge", "second_chance")


def test_a_run_of_bad_newcomers_does_not_shut_out_the_next():
    engine = engine_after([])
    for number in range(5):
        engine.apply(Observed(number, "default", f"bad-{number}", 0))
    assert engine.decide("new", "default", 5).response == "challenge"


def test_a_policy_needs_allow_and_deny():
    with pytest.raises(InvalidInput, match="deny"):
        Policy(game=Game({"allow": GAME.responses["allow"]}))


def test_graded_responses_earn_more_than_allow_or_deny():
    graded, plain, limited, ceiling = compare(GAME, ["on-off"], range(2), Size(6, 20, 80))
    assert graded.shares["challenge"] > 0.05
    assert plain.graded_gains.mean > 0.05
    assert limited.graded_gains.mean > 0
    assert max(plain.utility.mean, limited.utility.mean) < ceiling.utility.mean


def test_outcomes_change_the_response_of_a_live_peer(peers):
    peer = peers.start(toml=SETTINGS)

    def gate(query=""):
        answer = peer.http.get(f"/v1/gate?context=upload{query}", headers={"Troth-Subject": "s"})
        return answer.status_code, answer.headers.get("Troth-Response")

    record(peer.client, "s", "good", 60, context="upload")
    assert gate() == (200, "allow")
    seen = []
    while "deny" not in seen and len(seen) < 200:
        record(peer.client, "s", "bad", context="upload")
        seen.append(response := peer.client.check("s", "upload").response)
        for query, carried_out in (("", ["allow"]), ("&responses=challenge", ["allow", "challenge"])):
            assert gate(query) == ((200, response) if response in carried_out else (403, None))
    assert "challenge" in seen and seen[-1] == "deny"


def test_a_fault_in_the_settings_names_its_place(peers):
    with pytest.raises(InvalidInput, match=r"contexts.upload.*responses.challenge.options.solve"):
        peers.embed(toml=SETTINGS.replace("considered = 0.2", "considerd = 0.2"))

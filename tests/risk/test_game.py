import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

from tests.support import run
from troth.engine.risk import Game, Option, Response, Strategy, parse_game
from troth.errors import InvalidInput

EXAMPLE = Path(__file__).parents[2] / "deploy" / "game.toml"


def one_response(attacker, considered, defender=None, **settings):
    rows = zip(defender or attacker, attacker, considered, strict=True)
    return Game({"r": Response(0, {f"o{n}": Option(*row) for n, row in enumerate(rows)})}, **settings)


@pytest.mark.parametrize(
    ("choice", "considered", "chances", "utility"),
    [
        ("exact", (1, 1, 1), (0.090031, 0.244728, 0.665241), -7.721354),
        ("exact", (1, 0.5, 0.2), (0.528500, 0.316896, 0.154604), -3.342123),
        ("weighted", (1, 0.5, 0.2), (0.260624, 0.354224, 0.385152), -5.529044),
    ],
)
def test_worked_values(choice, considered, chances, utility):
    game = one_response((1, 2, 3), considered, (-1, -4, -10), choice=choice)
    assert tuple(game.chances("r").values()) == pytest.approx(chances, abs=1e-6)
    assert game.attacked("r") == pytest.approx(utility, abs=1e-6)


@pytest.mark.parametrize(("options", "rationality"), [(2, 1), (3, 0.2), (5, 4), (12, 1), (32, 2)])
def test_chances_match_attackers_drawn_with_gumbel_noise(options, rationality):
    random, draws = np.random.default_rng(options), 200_000
    attacker, considered = random.normal(0, 1, options), random.uniform(0.05, 0.9, options)
    at_hand = random.random((draws, options)) < considered
    felt = np.where(at_hand, attacker + random.gumbel(0, 1 / rationality, (draws, options)), -np.inf)
    taken = felt[at_hand.any(axis=1)].argmax(axis=1)
    game = one_response(attacker.tolist(), considered.tolist(), rationality=rationality)
    chances = np.array(list(game.chances("r").values()))
    errors = np.sqrt(chances * (1 - chances) / len(taken))
    assert (np.abs(np.bincount(taken, minlength=options) / len(taken) - chances) < 4 * errors + 1e-5).all()


@pytest.mark.parametrize(("choice", "best"), [("exact", 0.25), ("weighted", 1.0)])
def test_huge_utilities_do_not_overflow(choice, best):
    game = one_response((-1e12, 1e12, 1e15), (1, 0.25, 0), rationality=1e6, choice=choice)
    assert tuple(game.chances("r").values()) == pytest.approx((1 - best, best, 0))


@pytest.mark.parametrize("seed", range(10))
def test_the_precomputed_response_is_the_best_one(seed):
    lines = np.random.default_rng(seed).integers(-4, 5, (8, 2)).tolist()
    game = Game({f"r{n}": Response(high, {"o": Option(low, 0)}) for n, (low, high) in enumerate(lines)})
    strategy = Strategy(game)
    for trust in np.linspace(0, 1, 121):
        worth = [(1 - trust) * low + trust * high for low, high in lines]
        assert worth[int(strategy.best(trust)[1:])] == pytest.approx(max(worth))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("considered = 0.2", "considered = 2", "responses.challenge.options.solve.considered must be from 0"),
        ("considered = 0.2", "considerd = 0.2", "responses.challenge.options.solve: .*`considerd`"),
        ("defender = -8.0", "defender = nan", "responses.allow.options.flood.defender must be"),
        ("honest = 0.8", "", "responses.limit: .*`honest`"),
        ("honest = 0.8", 'honest = "much"', "responses.limit: .*honest"),
        ("responses.limit", 'responses."a,\\r\\nb"', "must start with a letter"),
        ("rationality = 1.5", "rationality = -1", "rationality must be from 0"),
        ("rationality = 1.5", 'choice = "best"', "choice"),
    ],
)
def test_faults_are_named(old, new, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_game(tomllib.loads(EXAMPLE.read_text().replace(old, new)))


def test_an_attacker_needs_an_option():
    with pytest.raises(InvalidInput, match="no option"):
        one_response((1, 2), (0, 0))


def test_the_command_solves_the_example(tmp_path):
    printed = json.loads(
        run("risk", EXAMPLE, "--trust", 0.5, "--json", "--report", tmp_path / "r.html").stdout
    )
    assert printed["best"] == "challenge"
    assert list(printed["best_at_trust"]) == ["deny", "challenge", "limit", "allow"]
    assert "the best response is challenge" in (tmp_path / "r.html").read_text()

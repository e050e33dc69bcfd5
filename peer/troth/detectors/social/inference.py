"""Learning how far a graph's links can be believed, and inferring the hidden values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from troth.detectors.arrays import Floats
from troth.detectors.social.graph import HIDDEN, Graph, Nodes, Values, hiding
from troth.detectors.social.hops import Society, learn_society, multi_hop, single_hop
from troth.detectors.social.propagation import propagate, spread
from troth.errors import InvalidInput
from troth.values import quoted

METHODS = ("auto", "single-hop", "multi-hop")

MIN_KNOWN_TO_TEST = 16
"""With fewer known nodes no test could pass, so the links are believed untested."""

_FOLDS = 8
_ENOUGH_HELD_OUT = 2_000
_LINKS_OVER_ALL_FOLDS = 6e6
# In log-likelihood. The bars are high because a link between two known nodes is counted at both ends,
# which doubles what chance alone can gain.
_GAIN_TO_BELIEVE = 11.0
_GAIN_TO_ADD = 9.0

_SIGNALS: dict[str, Callable[[Graph, Values, Society], Floats]] = {
    # Loops make propagation overconfident; arcsinh keeps small evidence as it is and tames the large.
    "propagation": lambda graph, values, society: np.arcsinh(propagate(graph, values, society)),
    "single-hop": single_hop,
    "friends": lambda graph, values, _: spread(graph, values, 1),
    "friends of friends": lambda graph, values, _: spread(graph, values, 2),
    "circle": lambda graph, values, _: spread(graph, values, 3) + spread(graph, values, 4),
}


@dataclass(frozen=True)
class Predictor:
    """What was learnt from one graph. An audit applies it to altered copies."""

    society: Society
    weights: dict[str, float]
    """The signals in use. Empty when the links carry none, and every node gets the prior."""
    held_out: int = 0
    """How many known nodes were hidden in turn to choose the weights."""
    accuracy: float | None = None
    """On those nodes."""

    def probabilities(self, graph: Graph, values: Values, nodes: Nodes) -> Floats:
        """The chance that each of these hidden nodes has the value 1."""
        odds = np.full(len(nodes), logit(self.society.prior))
        for name, weight in self.weights.items():
            if name == "multi-hop":
                odds += weight * multi_hop(graph, values, self.society, nodes)
            else:
                odds += weight * _SIGNALS[name](graph, values, self.society)[nodes]
        return expit(odds)


@dataclass(frozen=True)
class Inference:
    predictor: Predictor
    probabilities: dict[str, float]
    """For every hidden node, the chance that its value is 1."""


def infer(
    graph: Graph, method: str = "auto", *, prior: float | None = None, influence: float | None = None
) -> Inference:
    """Infer every hidden value. The prior and the influence strength are learnt unless given."""
    predictor = learn(graph, graph.values, method, prior, influence)
    hidden = np.flatnonzero(graph.values == HIDDEN)
    chances = predictor.probabilities(graph, graph.values, hidden).tolist()
    names = [graph.names[node] for node in hidden.tolist()]
    return Inference(predictor, dict(zip(names, chances, strict=True)))


def learn(
    graph: Graph,
    values: Values,
    method: str = "auto",
    prior: float | None = None,
    influence: float | None = None,
) -> Predictor:
    if method not in METHODS:
        raise InvalidInput(f"method {quoted(method)} is not one of {', '.join(METHODS)}")
    known = np.flatnonzero(values != HIDDEN)
    if not len(known):
        raise InvalidInput("no node has a known value to infer from")
    if prior is not None:
        Society(prior, prior)  # raises for a prior out of range

    def society_of(shown: Values) -> Society:
        learnt = learn_society(graph, shown)
        if influence is None:
            return Society.of_correlation(prior or learnt.prior, learnt.correlation)
        return Society(prior or learnt.prior, influence)

    society = society_of(values)
    if method != "auto":
        return Predictor(society, {method: 1.0})
    if len(known) < MIN_KNOWN_TO_TEST:
        return Predictor(society, {"propagation": 1.0})

    folds = _folds(known, values, len(graph.pairs[0]))
    signals = {name: np.zeros(len(values)) for name in _SIGNALS}
    for fold in folds:
        shown = hiding(values, fold)
        blind = society_of(shown)
        for name, signal in _SIGNALS.items():
            signals[name][fold] = signal(graph, shown, blind)[fold]
    held_out = np.concatenate(folds)
    tested = {name: signal[held_out] for name, signal in signals.items()}
    weights = _choose_weights(tested, values[held_out], society.prior)
    odds = logit(society.prior) + sum(weight * tested[name] for name, weight in weights.items())
    return Predictor(society, weights, len(held_out), float(np.mean((odds > 0) == values[held_out])))


def _folds(known: Nodes, values: Values, links: int) -> list[Nodes]:
    """Groups of known nodes to hide in turn: all of them, unless the graph is large."""
    shuffled = np.random.default_rng(0).permutation(known)
    # Each fold gets its share of either value, or hiding it would tilt the prior against it.
    dealt = shuffled[np.argsort(values[shuffled], kind="stable")]
    affordable = max(1, int(_LINKS_OVER_ALL_FOLDS / max(links, 1)))
    needed = int(np.ceil(_ENOUGH_HELD_OUT * _FOLDS / len(known)))
    parts = _FOLDS if affordable >= min(needed, _FOLDS) else _FOLDS // 2
    return [dealt[start::parts] for start in range(min(parts, affordable, needed))]


def _choose_weights(signals: dict[str, Floats], truth: Values, prior: float) -> dict[str, float]:
    """Add signals one by one, for as long as each predicts held-out values better than chance would."""
    weights: dict[str, float] = {}
    # Against the best constant, so that a signal earns nothing by mending a prior that was given wrong.
    share = np.clip(truth.mean(), 1e-9, 1 - 1e-9)
    loss = float(-np.log(np.where(truth, share, 1 - share)).sum())
    while unused := [name for name in signals if name not in weights]:
        trials = [_fit({n: signals[n] for n in (*weights, name)}, truth, prior) for name in unused]
        # A few dozen nodes cannot gain much, however right the links are.
        needed = _GAIN_TO_ADD if weights else min(_GAIN_TO_BELIEVE, len(truth) / 8)
        passed = [trial for trial in trials if loss - trial[0] >= needed]
        if not passed:
            break
        # Among near-equals the first wins, since `_SIGNALS` lists the usual best first.
        lowest = min(trial[0] for trial in passed)
        loss, weights = next(trial for trial in passed if trial[0] < lowest + _GAIN_TO_ADD)
    return weights


def _fit(signals: dict[str, Floats], truth: Values, prior: float) -> tuple[float, dict[str, float]]:
    """Logistic regression from the prior, without an intercept: a node with no links keeps the prior."""
    columns = np.column_stack(list(signals.values()))
    scales = np.sqrt(np.mean(columns**2, axis=0)) + 1e-9
    signs = 2.0 * truth - 1
    signed = columns / scales * signs[:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = signs * logit(prior) + signed @ weights
        # The slight ridge keeps weights finite when every held-out node is predicted right.
        ridge = weights / 25
        return ridge @ weights / 2 - log_expit(margins).sum(), ridge - expit(-margins) @ signed

    found = minimize(loss, np.zeros(len(signals)), jac=True, method="L-BFGS-B")
    return float(found.fun), dict(zip(signals, (found.x / scales).tolist(), strict=True))

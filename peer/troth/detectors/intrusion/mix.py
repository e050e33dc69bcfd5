"""The mix of events in a trace: a logistic regression learns to tell normal mixes from random ones.

The random mixes stand in for attacks, so training needs normal traces only.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, hstack, vstack
from scipy.special import expit

from troth.detectors.intrusion.traces import Floats

_RANDOM_MIXES = 6_000
_MOST_TYPES_MIXED = 66
_UNEVENNESS = 0.7
_PRESENCE_WEIGHT = 0.3
_PENALTY = 0.1


def learn_mix(normal: csr_array) -> Floats:
    """Weights for `mix_oddness`, from each normal trace's shares of the event types."""
    features = _features(vstack([normal, _random_mixes(normal)], format="csr"))
    random = np.arange(features.shape[0]) >= normal.shape[0]

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = features @ weights
        penalised = np.append(weights[:-1], 0)
        misfit = np.sum(np.logaddexp(0, odds) - odds * random)
        gradient = features.T @ (expit(odds) - random) + _PENALTY * penalised
        return misfit + _PENALTY * (penalised @ penalised) / 2, gradient

    return minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B", tol=1e-6).x


def mix_oddness(weights: Floats, shares: csr_array) -> Floats:
    """The log odds that each row of shares is random rather than normal."""
    return np.asarray(_features(shares) @ weights)


def _features(shares: csr_array) -> csr_array:
    constant = csr_array(np.ones((shares.shape[0], 1)))
    return csr_array(hstack([shares.sqrt(), shares.sign() * _PRESENCE_WEIGHT, constant]))


def _random_mixes(normal: csr_array) -> csr_array:
    """Mixes of a few types or many, which favour the common types so as to be hard to tell apart."""
    random = np.random.default_rng(0)
    types = normal.shape[1]
    appeal = np.sqrt(normal.sign().mean(axis=0)) + 0.01
    most = min(types, _MOST_TYPES_MIXED)
    # Sorting by Gumbel noise draws without replacement.
    drawn = np.argsort(-np.log(appeal) - random.gumbel(size=(_RANDOM_MIXES, types)))[:, :most]
    sizes = np.exp(random.uniform(0.5, np.log(most + 1), (_RANDOM_MIXES, 1))).astype(int)
    amounts = random.gamma(_UNEVENNESS, size=drawn.shape) * (np.arange(most) < sizes)
    shares = amounts / amounts.sum(axis=1, keepdims=True)
    used = shares.nonzero()
    return csr_array((shares[used], (used[0], drawn[used])), shape=(_RANDOM_MIXES, types))

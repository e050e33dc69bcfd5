"""Scoring witnesses by how their word matched what then happened."""

import math
from collections.abc import Container, Sequence

from msgspec import Struct

from troth.models.default.hearsay import PROVEN_WEIGHT, reported
from troth.models.evidence import Evidence, Recommendation

TOP_SCORE = 6.0
"""Where a named witness starts, and the most credit that any can bank."""
BOTTOM_SCORE = -4.0
PROOF_SCORE = 3.0
PROOF_SUBJECTS = 10
MOST_GAINED = 0.7
MOST_LOST = 1.5
"""With MOST_GAINED, how far one subject can move a witness's score."""

_KEEPS_PROOF = 1.0
_HOVER = 0.4
_WORTHLESS = -2.5
_WORST_START = -2.0
_TRIAL_SUBJECTS = 3
_LOSS_FACTOR = 1.5
_SCORE_KEPT = 0.99
_PROOFS_PER_SUBJECT = 0.5
_PROOFS_AT_ONCE = 4.0
_WITNESSES_KEPT = 4096
_SUBJECTS_KEPT = 512


class Standing(Struct, array_like=True, gc=False):
    score: float
    peak: float
    """The score before its latest fall, which is as far as forgiveness restores it."""
    weight: float
    subjects: int = 0


class Scores(Struct, array_like=True):
    standings: dict[str, Standing] = {}
    moves: dict[str, dict[str, tuple[int, float]]] = {}
    """By recent subject and witness: the count of the recommendation last scored, and the net move."""
    newcomer: float = 0.0
    """The score that an unnamed witness starts from, set by how recent ones turned out."""
    proofs: float = 0.0
    """How many witnesses may become proven now."""


class Witnesses:
    """Weights move in steps, so that most outcomes leave every pooled opinion as it was."""

    def __init__(self, scores: Scores, named: Container[str]) -> None:
        self._scores = scores
        self._named = named

    def weight(self, witness: str) -> float:
        if standing := self._scores.standings.get(witness):
            return standing.weight
        return 1.0 if witness in self._named else _unproven_weight(self._scores.newcomer)

    def score(
        self, subject: str, value: float, own: Evidence, heard: Sequence[Recommendation], base_rate: float
    ) -> bool:
        """Score the recommendations on an outcome, and say whether any weight changed."""
        scores = self._scores
        moves = self._moves(subject)
        # Near a half, or an honest witness would fade wherever all subjects are alike.
        reference = min(max(base_rate, 0.35), 0.65)
        own_weight = own.fast_good + own.fast_bad + 1
        seen = (own.fast_good + value) / own_weight
        said = [(word, _prediction(word.evidence, reference), self.weight(word.witness)) for word in heard]
        proven = [prediction for _, prediction, weight in said if weight >= PROVEN_WEIGHT]
        proven_total = sum(proven)
        newcomer_weight = _unproven_weight(scores.newcomer)

        scored = []
        for word, prediction, weight in said:
            count, moved = moves.get(word.witness, (0, 0.0))
            if count == word.evidence.count:
                continue
            target, is_proven = seen, weight >= PROVEN_WEIGHT
            if others := len(proven) - is_proven:
                consensus = (proven_total - prediction * is_proven) / others
                if abs(consensus - seen) < 0.5:
                    target += (consensus - seen) / (own_weight + 1)
            total = min(max(moved + _merit(prediction, target, reference), -MOST_LOST), MOST_GAINED)
            moves[word.witness] = (word.evidence.count, total)
            scored.append(self._move(word.witness, total - moved, new_subject=not count))
        return (
            self._reweigh(scored) | self._make_room() | (newcomer_weight != _unproven_weight(scores.newcomer))
        )

    def retract(self, subject: str, value: float, heard: Sequence[Recommendation]) -> None:
        moves = self._scores.moves.get(subject, {})
        for word in heard:
            if standing := self._scores.standings.get(word.witness):
                moves.pop(word.witness, None)
                merit = _merit(_prediction(word.evidence, 0.5), value, 0.5)
                repaired = standing.score - max(merit, -MOST_LOST)
                standing.score = max(min(repaired, standing.peak), BOTTOM_SCORE)
                # Proof that a forgiven outcome took away does not have to queue again.
                earned = standing.score >= PROOF_SCORE and self._seasoned(word.witness, standing)
                standing.weight = _weight(standing, earned or standing.weight >= PROVEN_WEIGHT)

    def _moves(self, subject: str) -> dict[str, tuple[int, float]]:
        scores = self._scores
        if subject not in scores.moves:
            scores.moves[subject] = {}
            scores.proofs = min(scores.proofs + _PROOFS_PER_SUBJECT, _PROOFS_AT_ONCE)
            if len(scores.moves) > _SUBJECTS_KEPT:
                del scores.moves[next(iter(scores.moves))]
        return scores.moves[subject]

    def _move(self, witness: str, step: float, new_subject: bool) -> tuple[str, Standing]:
        scores = self._scores
        named = witness in self._named
        if (standing := scores.standings.get(witness)) is None:
            start = TOP_SCORE if named else scores.newcomer
            standing = scores.standings[witness] = Standing(start, start, self.weight(witness))
        if new_subject:
            standing.subjects += 1
            rest = TOP_SCORE if named else 0.0
            standing.score = rest + (standing.score - rest) * _SCORE_KEPT
            if standing.subjects <= _TRIAL_SUBJECTS and not named:
                drift = 0.05 * (_TRIAL_SUBJECTS * step - scores.newcomer)
                scores.newcomer = min(max(scores.newcomer + drift, _WORST_START), 0.0)
        standing.score = min(max(standing.score + step, BOTTOM_SCORE), TOP_SCORE)
        standing.peak = max(standing.score, standing.peak - max(step, 0.0))
        return witness, standing

    def _make_room(self) -> bool:
        standings = self._scores.standings
        if len(standings) <= _WITNESSES_KEPT:
            return False
        unproven_first = sorted(
            standings, key=lambda w: (standings[w].weight >= PROVEN_WEIGHT, standings[w].subjects)
        )
        for witness in unproven_first[: _WITNESSES_KEPT // 8]:
            # A named witness that fell would start again at the top.
            if witness not in self._named:
                del standings[witness]
        return True

    def _reweigh(self, scored: list[tuple[str, Standing]]) -> bool:
        changed = False
        for witness, standing in sorted(scored, key=lambda pair: -pair[1].score):
            proven = standing.weight >= PROVEN_WEIGHT
            due = not proven and standing.score >= PROOF_SCORE and self._seasoned(witness, standing)
            if due and self._scores.proofs >= 1:
                self._scores.proofs -= 1
                proven = True
            weight = _weight(standing, proven)
            changed |= weight != standing.weight
            standing.weight = weight
        return changed

    def _seasoned(self, witness: str, standing: Standing) -> bool:
        return standing.subjects >= PROOF_SUBJECTS or witness in self._named


def _prediction(evidence: Evidence, reference: float) -> float:
    quality, amount = reported(evidence)
    amount = min(amount, 6.0)
    return (quality * amount + 1.5 * reference) / (amount + 1.5)


def _merit(prediction: float, target: float, reference: float) -> float:
    """The log-likelihood ratio of a prediction against the reference rate, with losses counted more."""
    ratio = target * math.log(prediction / reference) + (1 - target) * math.log(
        (1 - prediction) / (1 - reference)
    )
    return ratio if ratio > 0 else ratio * _LOSS_FACTOR


def _weight(standing: Standing, proven: bool) -> float:
    score = standing.score
    if proven and score >= _KEEPS_PROOF:
        return 1.0
    # A score that hovers at the edge of a step leaves the weight as it is.
    if _unproven_weight(score - _HOVER) <= standing.weight <= _unproven_weight(score + _HOVER):
        return standing.weight
    return _unproven_weight(score)


def _unproven_weight(score: float) -> float:
    if score <= _WORTHLESS:
        return 0.0
    return 0.005 if score < -1.5 else 0.03 if score < -0.5 else 0.1 if score < 1 else 0.15

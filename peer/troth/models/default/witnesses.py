"""Scoring witnesses by how their word matched what then happened."""

from collections.abc import Container, Sequence
from math import log

from msgspec import Struct, field
from msgspec.structs import replace

from troth.bounded import remember
from troth.models.default.hearsay import Hearsay
from troth.models.default.merits import Hearing, Targets, merit_of, prediction_of, rightness
from troth.models.default.ranges import within
from troth.models.default.record import current
from troth.models.default.standing import (
    BOTTOM_SCORE,
    MOST_GAINED,
    PROOF_SCORE,
    PROOF_SUBJECTS,
    STARTING_CONTRARY,
    SUREST,
    TOP_SCORE,
    Standing,
    starting,
)
from troth.models.evidence import Evidence, Recommendation

MOST_LOST = 1.5
"""How far one subject can lower a witness's score."""
TOP_FAITH = 3.5

_SCORE_KEPT = 0.99
_WORST_START = -2.0
_TRIAL_SUBJECTS = 2
_NEWCOMER_STEP = 0.025
_PROOFS_PER_SUBJECT = 0.5
_PROOFS_AT_ONCE = 4.0
_WITNESSES_KEPT = 4096
_SUBJECTS_KEPT = 512
_SCORED_AT_ONCE = 48

_BELIEF_KEPT = 0.956
_MOST_BELIEF_LOST = 2.25
_RESCORED = 0.6
"""What a later word about the same subject counts for in belief."""
_FULL_FAITH = 0.75
_MOST_FAITH_LOST = 1.6
_FAITH_DOUBT = 4.8

_NAMED = starting(named=True)


class Moves(Struct, array_like=True, gc=False):
    """How far one subject has moved one witness's scores."""

    count: int = 0
    """That of the recommendation last scored."""
    score: float = 0.0
    accord: float = 0.0
    contrary: float = 0.0


class Lesson(Struct, array_like=True):
    """What one subject has taught so far. It bounds what more outcomes of that subject can."""

    moves: dict[str, Moves] = {}
    faith: float = 0.0


class Scores(Struct, array_like=True):
    standings: dict[str, Standing] = {}
    lessons: dict[str, Lesson] = {}
    """By recent subject."""
    newcomer: Standing = field(default_factory=lambda: starting(named=False))
    """Where an unnamed witness starts, set by how recent ones turned out."""
    proofs: float = 0.0
    """How many witnesses may become proven now."""
    faith: float = TOP_FAITH
    """The score of pooled hearsay itself. It falls at once when the witnesses believed most turn together."""


class Witnesses:
    def __init__(self, scores: Scores, named: Container[str]) -> None:
        self.scores = scores
        self.named = named
        self._set_faith(scores.faith)

    def standing(self, witness: str) -> Standing:
        return self.scores.standings.get(witness) or (
            _NAMED if witness in self.named else self.scores.newcomer
        )

    def standings(self, witnesses: Sequence[str]) -> list[Standing]:
        scored = self.scores.standings.get
        return [scored(witness) or self.standing(witness) for witness in witnesses]

    def entered(self, witness: str) -> Standing:
        """The witness's own standing, which unlike a starting one may be changed."""
        if (standing := self.scores.standings.get(witness)) is None:
            standing = self.scores.standings[witness] = replace(self.standing(witness))
        return standing

    def score(self, subject: str, value: float, own: Evidence, hearing: Hearing, base_rate: float) -> bool:
        """Score the recommendations on an outcome, and say whether any weight changed."""
        scores, lesson = self.scores, self._lesson(subject)
        self._score_faith(lesson, value, hearing.hearsay)
        targets = Targets(value, own, hearing, base_rate, self.faith)
        changed, due, newcomers = False, [], []
        for place, word in enumerate(hearing.heard[:_SCORED_AT_ONCE]):
            witness, good, bad = word.witness, hearing.words.goods[place], hearing.words.bads[place]
            moves = lesson.moves.get(witness) or lesson.moves.setdefault(witness, Moves())
            if moves.count == word.evidence.count:
                continue
            standing, named = self.entered(witness), witness in self.named
            merit, accord, contrary = targets.merits(place, good, bad)
            if moves.count:
                accord, contrary = accord * _RESCORED, contrary * _RESCORED
            else:
                _meet(standing, named, good, bad, value)
                if standing.subjects <= _TRIAL_SUBJECTS and not named:
                    newcomers.append(moves)
            moves.count = word.evidence.count
            _move(standing, moves, merit, accord, contrary)
            changed |= standing.settle(named)
            if not standing.proven and standing.earns_proof() and self._seasoned(witness, standing):
                due.append((-standing.score, witness))

        for _, witness in sorted(due)[: int(scores.proofs)]:
            scores.proofs -= 1
            standing = scores.standings[witness]
            standing.proven, standing.score = True, max(standing.score, PROOF_SCORE)
            standing.peak = max(standing.peak, standing.score)
            changed |= standing.settle(witness in self.named)
        return changed | self._learn_start(newcomers) | self.make_room()

    def retract(self, subject: str, value: float, heard: Sequence[Recommendation]) -> None:
        scores = self.scores
        self._set_faith(TOP_FAITH)
        lesson = scores.lessons.get(subject) or Lesson()
        for word in heard:
            if standing := scores.standings.get(word.witness):
                lesson.moves.pop(word.witness, None)
                good, bad = current(word.evidence)
                merit = merit_of(prediction_of(good, bad, 0.5), value, 0.5)
                repaired = min(standing.score - max(merit, -MOST_LOST), standing.peak)
                step = max(repaired, BOTTOM_SCORE) - standing.score
                standing.score += step
                standing.accord = within(standing.accord + 1.5 * step, -SUREST, SUREST)
                standing.contrary = within(standing.contrary - 1.5 * step, -SUREST, SUREST)
                right = rightness(good, bad, value)
                standing.blame_due = max(standing.blame_due - (1 - value), 0.0)
                standing.right = max(standing.right - right, 0.0)
                standing.wrong = max(standing.wrong - (1 - right), 0.0)
                # Proof that a forgiven outcome took away does not have to queue again.
                standing.proven |= standing.score >= PROOF_SCORE and self._seasoned(word.witness, standing)
                standing.settle(word.witness in self.named)

    def make_room(self) -> bool:
        standings = self.scores.standings
        if len(standings) <= _WITNESSES_KEPT:
            return False
        unproven_first = sorted(standings, key=lambda w: (standings[w].proven, standings[w].subjects))
        for witness in unproven_first[: _WITNESSES_KEPT // 8]:
            # A named witness that fell would start again at the top.
            if witness not in self.named:
                del standings[witness]
        return True

    def _lesson(self, subject: str) -> Lesson:
        scores = self.scores
        if subject not in scores.lessons:
            remember(scores.lessons, subject, Lesson(), _SUBJECTS_KEPT)
            scores.proofs = min(scores.proofs + _PROOFS_PER_SUBJECT, _PROOFS_AT_ONCE)
        return scores.lessons[subject]

    def _score_faith(self, lesson: Lesson, value: float, hearsay: Hearsay) -> None:
        sureness = hearsay.amount / (hearsay.amount + _FAITH_DOUBT)
        borne_out = (2 * hearsay.quality - 1) * (2 * value - 1) * sureness
        moved = within(lesson.faith + log((1 + borne_out) / (1 - borne_out)), -_MOST_FAITH_LOST, TOP_FAITH)
        self._set_faith(self.scores.faith + moved - lesson.faith)
        lesson.faith = moved

    def _set_faith(self, score: float) -> None:
        self.scores.faith = within(score, 0.0, TOP_FAITH)
        self.faith = min(self.scores.faith / _FULL_FAITH, 1.0)
        """What hearsay counts for in the prediction."""

    def _learn_start(self, newcomers: list[Moves]) -> bool:
        """Fresh identities start no better than the last ones did, and never with credit."""
        if not newcomers:
            return False
        start, count = self.scores.newcomer, len(newcomers)
        step = _NEWCOMER_STEP * min(count, 4)
        score = 3 * sum(moves.score for moves in newcomers) / count
        accord = 3 * sum(moves.accord for moves in newcomers) / count
        contrary = 3 * sum(moves.contrary for moves in newcomers) / count + STARTING_CONTRARY
        start.score = start.peak = within(start.score + step * (score - start.score), _WORST_START, 0.0)
        start.accord = within(start.accord + step * (accord - start.accord), _WORST_START, 0.0)
        start.contrary = within(start.contrary + step * (contrary - start.contrary), -4.0, 0.6)
        return start.settle(named=False)

    def _seasoned(self, witness: str, standing: Standing) -> bool:
        return standing.subjects >= PROOF_SUBJECTS or witness in self.named


def _meet(standing: Standing, named: bool, good: float, bad: float, value: float) -> None:
    """Older subjects count for less with each new one."""
    standing.subjects += 1
    rest = TOP_SCORE if named else 0.0
    standing.score = rest + (standing.score - rest) * _SCORE_KEPT
    standing.accord *= _BELIEF_KEPT
    standing.contrary *= _BELIEF_KEPT
    right = rightness(good, bad, value)
    standing.right = standing.right * _BELIEF_KEPT + right
    standing.wrong = standing.wrong * _BELIEF_KEPT + 1 - right
    standing.blamed = standing.blamed * _BELIEF_KEPT + bad / (good + bad + 1e-9)
    standing.blame_due = standing.blame_due * _BELIEF_KEPT + 1 - value


def _move(standing: Standing, moves: Moves, merit: float, accord: float, contrary: float) -> None:
    merit = within(moves.score + merit, -MOST_LOST, MOST_GAINED)
    accord = within(moves.accord + accord, -_MOST_BELIEF_LOST, MOST_GAINED)
    contrary = within(moves.contrary + contrary, -_MOST_BELIEF_LOST, MOST_GAINED)
    step = merit - moves.score
    standing.score = score = within(standing.score + step, BOTTOM_SCORE, TOP_SCORE)
    standing.accord = within(standing.accord + accord - moves.accord, -SUREST, SUREST)
    standing.contrary = within(standing.contrary + contrary - moves.contrary, -SUREST, SUREST)
    peak = standing.peak - step if step > 0 else standing.peak
    standing.peak = peak if peak > score else score
    moves.score, moves.accord, moves.contrary = merit, accord, contrary

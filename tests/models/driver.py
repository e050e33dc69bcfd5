"""Drives a model as the engine does."""

from troth.models.catalog import create_model
from troth.models.evidence import NOTHING, Recommendation


def run_of(values, evidence=NOTHING):
    for value in values:
        evidence = evidence.add(value, 1.0, 0.0)
    return evidence


def word(witness, good, bad):
    return Recommendation(witness, run_of([1.0] * good + [0.0] * bad))


class Driver:
    def __init__(self, spec, named=()):
        self.model = create_model(spec, named)
        self.own = {}

    def record(self, subject, values, heard=(), weight=1.0):
        for value in values:
            own = self.own.get(subject, NOTHING)
            self.model.observe(subject, value, weight, own, heard, 0.0)
            self.own[subject] = own.add(value, weight, 0.0)

    def restate(self, subject, evidence):
        self.own[subject] = evidence
        self.model.restate(subject, evidence)

    def estimate(self, subject, heard=()):
        return self.model.estimate(subject, self.own.get(subject, NOTHING), heard, 0.0)

    def trust(self, subject, heard=()):
        return self.estimate(subject, heard).trust

    def weights(self, subject, heard):
        return self.model.weights(subject, self.own.get(subject, NOTHING), heard, 0.0)

    def meet_witnesses(self):
        """Deal with good and bad subjects that `honest` described truly and `liar` inverted."""
        for n in range(10):
            self.record(f"good-{n}", [1.0] * 3, [word("honest", 9, 0), word("liar", 0, 9)])
            self.record(f"bad-{n}", [0.0] * 3, [word("honest", 0, 9), word("liar", 9, 0)])
        return self

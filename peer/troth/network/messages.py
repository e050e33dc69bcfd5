"""Questions and evidence, to and from their wire form."""

from operator import attrgetter
from typing import Literal

from msgspec.structs import asdict

from troth.models.evidence import NOTHING, Evidence
from troth.v1 import exchange_pb2 as pb
from troth.values import MAX_CONTEXT_BYTES, MAX_SUBJECT_BYTES, check_name

CHALLENGE_BYTES = 16
MAX_IN_MESSAGE = 256
"""Questions or recommendations."""
WARNINGS_A_SECOND = 500

Topic = tuple[str, str, Literal["subject", "witness"]]
"""A context, a subject, and what the subject is rated as."""

_evidence_fields = attrgetter(*Evidence.__struct_fields__)


def topic_to_wire(topic: Topic) -> pb.Question:
    return pb.Question(context=topic[0], subject=topic[1], about_witness=topic[2] == "witness")


def topic_from_wire(question: pb.Question) -> Topic:
    return (
        check_name("context", question.context, MAX_CONTEXT_BYTES),
        check_name("subject", question.subject, MAX_SUBJECT_BYTES),
        "witness" if question.about_witness else "subject",
    )


def evidence_to_wire(evidence: Evidence, now: float) -> pb.Evidence | None:
    return pb.Evidence(**asdict(evidence.shifted(-now))) if evidence.count else None


def evidence_from_wire(word: pb.Recommendation, now: float) -> Evidence:
    """Unchecked: the engine judges whether it is plausible."""
    if not word.HasField("evidence"):
        return NOTHING
    count, good, bad, grades, *rest = _evidence_fields(word.evidence)
    return Evidence(count, good, bad, tuple(grades), *rest).shifted(now)

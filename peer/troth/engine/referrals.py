"""Asking proven witnesses about unproven ones. The questions join a round that is going out anyway."""

import math
from collections.abc import Container, Iterator
from itertools import islice

from msgspec import Struct

from troth.bounded import remember
from troth.engine.asking import LEARNING_WORTH, PER_ROUND, WARNING_WORTH, Shortlist
from troth.engine.policy import Policy
from troth.models.base import Model

FIRST_WAIT = 60.0
LONGEST_WAIT = 86400.0
"""With FIRST_WAIT, until a referrer that had no view is asked again. An unnamed one gets the longest."""

_NAMED_ASKED = 3
_INQUIRIES_KEPT = 4096


class Inquiry(Struct, gc=False):
    again_at: float = -math.inf
    wait: float = FIRST_WAIT
    open: bool = False


class Inquiries:
    """The referrals asked for in one context, by referrer and witness."""

    def __init__(self) -> None:
        self._asked: dict[tuple[str, str], Inquiry] = {}

    def plan(
        self,
        shortlist: Shortlist,
        model: Model,
        policy: Policy,
        asking: Container[str],
        most: int,
        now: float,
    ) -> list[tuple[str, str]]:
        """Whom to ask about whom, beside the witnesses in `asking`."""
        pairs = list(islice(self._due(shortlist, model, policy, asking, now), min(most, PER_ROUND)))
        for pair in pairs:
            wait = self._asked.get(pair, Inquiry()).wait if pair[0] in model.named else LONGEST_WAIT
            inquiry = Inquiry(now + wait, min(2 * wait, LONGEST_WAIT), open=True)
            remember(self._asked, pair, inquiry, _INQUIRIES_KEPT)
        return pairs

    def close(self, referrer: str, witness: str) -> bool:
        """Whether an answer was due. Each question gets one."""
        inquiry = self._asked.get((referrer, witness))
        if inquiry is None or not inquiry.open:
            return False
        inquiry.open = False
        return True

    def _due(
        self, shortlist: Shortlist, model: Model, policy: Policy, asking: Container[str], now: float
    ) -> Iterator[tuple[str, str]]:
        proven, unproven = (
            shortlist.candidates[: shortlist.reliable],
            shortlist.candidates[shortlist.reliable :],
        )
        if not unproven or LEARNING_WORTH * policy.loss <= policy.ask_cost:
            return
        able = [each for each in proven if model.may_refer(each.witness)]
        # A named referrer can prove a witness. Any other lends too little for all but those on trial.
        if referrers := [each.witness for each in able if each.named][:_NAMED_ASKED]:
            witnesses = [each.witness for each in unproven]
        elif able and WARNING_WORTH * policy.loss > policy.ask_cost:
            referrers = [min(each.witness for each in able)]
            witnesses = [each.witness for each in unproven if each.witness in asking]
        else:
            return
        for witness in filter(model.wants_referral, witnesses):
            for referrer in referrers:
                inquiry = self._asked.get((referrer, witness))
                if inquiry is None or now >= inquiry.again_at:
                    yield referrer, witness
                    break

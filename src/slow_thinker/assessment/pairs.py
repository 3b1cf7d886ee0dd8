"""Two runs that a pairwise judge compares. Its stored calls are the only record of what it said.

A call names the plans that it showed, so it stops counting once either run delivers another plan.
"""

from collections.abc import Hashable, Mapping
from contextlib import suppress

from slow_thinker.assessment.answers import read_pair
from slow_thinker.models.base import content_hash
from slow_thinker.models.call import Call
from slow_thinker.models.evaluators import PairwiseEvaluator
from slow_thinker.models.llm_config import RESUMABLE
from slow_thinker.models.pairwise import Basis, PairReading
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol.ballots import fingerprint
from slow_thinker.protocol.faults import outages_of
from slow_thinker.protocol.presentation import details
from slow_thinker.protocol.replies.extraction import Unreadable

STAGE = "pairwise"


def judge_key(judge: PairwiseEvaluator) -> int:
    """A hash that identifies this judge's calls, stored as their `part`. It ignores limits and timeouts."""
    settings = judge.llm_config.model_dump(mode="json", exclude={*RESUMABLE}, exclude_none=True)
    return int(content_hash([judge.name, settings])[:12], 16)


def has_ended(run: RunRecord) -> bool:
    return run.status in ("completed", "failed") and not outages_of(run)


class Pair:
    """Both runs have ended. The judge's calls are booked to `run`, and `replies` has their text by call id."""

    def __init__(
        self, judge: PairwiseEvaluator, run: RunRecord, against: RunRecord, replies: Mapping[str, str]
    ) -> None:
        self.judge, self.run, self.against = judge, run, against
        self._ours, self._theirs = _delivered(run), _delivered(against)
        self._replies = replies
        # The two presentation orders, by call slot. Empty if a plan is missing or both are identical.
        self.orders: dict[int, list[Proposal]] = {}
        if self._ours and self._theirs and _content(self._ours) != _content(self._theirs):
            self.orders = {1: [self._ours, self._theirs], 2: [self._theirs, self._ours]}
        self.readings = {slot: reading for slot in self.orders if (reading := self._stored_reading(slot))}

    @property
    def unread(self) -> list[int]:
        return [slot for slot in self.orders if slot not in self.readings]

    def calls(self, slot: int) -> list[Call]:
        """The attempts at one order, oldest first."""
        question = (STAGE, judge_key(self.judge), [each.id for each in self.orders[slot]])
        return [
            c for c in self.run.assessment_calls if (c.stage, c.part, c.shown) == question and not c.set_aside
        ]

    def read(self, slot: int, reply: str, call_id: str) -> PairReading:
        return read_pair(reply, call_id, arm_shown_first=slot == 1)

    def outcome(self) -> tuple[Basis, float | None, str | None]:
        """The basis of the result, the arm's share of the win (0 to 1), and the judge's error."""
        if not (self._ours and self._theirs):
            return "failed_run", 1 if self._ours else 0 if self._theirs else 0.5, None
        if not self.orders:
            return "identical", 0.5, None
        if not self.unread:
            return "judged", sum(each.share for each in self.readings.values()) / 2, None
        last = [call for slot in self.unread for call in self.calls(slot)[-1:]]
        bad = [c for c in last if c.outcome not in ("ok", "running", "interrupted") and c.failure != "budget"]
        if failed := [call for call in bad if call.outcome == "failed"]:
            return "outage", None, failed[0].error
        return ("invalid", None, f"{bad[0].outcome}: {bad[0].error}") if bad else ("unread", None, None)

    def _stored_reading(self, slot: int) -> PairReading | None:
        for call in self.calls(slot):
            if call.outcome == "ok":
                with suppress(Unreadable):  # An imported call may hold anything.
                    return self.read(slot, self._replies.get(call.id, ""), call.id)
        return None


def _delivered(run: RunRecord) -> Proposal | None:
    if run.status != "completed" or run.plan is None:
        return None
    return next((each for each in run.proposals if each.id == run.plan.delivered_id), None)


def _content(plan: Proposal) -> Hashable:
    """All that the judge would be shown."""
    return (
        fingerprint(plan),
        tuple(tuple(details(each).items()) for each in plan.steps),
        tuple(details(plan).items()),
    )

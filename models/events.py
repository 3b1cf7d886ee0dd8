"""What a run tells those who watch it. RunEnded is always the last event."""

from typing import Literal

from slow_thinker.models.base import Record
from slow_thinker.models.call import Call
from slow_thinker.models.proposal import Proposal, Vote
from slow_thinker.models.run import RunRecord


class RunStarted(Record):
    """The run is stored. If it is resumed, the record holds its earlier calls."""

    kind: Literal["run_started"] = "run_started"
    run: RunRecord


class CallStarted(Record):
    kind: Literal["call_started"] = "call_started"
    call: Call


class CallEnded(Record):
    kind: Literal["call_ended"] = "call_ended"
    call: Call
    answer: Proposal | Vote | None = None  # None for a failed call, and for a judge's or an analyst's.


class Notice(Record):
    kind: Literal["notice"] = "notice"
    text: str


class PlanSelected(Record):
    """The run is stored as completed. Its analysis and its report are still to come."""

    kind: Literal["plan_selected"] = "plan_selected"
    run: RunRecord


class RunEnded(Record):
    kind: Literal["run_ended"] = "run_ended"
    run: RunRecord | None  # None if no record tells how it ended, as when a key was missing.
    error: str | None = None


Event = RunStarted | CallStarted | CallEnded | Notice | PlanSelected | RunEnded

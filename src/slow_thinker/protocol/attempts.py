"""What follows an attempt that gave no valid answer. Only stored calls decide, so a resume decides alike."""

from collections.abc import Sequence
from itertools import pairwise

from slow_thinker.models.call import Call, Message

TRANSIENT_ATTEMPTS = 3
RETRY_DELAYS_S = [1.0, 2.0]
OVERLOAD_WAITS_S = [1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 30.0, 30.0]
_LONGEST_COUNTED_WAIT_S = 40  # A longer gap was a queue or a resume, and must not use up the retries.
_MOST_ADJUSTMENTS = 12  # Two output formats, four settings, and a cap that is halved several times.


def may_ask(history: Sequence[Call], repair_attempts: int) -> bool:
    ended = [call for call in history if call.outcome != "interrupted"]
    if not ended:
        return True
    last = ended[-1]
    if last.outcome == "invalid":
        return sum(call.outcome == "invalid" for call in ended) <= repair_attempts
    if last.failure == "transient":
        return sum(call.failure == "transient" for call in ended) < TRANSIENT_ATTEMPTS
    if last.failure == "overload":
        return overload_wait_s(ended) is not None
    if last.failure in ("format", "sampling"):
        return sum(call.failure in ("format", "sampling") for call in ended) <= _MOST_ADJUSTMENTS
    return last.failure == "budget"


def overload_wait_s(history: Sequence[Call]) -> float | None:
    """How long to wait after the last refusal. None once the overload has been waited on for long enough."""
    refusals = [call.started_at for call in history if call.failure == "overload"]
    waited_s = sum(min((b - a).total_seconds(), _LONGEST_COUNTED_WAIT_S) for a, b in pairwise(refusals))
    if len(refusals) > len(OVERLOAD_WAITS_S) or (len(refusals) > 2 and waited_s >= sum(OVERLOAD_WAITS_S)):
        return None
    return OVERLOAD_WAITS_S[len(refusals) - 1]


def repair_dialogue(history: Sequence[Call]) -> list[Message]:
    """The latest invalid answer and what was wrong with it, to follow the question."""
    invalid = [call for call in history if call.outcome == "invalid"]
    if not invalid:
        return []
    complaint = (
        f"That answer can't be used: {invalid[-1].error}\nAnswer again with one corrected JSON object."
    )
    return [
        Message(role="assistant", content=invalid[-1].reply or ""),
        Message(role="user", content=complaint),
    ]

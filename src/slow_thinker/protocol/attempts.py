"""What follows an attempt that gave no valid answer. Only stored calls decide, so a resume decides alike."""

from collections.abc import Sequence

from slow_thinker.models.call import Call, Message

TRANSIENT_ATTEMPTS = 3
RETRY_DELAYS_S = [1.0, 2.0]
_MOST_ADJUSTMENTS = 4  # Schema, JSON mode, temperature, top_p.


def may_ask(history: Sequence[Call], repair_attempts: int) -> bool:
    ended = [call for call in history if call.outcome != "interrupted"]
    if not ended:
        return True
    last = ended[-1]
    if last.outcome == "invalid":
        return sum(call.outcome == "invalid" for call in ended) <= repair_attempts
    if last.failure == "transient":
        return sum(call.failure == "transient" for call in ended) < TRANSIENT_ATTEMPTS
    if last.failure in ("format", "sampling"):
        return sum(call.failure in ("format", "sampling") for call in ended) <= _MOST_ADJUSTMENTS
    return False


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

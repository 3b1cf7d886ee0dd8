"""Questions about a run and their answers, which are read from the calls that asked them."""

from collections import defaultdict

from slow_thinker.models.call import Call, Usage
from slow_thinker.models.follow_up import FollowUp
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol.replies.extraction import Unreadable, read_object, without_instructions
from slow_thinker.protocol.replies.text_values import as_text

STAGE = "ask"


def read_answer(reply: str) -> str:
    if not (answer := as_text(read_object(reply, {"answer"})[0]["answer"])):
        raise Unreadable("The answer is empty.")
    return answer


def follow_ups(run: RunRecord) -> list[FollowUp]:
    """Oldest first. The run must be loaded with its calls' texts."""
    by_job: dict[str, list[Call]] = defaultdict(list)
    for call in sorted(run.assessment_calls, key=lambda call: call.started_at):
        if call.stage == STAGE:
            by_job[call.job_id or ""].append(call)
    return [_follow_up(job_id, calls) for job_id, calls in by_job.items()]


def _follow_up(job_id: str, calls: list[Call]) -> FollowUp:
    last, answer = calls[-1], None
    error = last.error or f"The call is {last.outcome}."
    if last.outcome == "ok":
        try:
            answer = read_answer(last.reply or "")
        except Unreadable as unreadable:  # An imported record may say anything.
            error = str(unreadable)
    return FollowUp(
        id=job_id,
        question=last.user_question or "",
        answer=answer,
        error=None if answer else without_instructions(error),
        model=last.model,
        usage=Usage.of(calls),
    )

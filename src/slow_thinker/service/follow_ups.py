"""Asking a question about a stored run."""

from typing import TYPE_CHECKING

from slow_thinker.models.errors import BudgetReached, SlowThinkerError
from slow_thinker.models.follow_up import FollowUp, FollowUpRequest
from slow_thinker.protocol.follow_ups import follow_ups
from slow_thinker.runtime.cancellation import Cancellation
from slow_thinker.runtime.listener import Listener
from slow_thinker.runtime.orchestration.caller import Caller
from slow_thinker.service.local_flow import in_flow
from slow_thinker.service.stored import load_run
from slow_thinker.store.budget import StudyBudgetReached

if TYPE_CHECKING:
    from slow_thinker.runtime.workspace import Workspace


def ask_locally(
    request: FollowUpRequest,
    listener: Listener,
    cancellation: Cancellation | None = None,
    caller: Caller | None = None,
) -> FollowUp:
    """Raises if there is no answer. The calls are stored all the same."""

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.ask import answer_follow_up

        answer_follow_up(workspace, request)

    try:
        in_flow("ask", "ask", listener, body, cancellation, caller)
    except StudyBudgetReached as error:
        raise BudgetReached(str(error).replace(" and resume", " and ask again")) from None
    except BudgetReached:
        raise BudgetReached(
            "The budget, which also counts what the run has cost, can't cover this question."
            " Raise budget_usd, as with --set budget_usd=AMOUNT, and ask again."
        ) from None
    [found] = [each for each in follow_ups(load_run(request.run_id)) if each.id == request.id]
    if found.answer is None:
        raise SlowThinkerError(
            f"{found.model} gave no answer. {found.error} Ask again, or name another model."
        )
    return found

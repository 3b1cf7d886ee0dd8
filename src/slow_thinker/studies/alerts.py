"""Why a study's flow run fails. The message is all that a notification shows, so it must stand alone."""

from prefect.context import FlowRunContext
from prefect.runtime import deployment

from slow_thinker.models.errors import SlowThinkerError
from slow_thinker.models.study import StudyRecord
from slow_thinker.models.study_outcome import StudyResults
from slow_thinker.reports import formatting
from slow_thinker.reports.study.change_text import fall_reason
from slow_thinker.reports.study.text import fault_sentence
from slow_thinker.store.budget import StudyBudgetReached
from slow_thinker.store.database import Store
from slow_thinker.store.studies import study_progress


def is_scheduled() -> bool:
    """Whether a schedule started the current flow run, or someone ran the scheduled deployment by hand."""
    context = FlowRunContext.get()
    return (
        bool(context and context.flow_run and context.flow_run.auto_scheduled)
        or deployment.name == "scheduled"
    )


def score_fall(results: StudyResults) -> SlowThinkerError | None:
    reason = results.change and fall_reason(results.change)
    return SlowThinkerError(reason) if reason else None


def with_faults(error: SlowThinkerError, results: StudyResults) -> SlowThinkerError:
    """Prefix the error with a line for each model or evaluator that failed."""
    faults = results.findings.faults if results.findings else []
    return SlowThinkerError("\n".join([*map(fault_sentence, faults), str(error)])) if faults else error


def budget_stop(store: Store, study: StudyRecord) -> StudyBudgetReached:
    """A new error with the final spending. The original lacks the cost of the calls then in flight."""
    spent = formatting.cost(study_progress(store, study).spent)
    return StudyBudgetReached(
        f"Stopped by the study's budget of ${study.budget_usd:g}, as the rest can't cover another call."
        f" Spent: {spent}. Raise budget_usd and run the study again."
    )

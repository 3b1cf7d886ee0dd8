"""Storing how a study ended, and keeping its pages up to date afterwards."""

from collections.abc import Iterable

from slow_thinker.models.errors import BudgetReached, RunFailed, SlowThinkerError
from slow_thinker.models.run import StudyCell
from slow_thinker.models.study import StudyProgress, StudyRecord
from slow_thinker.reports import formatting
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.studies import end_study, study_progress
from slow_thinker.studies.pairs import judging_failure
from slow_thinker.studies.publishing import refresh_studies
from slow_thinker.studies.running import evaluator_failure


def close_study(workspace: Workspace, study: StudyRecord) -> SlowThinkerError | None:
    """Store the study's status, and return why it has not succeeded, if it hasn't.

    It is `interrupted` while any run is left to do, to score or to compare, and `failed` if all failed.
    """
    progress, unscored = study_progress(workspace.store, study), evaluator_failure(workspace.store, study.id)
    if progress.finished == progress.runs:
        unscored = unscored or judging_failure(workspace.store, study, study.design.pairwise)
    if progress.finished < progress.runs or unscored:
        end_study(workspace.leases, study.id, "interrupted")
    else:
        end_study(workspace.leases, study.id, "completed" if progress.completed else "failed")
    return _shortfall(progress) or unscored


def _shortfall(progress: StudyProgress) -> SlowThinkerError | None:
    if progress.stopped_by_budget and progress.finished < progress.runs:
        runs = formatting.counted(progress.stopped_by_budget, "run")
        return BudgetReached(f"{runs} stopped at a budget. Raise that budget_usd and run the study again.")
    if (left := progress.runs - progress.finished) > 0:
        return SlowThinkerError(
            f"{formatting.counted(left, 'run')} did not finish. Fix the cause and run the study again."
        )
    return None if progress.completed else RunFailed("Every run of the study failed.")


def report_studies(workspace: Workspace, cells: Iterable[StudyCell | None]) -> None:
    """Bring the pages and exports of these runs' studies up to date."""
    refresh_studies(workspace.store, (cell.study_id for cell in cells if cell), workspace.listener.notice)

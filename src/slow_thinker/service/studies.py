"""Running studies, and publishing stored ones."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from slow_thinker.models.errors import InputError, SlowThinkerError
from slow_thinker.models.study import StudyProgress, StudyRecord, StudyRequest
from slow_thinker.models.study_outcome import StudyOutcome
from slow_thinker.models.trend import StudyComparison
from slow_thinker.reports.study.rows import Row
from slow_thinker.runtime.cancellation import Cancellation
from slow_thinker.runtime.orchestration.caller import Caller
from slow_thinker.service.failures import plain_error
from slow_thinker.service.local_flow import in_flow
from slow_thinker.store import studies as stored
from slow_thinker.store.database import open_store
from slow_thinker.studies import publishing
from slow_thinker.studies.listener import StudyListener
from slow_thinker.studies.pairs import pair_results

if TYPE_CHECKING:
    from slow_thinker.runtime.workspace import Workspace


def study_locally(
    request: StudyRequest,
    listener: StudyListener,
    cancellation: Cancellation | None = None,
    caller: Caller | None = None,
) -> StudyOutcome:
    """The outcome, however the study ended. An error is raised only if the study has not begun."""

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.study import run_study

        run_study(workspace, request, listener)

    stop: BaseException | None = None
    try:
        in_flow("study", request.design.name, listener, body, cancellation, caller)
    except (Exception, KeyboardInterrupt) as error:
        if listener.study is None:
            raise
        stop = error
    assert listener.study
    outcome = publishing.study_outcome(open_store(), listener.study.id, listener.results)
    if stop is None:
        return outcome
    known = plain_error(stop)
    if isinstance(known, InputError) and outcome.progress.spent.calls:
        known = SlowThinkerError(str(known))  # InputError's exit code would promise that nothing was spent.
    return outcome.model_copy(update={"error": str(known), "exit_code": known.exit_code})


def list_studies() -> list[tuple[StudyRecord, StudyProgress]]:
    store = open_store()
    return [(each, stored.study_progress(store, each)) for each in stored.list_studies(store)]


def find_study(study: str) -> str:
    """The id for a UUID, a unique prefix of it, a name, or `last`."""
    return stored.find_study(open_store(), study)


def compare_studies(first: str, second: str) -> StudyComparison:
    from slow_thinker.studies import trends  # SciPy is slow to import.

    return trends.compare_studies(open_store(), find_study(first), find_study(second))


def study_rows(study: str) -> list[Row]:
    store = open_store()
    return publishing.study_rows(store, stored.load_study(store, stored.find_study(store, study)))


def republish(
    study_id: str, notice: Callable[[str], None], *, baseline: str | None = None, split_by: str | None = None
) -> StudyOutcome:
    """Write its report and exports again. The exit code tells only whether that worked."""
    store = open_store()
    results = publishing.publish_study(store, study_id, notice, baseline=baseline, split_by=split_by)
    exit_code = 0 if results.report and results.jsonl else 1
    return publishing.study_outcome(store, study_id, results).model_copy(update={"exit_code": exit_code})


def left_to_do(request: StudyRequest) -> tuple[StudyRequest, dict[str, int]]:
    """For an estimate: the request without the runs that an extension keeps, and each judge's pairs."""
    design = request.design
    if not (request.extends and request.id):
        return request, {
            judge.name: sum(design.runs_in(*arms) for arms in design.compared_by(judge))
            for judge in design.pairwise
        }
    store = open_store()
    finished = stored.finished_runs(store, request.id)
    study = stored.load_study(store, request.id).model_copy(update={"design": design})
    pairs = Counter(
        each.evaluator for each in pair_results(store, study, design.pairwise) if each.share is None
    )
    cases = []
    for case in design.cases:
        left = {
            arm: [
                each
                for each in design.repeats_of(case, arm)
                if each not in finished.get((case.name, arm), ())
            ]
            for arm in design.arms
        }
        cases.append(case.model_copy(update={"only_repeats": left}))
    return request.model_copy(update={"design": design.model_copy(update={"cases": cases})}), pairs


def estimate_caveats(request: StudyRequest) -> list[str]:
    """Why the study may cost less than its estimate."""
    caveats = []
    if request.extends:
        caveats.append("The figures count only the runs and pairs that are left to do.")
    if request.id is None and (unfinished := stored.resumable_study(open_store(), request.design)):
        caveats.append(
            f"This would resume study {unfinished[:8]}. The figures include the runs that it has finished."
        )
    if request.design.share_first_drafts:
        caveats.append(
            "The figures count every arm in full. Shared first drafts will save some of these calls."
        )
    return caveats

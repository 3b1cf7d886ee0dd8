"""Analysing and scoring stored runs."""

from typing import TYPE_CHECKING

from slow_thinker.assessment.requests import analysis_request, evaluation_request
from slow_thinker.inputs.config import Overrides
from slow_thinker.inputs.documents import Source
from slow_thinker.models.assessment import Analysis
from slow_thinker.models.run import RunRecord
from slow_thinker.runtime.listener import Listener
from slow_thinker.service.local_flow import in_flow
from slow_thinker.store.database import open_store
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.studies import find_study

if TYPE_CHECKING:
    from slow_thinker.runtime.workspace import Workspace


def analyze_run(
    run: str, base: Source | None, overrides: Overrides, listener: Listener
) -> tuple[RunRecord, Analysis]:
    """The run and its new analysis, even a failed one. Raises only if the analysis's ending was not stored."""
    request = analysis_request(run, base, overrides)

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.analyze import analyze_standalone

        analyze_standalone(workspace, request)

    failure: BaseException | None = None
    try:
        in_flow("analyze", request.run.title, listener, body)
    except (Exception, KeyboardInterrupt) as error:
        failure = error
    record = load_run(open_store(), request.run.id)
    ended = [each for each in record.analyses if each.id == request.analysis.id and each.status != "running"]
    if failure and not ended:
        raise failure
    return record, ended[0]


def runs_of_study(study: str) -> list[str]:
    """Their ids, oldest first."""
    store = open_store()
    return [each.id for each in reversed(list_runs(store, study_id=find_study(store, study)))]


def score_runs(
    runs: list[str], base: Source | None, overrides: Overrides, listener: Listener, *, replace: bool
) -> tuple[list[RunRecord], list[str]]:
    """The runs with their scores, and the names of the evaluators that were asked."""
    request = evaluation_request(runs, base, overrides, replace=replace)

    def body(workspace: "Workspace") -> None:
        from slow_thinker.flows.evaluate import evaluate_runs

        evaluate_runs(workspace, request)

    in_flow("evaluate", "evaluate", listener, body)
    store = open_store()
    records = [load_run(store, run_id, texts=False) for run_id in request.run_ids]
    return records, [each.name for each in request.given.evaluators]

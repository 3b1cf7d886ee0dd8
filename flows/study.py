"""A study: every case in every arm, some number of times."""

from functools import partial
from typing import Any

from prefect import flow

from slow_thinker.env_file import read_dotenv
from slow_thinker.flows.collaborate import run_protocol
from slow_thinker.flows.evaluate import judge_pair
from slow_thinker.models.errors import SlowThinkerError
from slow_thinker.models.study import StudyRecord, StudyRequest
from slow_thinker.runtime.orchestration.flow_runs import id_for_flow_run, label_flow_run
from slow_thinker.runtime.stages import opaque
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.budget import StudyBudgetReached
from slow_thinker.studies.alerts import budget_stop, is_scheduled, score_fall, with_faults
from slow_thinker.studies.closing import close_study
from slow_thinker.studies.design import deployed_study_request
from slow_thinker.studies.judging import PairJudging
from slow_thinker.studies.listener import StudyListener
from slow_thinker.studies.running import ready_arms, run_all
from slow_thinker.studies.shards import dispatch, shard_deployment
from slow_thinker.tasks.register_study import register_study
from slow_thinker.tasks.report_study import report_study


def run_study(workspace: Workspace, request: StudyRequest, listener: StudyListener) -> None:
    """A study, as tasks of the current flow run. Raises unless all runs have ended, and one has a plan."""
    if request.shards > 1:
        shard_deployment(workspace)  # Its errors come before the study is stored.
    record = register_study(workspace, opaque(request))
    stop: Exception | None = None
    try:
        listener.study_started(record)
        label_flow_run(record.design.name, study=record.id[:8])
        if request.shards > 1:
            dispatch(workspace, record, request.shards, request.max_concurrent_runs)
        else:
            run_share(workspace, record, 0, 1, request.max_concurrent_runs)
    except Exception as error:  # Unlike Ctrl-C, this leaves time to report on the runs so far.
        stop = error
    finally:
        shortfall = close_study(workspace, record)
    listener.study_reported(report_study(workspace, record.id))
    if isinstance(stop, StudyBudgetReached):
        stop = budget_stop(workspace.store, record)
    if stop := stop or shortfall:
        raise stop


def run_share(
    workspace: Workspace, study: StudyRecord, shard: int, shards: int, max_concurrent_runs: int
) -> None:
    """Run the unfinished runs of one shard, counted from 0. A run that fails doesn't stop the others."""
    ready_arms(workspace, study.design, budgeted=study.budget_usd is not None)
    protocol = partial(run_protocol, workspace, standalone=False)
    judging = PairJudging(workspace, partial(judge_pair, workspace))
    run_all(workspace, study, study.run_groups(shard, shards), protocol, judging, max_concurrent_runs)


@flow(retries=0, persist_result=False)
def study(study: str | dict[str, Any]) -> str:
    """Pick this to compare settings over many cases. Each flow run is a new study; Retry resumes it.

    A scheduled firing fails if its score fell since the one before.

    Args:
        study: A study file's path on the worker, or the study itself. Never a key.
    """
    read_dotenv()
    study_id = id_for_flow_run()
    request = deployed_study_request(study_id, study)
    listener = StudyListener()
    try:
        with Workspace() as workspace:
            run_study(workspace, request, listener)
    except SlowThinkerError as error:
        raise with_faults(error, listener.results) from None
    if (fall := score_fall(listener.results)) and is_scheduled():
        raise fall
    return study_id

"""One part of a study, on a worker."""

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.states import Failed

from slow_thinker.env_file import read_dotenv
from slow_thinker.flows.study import run_share
from slow_thinker.models.errors import InputError
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.budget import StudyBudgetReached
from slow_thinker.store.database import URL_VARIABLE
from slow_thinker.store.studies import stored_study
from slow_thinker.studies.shards import OVER_BUDGET, shard_lease


@flow(retries=0, persist_result=False)
def shard(study_id: str, shard: int, shards: int, max_concurrent_runs: int) -> State[None] | None:
    """One part of a study. A study with `shards` above 1 starts these itself.

    Args:
        study_id: A study in the store.
        shard: Which part, from 0.
        shards: The number of parts.
        max_concurrent_runs: Runs in flight at once in this part.
    """
    read_dotenv()
    with Workspace() as workspace:
        store = workspace.store
        study = stored_study(store, study_id)
        if study is None:
            raise InputError(
                f"The worker's store, {store.name}, doesn't hold the study. Give the workers and the study the"
                f" same {URL_VARIABLE} or, on one machine, the same SLOW_THINKER_HOME."
            )
        lease = shard_lease(study_id, shard, shards)
        with store.writing() as db:
            workspace.leases.take(db, lease)
        try:
            run_share(workspace, study, shard, shards, max_concurrent_runs)
        except StudyBudgetReached as error:
            return Failed(name=OVER_BUDGET, message=str(error))
        finally:
            with store.writing() as db:
                workspace.leases.release(db, lease)
    return None

"""A study on several workers: each shard is a deployment run, and the store is all that they share."""

import time
from contextlib import suppress
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import TERMINAL_STATES, FlowRun, State, StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Cancelling, Crashed, Failed

from slow_thinker.models.base import now
from slow_thinker.models.errors import InputError, Interrupted, SlowThinkerError
from slow_thinker.models.study import StudyRecord
from slow_thinker.runtime.orchestration.shared_limits import server_is_shared
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.budget import StudyBudgetReached
from slow_thinker.store.database import URL_VARIABLE, StoreBusy
from slow_thinker.store.leases import live_ids

DEPLOYMENT = "shard/default"
OVER_BUDGET = "OverBudget"
_MOST_STARTS = 5
_POLL_S = 1
_WAITS_FOR_THE_STORE = 60
_START_WAIT_S = 180  # Time allowed to take the lease, from when a worker picks the shard up.
_LEASE_WAIT_S = 20  # The same, from the start of its flow.
_END_WAIT_S = 6  # Time allowed to report a final state to Prefect, from when the lease ends.


def shard_lease(study_id: str, shard: int, shards: int) -> str:
    return f"Shard {shard + 1} of {shards} of study {study_id}"


def dispatch(workspace: Workspace, study: StudyRecord, shards: int, max_concurrent_runs: int) -> None:
    """Have the work pool run the study. Returns when every shard has ended, or raises what stopped one."""
    with get_client(sync_client=True) as client:
        deployment = shard_deployment(workspace)
        _tell_if_no_worker(workspace, client, deployment)
        parts = [_Part(client, study, number, shards, max_concurrent_runs) for number in range(shards)]
        try:
            _adopt(client, deployment, study, parts)
            while running := [part for part in parts if not part.end]:
                alive = _live_leases(workspace)
                over_budget = any(part.end and part.end.name == OVER_BUDGET for part in parts)
                for part in running:
                    if news := part.follow(alive, over_budget=over_budget):
                        workspace.listener.notice(f"{part.name} {news}")
                workspace.pause(_POLL_S)
        except BaseException:
            with suppress(httpx.HTTPError):
                for part in parts:
                    part.cancel()
            raise
    _raise_for([part for part in parts if part.end and not part.end.is_completed()])


def _live_leases(workspace: Workspace) -> set[str]:
    """Giving up would cancel the shards' calls in flight, so this sits out a restart of the database."""
    for _ in range(_WAITS_FOR_THE_STORE):
        with suppress(StoreBusy), workspace.store.reading() as db:
            return live_ids(db)
        workspace.pause(_POLL_S)
    with workspace.store.reading() as db:
        return live_ids(db)


def shard_deployment(workspace: Workspace) -> DeploymentResponse:
    """Raises InputError if shards can't be run from here."""
    if not server_is_shared():
        raise InputError(
            "A study with shards needs a Prefect server with workers. Start `slow-thinker serve` and export the"
            " PREFECT_API_URL that it prints, or set shards to 1."
        )
    server = httpx.URL(get_current_settings().api.url or "").host
    if workspace.store.is_sqlite and server not in ("127.0.0.1", "localhost", "::1"):
        raise InputError(
            f"The workers of {server} can't reach this machine's SQLite store. Give them and this study the same"
            f" PostgreSQL database in {URL_VARIABLE}, or set shards to 1."
        )
    try:
        with get_client(sync_client=True) as client:
            return client.read_deployment_by_name(DEPLOYMENT)
    except ObjectNotFound:
        raise InputError(
            f"The Prefect server has no deployment {DEPLOYMENT}. Run `prefect deploy --all` in a checkout of Slow"
            " Thinker, or use `slow-thinker serve`."
        ) from None


def _tell_if_no_worker(
    workspace: Workspace, client: SyncPrefectClient, deployment: DeploymentResponse
) -> None:
    pool = deployment.work_pool_name
    if pool and not any(
        worker.status.value == "ONLINE" for worker in client.read_workers_for_work_pool(pool)
    ):
        workspace.listener.notice(f"The shards wait for a worker: `prefect worker start --pool {pool}`.")


class _Part:
    """One shard. After a crash it is restarted as a new flow run."""

    def __init__(
        self,
        client: SyncPrefectClient,
        study: StudyRecord,
        number: int,
        shards: int,
        max_concurrent_runs: int,
    ) -> None:
        self.name = f"Shard {number + 1} of {shards}"
        self.parameters = {
            "study_id": study.id,
            "shard": number,
            "shards": shards,
            "max_concurrent_runs": max_concurrent_runs,
        }
        self.flow_run_id: UUID | None = None
        self.end: State[None] | None = None
        self._client = client
        self._study = study
        self._lease = shard_lease(study.id, number, shards)
        self._starts = 0
        self._has_lease = False
        self._dead_at = time.monotonic() + _START_WAIT_S

    def follow(self, alive: set[str], *, over_budget: bool) -> str | None:
        """Poll once: start the shard, note its end, or mark it crashed. Returns a notice for the user, if any."""
        if self.flow_run_id is None:
            if over_budget:
                self.end = Failed(name=OVER_BUDGET)
            elif self._lease not in alive:
                self._start()
            return None
        state = self._client.read_flow_run(self.flow_run_id).state
        assert state
        if state.is_scheduled():
            self._dead_at = time.monotonic() + _START_WAIT_S
            if over_budget:
                self.cancel()
        elif state.is_crashed():
            return self._lost(state)
        elif state.is_final():
            self.end = state
            return f"failed: {state.message}" if state.name == "Failed" else None
        elif self._lease in alive:
            self._has_lease = True
        elif self._has_lease:
            self._has_lease = False
            self._dead_at = time.monotonic() + _END_WAIT_S
        elif time.monotonic() > self._dead_at:
            # Prefect doesn't notice that a worker has died, and would show this as running for ever.
            last: State[None] = Cancelled() if state.is_cancelling() else Crashed(message="Its worker died.")
            self._client.set_flow_run_state(self.flow_run_id, last, force=True)
        elif state.is_running():  # It may have taken the lease and died between two looks.
            self._dead_at = min(self._dead_at, time.monotonic() + _LEASE_WAIT_S)
        return None

    def adopt(self, flow_run: FlowRun) -> None:
        self.flow_run_id = flow_run.id
        waited_s = (now() - flow_run.state.timestamp).total_seconds() if flow_run.state else 0
        self._dead_at -= waited_s

    def cancel(self) -> None:
        if self.flow_run_id and not self.end:
            _cancel(self._client, self.flow_run_id)

    def _start(self) -> None:
        started = run_deployment(
            DEPLOYMENT,
            parameters=self.parameters,
            flow_run_name=f"{self._study.design.name} · {self.name.lower()}",
            tags=[_tag(self._study)],
            timeout=0,
        )
        assert isinstance(started, FlowRun)
        self.flow_run_id = started.id
        self._starts += 1
        self._has_lease = False
        self._dead_at = time.monotonic() + _START_WAIT_S

    def _lost(self, state: State[None]) -> str:
        if self._starts >= _MOST_STARTS:
            self.end = state
            return f"has crashed {_MOST_STARTS} times, and is given up."
        self.flow_run_id = None
        return f"is run again. {state.message}"


def _tag(study: StudyRecord) -> str:
    return f"study:{study.id[:8]}"


def _cancel(client: SyncPrefectClient, flow_run_id: UUID) -> None:
    client.set_flow_run_state(flow_run_id, Cancelling(message="Its study has stopped."))


def _adopt(
    client: SyncPrefectClient, deployment: DeploymentResponse, study: StudyRecord, parts: list[_Part]
) -> None:
    """Shards go on when the process that started them is killed. A resumed study takes them over."""
    going = {"any_": [each for each in StateType if each not in {*TERMINAL_STATES, StateType.CANCELLING}]}
    query = {
        "deployment_id": {"any_": [deployment.id]},
        "tags": {"all_": [_tag(study)]},
        "state": {"type": going},
    }
    for flow_run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(query)):
        part = next((each for each in parts if each.parameters == flow_run.parameters), None)
        if part and part.flow_run_id is None:
            part.adopt(flow_run)
        else:
            _cancel(client, flow_run.id)


def _raise_for(unfinished: list[_Part]) -> None:
    ends = [(part.name, part.end) for part in unfinished if part.end]
    if budget := next((end.message for _, end in ends if end.name == OVER_BUDGET and end.message), None):
        raise StudyBudgetReached(budget)
    if failures := [f"{name}: {end.message}" for name, end in ends if not end.is_cancelled()]:
        raise SlowThinkerError("\n".join(failures))
    if ends:
        raise Interrupted(f"{ends[0][0]} was cancelled.")

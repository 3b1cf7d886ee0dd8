"""The deployments of prefect.yaml, for `serve`, which has no checkout to read it from. A test compares them."""

from contextlib import suppress
from typing import Any

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.filters import FlowRunFilter, WorkPoolFilter
from prefect.client.schemas.objects import ConcurrencyLimitStrategy, ConcurrencyOptions
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.server.database import PrefectDBInterface
from prefect.server.schemas.states import StateType
from prefect.states import Crashed
from prefect.utilities.callables import parameter_schema
from prefect.workers.process import ProcessWorker
from sqlalchemy import delete, select

from slow_thinker.deployments import entrypoints
from slow_thinker.deployments.schedule import StudySchedule

WORK_POOL = "slow-thinker"
_COMMAND_LINE = "command-line"  # The slug of the schedule that --cron gives.
_VERSION = "2"  # Earlier versions didn't mark --cron schedules, so their schedules are dropped.


def deploy(schedule: StudySchedule) -> None:
    """Create or update the work pool and the deployments on the configured server."""
    with get_client(sync_client=True) as client:
        with suppress(ObjectAlreadyExists):
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(
                WorkPoolCreate(name=WORK_POOL, type="process", base_job_template=template)
            )
        for flow in (entrypoints.collaborate, entrypoints.analyze, entrypoints.study, entrypoints.shard):
            _create(client, flow, "default", **_set_by_users(client, flow, "default"))
        _create_scheduled(client, schedule)
        _crash_half_started(client)


def _create_scheduled(client: SyncPrefectClient, given: StudySchedule) -> None:
    """The command line's schedule lasts as long as the command. Those of the UI stay."""

    def schedule(slug: str, timing: StudySchedule, **more: Any) -> DeploymentScheduleCreate:
        cron = CronSchedule(cron=timing.cron, timezone=timing.timezone)
        return DeploymentScheduleCreate(slug=slug, schedule=cron, active=timing.active, **more)

    default = StudySchedule()
    settings: dict[str, Any] = {
        "parameters": {"study": default.study},
        "schedules": [schedule("study", default)],
    }
    settings = settings | _set_by_users(client, entrypoints.study, "scheduled")
    if given.active:
        own = schedule(_COMMAND_LINE, given, parameters={"study": given.study})
        settings["schedules"] = [*settings["schedules"], own]
    options = ConcurrencyOptions(collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    _create(
        client, entrypoints.study, "scheduled", concurrency_limit=1, concurrency_options=options, **settings
    )


def _set_by_users(client: SyncPrefectClient, flow: Flow[..., Any], name: str) -> dict[str, Any]:
    try:
        earlier = client.read_deployment_by_name(f"{flow.name}/{name}")
    except ObjectNotFound:
        return {}
    kept = {"slug", "schedule", "active", "parameters"}
    schedules = [
        DeploymentScheduleCreate(**{key: getattr(each, key) for key in kept}) for each in earlier.schedules
    ]
    found = {
        "parameters": earlier.parameters,
        "schedules": schedules,
        "paused": earlier.paused,
        "tags": earlier.tags,
    }
    return found if earlier.version == _VERSION else {}


def _crash_half_started(client: SyncPrefectClient) -> None:
    """Mark pending flow runs as crashed. No worker is up yet, so a stopped one left them behind."""
    stuck = FlowRunFilter.model_validate({"state": {"type": {"any_": ["PENDING"]}}})
    ours = WorkPoolFilter.model_validate({"name": {"any_": [WORK_POOL]}})
    for each in client.read_flow_runs(flow_run_filter=stuck, work_pool_filter=ours):
        client.set_flow_run_state(
            each.id, Crashed(message="`serve` stopped as this began. Retry it."), force=True
        )


def _create(client: SyncPrefectClient, flow: Flow[..., Any], name: str, **settings: Any) -> None:
    client.create_deployment(
        client.create_flow(flow),
        name,
        description=flow.description,
        version=_VERSION,
        entrypoint=f"{entrypoints.__name__}.{flow.name}",
        parameter_openapi_schema=parameter_schema(flow).model_dump(exclude_unset=True),
        enforce_parameter_schema=True,
        pull_steps=[{"prefect.deployments.steps.set_working_directory": {"directory": "."}}],
        work_pool_name=WORK_POOL,
        job_variables={"working_dir": ".", "env": {"DO_NOT_TRACK": "1"}},
        **settings,
    )


async def drop_missed_firings(db: PrefectDBInterface) -> None:
    """Prefect plans firings ahead, and would start those that fell due while nothing was served.

    This goes to the database before the server is up, as its scheduler would at once plan more.
    """
    ours = select(db.Deployment.id).where(db.Deployment.entrypoint.startswith(entrypoints.__name__))
    waiting = db.FlowRun.auto_scheduled & (db.FlowRun.state_type == StateType.SCHEDULED)
    is_old = db.Deployment.version.is_distinct_from(_VERSION)
    ended = (db.DeploymentSchedule.slug == _COMMAND_LINE) | db.DeploymentSchedule.deployment_id.in_(
        ours.where(is_old)
    )
    async with db.session_context(begin_transaction=True) as session:
        await session.execute(
            delete(db.DeploymentSchedule).where(ended, db.DeploymentSchedule.deployment_id.in_(ours))
        )
        await session.execute(delete(db.FlowRun).where(waiting, db.FlowRun.deployment_id.in_(ours)))

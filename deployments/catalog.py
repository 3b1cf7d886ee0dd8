"""The deployments of prefect.yaml, for `serve`, which has no checkout to read it from. A test compares them."""

from contextlib import suppress
from typing import Any

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.objects import ConcurrencyLimitStrategy, ConcurrencyOptions
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists
from prefect.server.database import PrefectDBInterface
from prefect.server.schemas.states import StateType
from prefect.utilities.callables import parameter_schema
from prefect.workers.process import ProcessWorker
from sqlalchemy import delete, select

from slow_thinker.deployments import entrypoints
from slow_thinker.deployments.schedule import StudySchedule

WORK_POOL = "slow-thinker"


def deploy(schedule: StudySchedule) -> None:
    """Create or update the work pool and the deployments on the configured server."""
    with get_client(sync_client=True) as client:
        with suppress(ObjectAlreadyExists):
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(
                WorkPoolCreate(name=WORK_POOL, type="process", base_job_template=template)
            )
        for flow in (entrypoints.collaborate, entrypoints.analyze, entrypoints.study, entrypoints.shard):
            _create(client, flow, "default")
        cron = CronSchedule(cron=schedule.cron, timezone=schedule.timezone)
        _create(
            client,
            entrypoints.study,
            "scheduled",
            parameters={"study": schedule.study},
            schedules=[DeploymentScheduleCreate(slug="study", schedule=cron, active=schedule.active)],
            concurrency_limit=1,
            concurrency_options=ConcurrencyOptions(collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
        )


def _create(client: SyncPrefectClient, flow: Flow[..., Any], name: str, **settings: Any) -> None:
    client.create_deployment(
        client.create_flow(flow),
        name,
        description=flow.description,
        entrypoint=f"{entrypoints.__name__}.{flow.name}",
        parameter_openapi_schema=parameter_schema(flow).model_dump(exclude_unset=True),
        enforce_parameter_schema=True,
        pull_steps=[{"prefect.deployments.steps.set_working_directory": {"directory": "."}}],
        work_pool_name=WORK_POOL,
        job_variables={"working_dir": ".", "env": {"DO_NOT_TRACK": "1"}},
        **settings,
    )


async def drop_old_schedules(db: PrefectDBInterface) -> None:
    """Prefect plans firings ahead, and would start those that fell due while nothing was served.

    This goes to the database before the server is up, as its scheduler would at once plan more.
    """
    ours = select(db.Deployment.id).where(db.Deployment.entrypoint.startswith(entrypoints.__name__))
    waiting = db.FlowRun.auto_scheduled & (db.FlowRun.state_type == StateType.SCHEDULED)
    async with db.session_context(begin_transaction=True) as session:
        await session.execute(
            delete(db.DeploymentSchedule).where(db.DeploymentSchedule.deployment_id.in_(ours))
        )
        await session.execute(delete(db.FlowRun).where(waiting, db.FlowRun.deployment_id.in_(ours)))

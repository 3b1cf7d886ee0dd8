"""The current flow run, as the Prefect UI shows it."""

import hashlib
from uuid import UUID

import httpx
from prefect import get_client
from prefect.context import FlowRunContext
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from slow_thinker.runtime.orchestration.environment import SERVE_URL


def flow_run_url() -> str:
    """Its page. For a run's own server, that is where `serve` will show it."""
    ui = httpx.URL(get_current_settings().ui_url or SERVE_URL).copy_with(userinfo=b"")
    return f"{str(ui).rstrip('/')}/runs/flow-run/{flow_run.id}"


def id_for_flow_run() -> str:
    """The id of the run or study that it makes. Retry in the UI keeps the flow run, and so resumes that."""
    return str(UUID(bytes=hashlib.sha256(flow_run.id.encode()).digest()[:16], version=4))


def label_flow_run(name: str, **tags: str) -> None:
    """Tags go on the flow run alone: on a task, each would cost a request for its concurrency limit."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    all_tags = {*context.flow_run.tags, *(f"{kind}:{value}" for kind, value in tags.items())}
    with get_client(sync_client=True) as client:
        client.update_flow_run(context.flow_run.id, name=name, tags=sorted(all_tags))

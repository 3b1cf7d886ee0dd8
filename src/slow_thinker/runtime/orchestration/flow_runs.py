"""The current flow run, as the Prefect UI shows it."""

import hashlib
import re
from uuid import UUID

import httpx
from prefect import get_client
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.filters import ArtifactFilter
from prefect.context import FlowRunContext
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from slow_thinker.runtime.orchestration.environment import SERVE_URL
from slow_thinker.runtime.orchestration.serve_password import password_at

_GENERATED_NAME = re.compile(r"[a-z]+(-[a-z]+)+", re.IGNORECASE)  # Such as "brave-otter".


def flow_run_url() -> str:
    """The flow run's page in the Prefect UI. A temporary server has no UI, so use the address of `serve`."""
    ui = httpx.URL(get_current_settings().ui_url or SERVE_URL).copy_with(userinfo=b"")
    return f"{str(ui).rstrip('/')}/runs/flow-run/{flow_run.id}"


def id_for_flow_run() -> str:
    """A run or study id derived from the flow run's id. Retry in the UI keeps that id, and so resumes."""
    return str(UUID(bytes=hashlib.sha256(flow_run.id.encode()).digest()[:16], version=4))


def label_flow_run(name: str, **tags: str) -> None:
    """Tags go on the flow run alone: on a task, each would cost a request for its concurrency limit."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    all_tags = {*context.flow_run.tags, *(f"{kind}:{value}" for kind, value in tags.items())}
    if context.flow_run.deployment_id and not _GENERATED_NAME.fullmatch(context.flow_run.name):
        name = context.flow_run.name  # The user typed it.
    with get_client(sync_client=True) as client:
        client.update_flow_run(context.flow_run.id, name=name, tags=sorted(all_tags))
        if context.flow_run.run_count > 1:  # The summary of the attempt before would contradict this one's.
            earlier = ArtifactFilter.model_validate({"flow_run_id": {"any_": [context.flow_run.id]}})
            for artifact in client.read_artifacts(artifact_filter=earlier):
                client.delete_artifact(artifact.id)
    _link_to_page(f"runs/{tags['run']}" if "run" in tags else f"studies/{tags['study']}")


def _link_to_page(page: str) -> None:
    """Only where `serve` shows this history, as no other server has our pages."""
    ui = httpx.URL(get_current_settings().ui_url or SERVE_URL)
    if ui == SERVE_URL or (ui.host in ("127.0.0.1", "localhost") and password_at(ui.port or 80)):
        create_markdown_artifact(f"[Open the report](/reports/{page}.html)", key="report")

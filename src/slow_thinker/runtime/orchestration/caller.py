"""Carrying a program's Prefect settings and flow run to the process that runs our flow for it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

if TYPE_CHECKING:
    from prefect import Flow


@dataclass(frozen=True)
class Caller:
    settings: dict[str, Any]  # Prefect's settings context, serialized.
    tags: frozenset[str]
    api_url: str | None = None  # The caller's server. `settings` lacks it if Prefect started that server.
    flow_run_id: UUID | None = None
    task_run_id: UUID | None = None

    @contextmanager
    def settings_applied(self) -> Iterator[None]:
        from prefect import tags
        from prefect.context import SettingsContext
        from prefect.settings import PREFECT_API_URL, temporary_settings

        with (
            SettingsContext(**self.settings),
            temporary_settings({PREFECT_API_URL: self.api_url}),
            tags(*self.tags),
        ):
            yield

    def run(self, flow: "Flow[[], None]") -> None:
        """Runs the flow, as a subflow if the caller is in a flow run. Prefect links the two by a task run."""
        from prefect import Task, get_client
        from prefect.client.schemas.objects import TaskRunResult
        from prefect.flow_engine import run_flow

        if self.flow_run_id is None:
            return flow()
        inputs: Any = {"__parents__": [TaskRunResult(id=self.task_run_id)]} if self.task_run_id else {}
        with get_client(sync_client=True) as client:
            link = client.create_task_run(
                Task(flow.fn, name=flow.name), self.flow_run_id, str(uuid4()), task_inputs=inputs
            )
            flow_run = client.create_flow_run(flow, parent_task_run_id=link.id, tags=self.tags)
        run_flow(flow, flow_run)


def current_caller() -> Caller | None:
    """None in a program that doesn't use Prefect. Importing it there would configure that program's logging."""
    if "prefect.context" not in sys.modules:
        return None
    from prefect.context import FlowRunContext, TagsContext, TaskRunContext, get_settings_context

    flow, task = FlowRunContext.get(), TaskRunContext.get()
    context = get_settings_context()
    return Caller(
        settings=context.serialize(),
        tags=frozenset(TagsContext.get().current_tags),
        api_url=context.settings.api.url or (str(flow.client.api_url) if flow else None),
        flow_run_id=flow.flow_run.id if flow and flow.flow_run else None,
        task_run_id=task.task_run.id if task else None,
    )

"""Deleting from a configured Prefect server, as far as its API allows.

Others may share the server and plan the same task, so flow runs are matched by id, never by task or title.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient

from slow_thinker.models.deletion import Deletion
from slow_thinker.protocol.labels import cell_suffix

_PAGE = 200  # The most that a server gives at once.


def delete_server_history(deletion: Deletion) -> set[str]:
    """Gives the ids of the flow runs that it deleted from. The server deletes their logs and task runs."""
    with get_client(sync_client=True) as client:
        flow_runs = _flow_runs(client, deletion)
        for flow_run_id in flow_runs:
            artifacts = _read(client, "artifacts", artifacts={"flow_run_id": {"any_": [flow_run_id]}})
            _delete(client, "artifacts", [each["id"] for each in artifacts])
            _delete(client, "flow_runs", [flow_run_id])
        for cell in deletion.cells.values():
            suffix = cell_suffix(cell)
            in_study = _tagged("study", [cell.study_id])
            alike = _read(client, "task_runs", flow_runs=in_study, task_runs={"name": {"like_": suffix}})
            task_runs = [each for each in alike if each["name"].endswith(suffix)]
            _delete(client, "task_runs", [each["id"] for each in task_runs])
            flow_runs.update(each["flow_run_id"] for each in task_runs)
    return flow_runs


def _flow_runs(client: SyncPrefectClient, deletion: Deletion) -> set[str]:
    def ids(**filters: Any) -> set[str]:
        return {each["id"] for each in _read(client, "flow_runs", **filters)}

    found: set[str] = set()
    for batch in _batches(deletion.flow_run_urls):
        found |= ids(flow_runs={"id": {"any_": batch}})
    for batch in _batches(deletion.run_ids):
        found |= ids(flow_runs=_tagged("run", batch))
    # An earlier attempt at a run is known by its summary.
    for batch in _batches(deletion.prompt_ids):
        summaries = _read(
            client,
            "artifacts",
            flow_runs=_tagged("case", batch),
            artifacts={"key": {"any_": ["run-summary"]}},
        )
        found.update(s["flow_run_id"] for s in summaries if any(id_ in s["data"] for id_ in deletion.run_ids))
    found -= deletion.other_flow_run_ids
    for batch in _batches({cell.study_id for cell in deletion.cells.values()}):
        found -= ids(flow_runs=_tagged("study", batch))
    for batch in _batches(deletion.studies):
        found |= ids(flow_runs=_tagged("study", batch))
    for batch in _batches(found):
        found |= ids(flow_runs={"parent_flow_run_id": {"any_": batch}})
    return found


def _batches(values: Iterable[str]) -> Iterator[list[str]]:
    """Never an empty one, which as a filter could match everything."""
    listed = list(values)
    return (listed[start : start + _PAGE] for start in range(0, len(listed), _PAGE))


def _tagged(kind: str, ids: list[str]) -> dict[str, Any]:
    return {"tags": {"any_": [f"{kind}:{each[:8]}" for each in ids]}}


def _read(client: SyncPrefectClient, kind: str, **filters: Any) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    while True:
        query = filters | {"limit": _PAGE, "offset": len(found)}
        page = client.request("POST", f"/{kind}/filter", json=query).json()  # type: ignore[arg-type]
        found += page
        if len(page) < _PAGE:
            return found


def _delete(client: SyncPrefectClient, kind: str, ids: Iterable[str]) -> None:
    for each in ids:
        client.request("DELETE", f"/{kind}/{each}")  # type: ignore[arg-type]

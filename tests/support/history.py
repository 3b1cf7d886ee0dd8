"""Reading a shared Prefect server. One page holds 200 items, and earlier tests leave more than that."""

from prefect.client.schemas.sorting import ArtifactSort, FlowRunSort


def latest_artifacts(client):
    return client.read_artifacts(sort=ArtifactSort.CREATED_DESC)


def latest_flow_runs(client):
    return client.read_flow_runs(sort=FlowRunSort.EXPECTED_START_TIME_DESC)

"""The environment of this process, and of the Prefect servers that it starts."""

import os
from pathlib import Path

from slow_thinker.models.home import home

SERVE_URL = "http://127.0.0.1:4200"


def prefect_home() -> Path:
    return home() / "prefect"


def log_path(name: str) -> Path:
    folder = home() / "logs"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{name}.log"


def past_the_proxy() -> dict[str, str]:
    """A proxy can't reach our loopback."""
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    return {"no_proxy": hosts if hosts == "*" or "127.0.0.1" in hosts else f"{hosts},127.0.0.1".lstrip(",")}


def server_environment() -> dict[str, str]:
    """For every server of ours, so that `serve` shows the history of local runs."""
    prefect_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.environ | {
        "PREFECT_HOME": str(prefect_home()),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{prefect_home() / 'prefect.db'}",
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "DO_NOT_TRACK": "1",
    }


EVENT_BATCH = 300
# One at a time, a server records about 40 task runs a second; a batch waits a second at most.
BATCHED_RECORDING = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": str(EVENT_BATCH),
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": str(EVENT_BATCH),
}

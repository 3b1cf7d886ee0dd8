"""The environment of this process, and of the Prefect servers that it starts."""

import os
from pathlib import Path

from slow_thinker.env_file import from_env_file
from slow_thinker.home import home
from slow_thinker.proxies import library_environment

SERVE_URL = "http://127.0.0.1:4200"


def prefect_home() -> Path:
    return home() / "prefect"


def log_path(name: str) -> Path:
    folder = home() / "logs"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{name}.log"


def server_environment() -> dict[str, str]:
    """For every server of ours, so that `serve` shows the history of local runs.

    The working folder must not configure a server. So this leaves out what came from its .env, and a server
    runs in `prefect_home()`, as Prefect reads .env, prefect.toml and pyproject.toml from where it runs.
    """
    prefect_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not from_env_file(name) or name.lower().endswith("_proxy")  # Flow runs need the proxy.
    }
    return inherited | {
        **library_environment(),
        "SLOW_THINKER_HOME": str(home()),
        "PREFECT_HOME": str(prefect_home()),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{prefect_home() / 'prefect.db'}",
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "DO_NOT_TRACK": "1",
    }


# One at a time, a server records about 40 task runs a second; a study makes many more.
BATCHED_RECORDING = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "300",
    # Prefect rounds this down to whole seconds, and at 0 the server spins on a core.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "300",
    # Short, because the command waits for the last batch before it exits.
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "0.5",
}

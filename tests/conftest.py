import gc
import os
import shutil
import tempfile

import freezegun
import pytest
from filelock import FileLock

pytest_plugins = ["tests.support.postgres"]

# Prefect reads these as it is imported, and tests must not reach a developer's own server or profile.
for name in [name for name in os.environ if name.startswith("PREFECT_") or name.endswith("_API_KEY")]:
    del os.environ[name]
os.environ.pop("SLOW_THINKER_DATABASE_URL", None)
_prefect_home = tempfile.TemporaryDirectory(prefix="prefect-home-")
os.environ["PREFECT_HOME"] = _prefect_home.name
os.environ["XDG_CONFIG_HOME"] = f"{_prefect_home.name}/config"  # Nor their default base.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["SLOW_THINKER_THREADS"] = "1"  # Another test has the other core.
freezegun.configure(
    extend_ignore_list=["litellm", "openai", "prefect", "scipy"]
)  # It would load their lazy parts.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests go to one worker, and so do all that share a slow-starting server. Those go first."""

    def shared_server(item):
        return next((name for name in ("cluster", "site") if name in item.fixturenames), None)

    for item in items:
        item.add_marker(pytest.mark.xdist_group(shared_server(item) or item.path.stem))
    items.sort(key=lambda item: shared_server(item) or "~")


def pytest_collection_finish():
    gc.freeze()  # Or every full collection scans all of LiteLLM and Prefect.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    from tests.support.fork_server import start_fork_server

    start_fork_server()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    monkeypatch.setenv("SLOW_THINKER_HOME", str(folder))
    return folder


@pytest.fixture
def store():
    from slow_thinker.store.database import open_store

    opened = open_store()
    yield opened
    opened.engine.dispose()


@pytest.fixture
def provider():
    from tests.support.standin import StandIn

    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture(scope="session")
def empty_history(tmp_path_factory):
    """A home's `prefect` folder to copy, as making Prefect's tables takes seconds. Workers share one."""
    from slow_thinker.runtime.orchestration.server import TemporaryServer

    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if os.environ.get("PYTEST_XDIST_WORKER") else own) / "empty-history"
    with FileLock(f"{folder}.lock"), pytest.MonkeyPatch.context() as patch:
        if not folder.exists():
            patch.setenv("SLOW_THINKER_HOME", str(folder))
            with TemporaryServer() as server:
                server.wait_until_up()
    return folder / "prefect"


@pytest.fixture
def used_home(home, empty_history):
    """For a test that starts the home's own Prefect server."""
    home.mkdir(mode=0o700, exist_ok=True)
    shutil.copytree(empty_history, home / "prefect")


@pytest.fixture(scope="session")
def shared_prefect_server(tmp_path_factory, empty_history):
    from slow_thinker.runtime.orchestration.server import TemporaryServer

    folder = tmp_path_factory.mktemp("prefect-server")
    shutil.copytree(empty_history, folder / "prefect")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLOW_THINKER_HOME", str(folder))
        # Task runs are still recorded. Tests that read the raw events start a server of their own.
        patch.setenv("PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED", "false")
        server = TemporaryServer()
    with server:
        server.wait_until_up()
        yield server
        _finish_sending_to_prefect()


def _finish_sending_to_prefect():
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all()
    EventsWorker.drain_all()


@pytest.fixture
def prefect(shared_prefect_server, monkeypatch):
    """Points this process and its children at one real Prefect server, and gives a client of it."""
    from prefect import get_client

    from slow_thinker.runtime.orchestration.connection import using

    server = shared_prefect_server
    monkeypatch.setenv("PREFECT_API_URL", server.url)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", server.password)
    with using(server.url, server.password), get_client(sync_client=True) as client:
        yield client


@pytest.fixture
def collaborate(prefect, provider):
    """Runs the real flow in this process, on three stand-in models unless the settings say otherwise."""
    from slow_thinker.runtime.listener import Listener
    from slow_thinker.runtime.requests import new_request
    from slow_thinker.service.local_flow import run_locally

    def run(case=None, **settings):
        base = {"llm_configs": [provider.llm(f"m{slot}") for slot in (1, 2, 3)], **settings}
        return run_locally(new_request(case or {"task": "Plan an office move."}, base), Listener())

    return run

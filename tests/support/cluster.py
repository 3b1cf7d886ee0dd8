"""A real Prefect server and process workers, started with the commands that the manual gives."""

import os
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.support.commands import ROOT, start, wait_until

PREFECT = str(Path(sys.executable).with_name("prefect"))
PATIENCE_S = 300
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "CRASHED"}


def kill_with_children(process):
    """As a power cut would."""
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        for each in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


class Api:
    def __init__(self, url, password=None):
        self.url, self.password = url, password

    def call(self, method, path, body=None, **options):
        if self.password:
            options["auth"] = tuple(self.password.split(":", 1))

        def unless_busy():
            answer = httpx.request(method, self.url + path, json=body, timeout=60, trust_env=False, **options)
            return answer.status_code != 503 and answer

        return slowly(unless_busy)

    def get(self, path):
        return self.call("GET", path).raise_for_status().json()

    def post(self, path, body=None):
        return self.call("POST", path, body or {}).raise_for_status().json()

    def is_up(self):
        with suppress(httpx.TransportError):
            return self.call("GET", "/health").is_success

    def create_flow_run(self, deployment, **parameters):
        found = self.get(f"/deployments/name/{deployment}")
        return self.call("POST", f"/deployments/{found['id']}/create_flow_run", {"parameters": parameters})

    def start(self, deployment, **parameters):
        return self.create_flow_run(deployment, **parameters).raise_for_status().json()["id"]

    def set_state(self, flow_run_id, **state):
        self.post(f"/flow_runs/{flow_run_id}/set_state", {"state": state})

    def ended(self, flow_run_id):
        def if_ended():
            flow_run = self.get(f"/flow_runs/{flow_run_id}")
            return flow_run if flow_run["state_type"] in ENDED else None

        return slowly(if_ended)

    def flow_runs(self, **filters):
        return self.post("/flow_runs/filter", {**filters, "sort": "EXPECTED_START_TIME_ASC"})


def slowly(condition):
    """Like `wait_until`, without keeping the server busy."""
    return wait_until(lambda: condition() or time.sleep(0.4), PATIENCE_S)


@contextmanager
def serving(folder, *options, **process_options):
    """`slow-thinker serve`, and a client with the address and password that it prints."""
    process = start("serve", "--port", "0", *options, cwd=folder, **process_options)
    try:
        printed = "".join(process.stdout.readline() for _ in range(3))
        assert printed, process.stderr.read()
        lines = r"Prefect UI: (http://127.0.0.1:\d+)\nexport PREFECT_API_URL=\1/api\n"
        found = re.fullmatch(lines + r"export PREFECT_API_AUTH_STRING=(.+)\n", printed)
        yield process, Api(f"{found[1]}/api", *shlex.split(found[2]))
    finally:
        if process.poll() is None:
            kill_with_children(psutil.Process(process.pid))
        process.communicate()


class Cluster(Api):
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        super().__init__(f"http://127.0.0.1:{self.port}/api")
        self._settings = {
            "PREFECT_HOME": str(folder / "prefect"),
            "PREFECT_API_URL": self.url,
            "DO_NOT_TRACK": "1",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2",
            "PREFECT_SERVER_SERVICES_REPOSSESSOR_LOOP_SECONDS": "2",
            "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
            "PREFECT_WORKER_QUERY_SECONDS": "1",
            "PREFECT_WORKER_PREFETCH_SECONDS": "0",
        }

    def __enter__(self):
        with ExitStack() as stack:
            server = stack.enter_context(self._running("server", "start", "--no-ui", "--port", self.port))
            slowly(lambda: self.is_up() or server.poll() is not None)
            self.prefect("work-pool", "create", "slow-thinker", "--type", "process")
            self.prefect("deploy", "--all", cwd=ROOT)
            self._exits = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._exits.close()

    def environment(self, **more):
        return os.environ | self._settings | {name: str(value) for name, value in more.items()}

    def prefect(self, *arguments, cwd=None):
        done = subprocess.run(
            [PREFECT, *arguments],
            cwd=cwd or self.folder,
            env=self.environment(COLUMNS=300),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def deployment_run(self, deployment, **parameters):
        given = [part for name, value in parameters.items() for part in ("-p", f"{name}={value}")]
        return re.search(r"UUID: (\S+)", self.prefect("deployment", "run", deployment, *given))[1]

    def worker(self, folder, *options, **environment):
        return self._running("worker", "start", "--pool", "slow-thinker", *options, cwd=folder, **environment)

    @contextmanager
    def _running(self, *arguments, cwd=None, **environment):
        with (self.folder / f"{arguments[0]}.log").open("a") as log:
            process = psutil.Popen(
                [PREFECT, *map(str, arguments)],
                cwd=cwd or self.folder,
                env=self.environment(**environment),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            yield process
        finally:
            kill_with_children(process)

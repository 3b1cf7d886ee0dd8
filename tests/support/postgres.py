"""A throwaway PostgreSQL cluster. Import both fixtures into the test module or conftest that needs them."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest


def _binaries():
    """Debian keeps the server's programs off PATH, in a folder per version."""
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if not (debian or on_path):
        pytest.skip("PostgreSQL's initdb is not installed (apt-get install postgresql)")
    return (debian[-1] if debian else Path(on_path)).parent


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of the server, without a database."""
    binaries = _binaries()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Not under pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            done = subprocess.run(
                [binaries / program, "-D", "data", *arguments],
                cwd=folder,
                user=user,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stdout + done.stderr

        run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        try:
            yield f"postgresql://tester@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of a fresh, empty database."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{postgres_server}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")

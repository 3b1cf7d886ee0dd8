"""The process of a run's own Prefect server. It serves the socket that it is handed until its stdin closes."""

import asyncio
import os
import socket
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version

from filelock import FileLock

from slow_thinker.runtime.orchestration.environment import prefect_home

# For the whole process. Prefect lets each connection cache 80 MB, which a long study's history fills.
_SQLITE_BYTES = 32_000_000


async def serve(listening: socket.socket) -> None:
    migrated = prefect_home() / f"migrated-{version('prefect')}"
    # Finding that there is nothing to migrate takes Alembic most of a second.
    is_current = migrated.exists() and (prefect_home() / "prefect.db").exists()
    os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
    with closing(sqlite3.connect(":memory:")) as any_database:
        any_database.execute(f"PRAGMA soft_heap_limit = {_SQLITE_BYTES}")

    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface

    app = create_app(ephemeral=True)
    if not is_current:
        with FileLock(prefect_home() / "migration.lock"):
            await provide_database_interface().create_db()
            migrated.touch()

    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))

    def stop() -> None:
        asyncio.get_running_loop().remove_reader(sys.stdin)
        server.should_exit = True

    # The pipe closes however the parent ends, so no server is left behind.
    asyncio.get_running_loop().add_reader(sys.stdin, stop)
    await server.serve(sockets=[listening])


if __name__ == "__main__":
    asyncio.run(serve(socket.socket(fileno=int(sys.argv[1]))))
    os._exit(0)  # All is flushed; unloading the modules would take another second.

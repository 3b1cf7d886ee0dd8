"""A program that uses the Python API, and prints as JSON what that changed in it.

Its arguments are a base file and `plain` or `libraries`. With `libraries` it uses Prefect and LiteLLM itself.
"""

import gc
import json
import logging
import os
import resource
import signal
import sys

from sqlmodel import Field, SQLModel

uses_libraries = sys.argv[2] == "libraries"


def define_table():
    class Runs(SQLModel, table=True):
        id: int = Field(primary_key=True)


def snapshot():
    loggers = {"root": logging.root} | {
        name: each for name, each in logging.root.manager.loggerDict.copy().items() if name in known_loggers
    }
    state = {
        "environment": dict(os.environ),
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "signals": [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)],
        "open files": resource.getrlimit(resource.RLIMIT_NOFILE),
        "libraries": ["prefect" in sys.modules, "litellm" in sys.modules],
        "logging": (logging.raiseExceptions, logging.root.manager.disable),
    }
    for name, each in loggers.items():
        handlers = [(handler, handler.level, [*handler.filters]) for handler in each.handlers]
        state[f"logger {name}"] = (each.level, each.disabled, each.propagate, [*each.filters], handlers)
    if uses_libraries:
        state["litellm"] = (litellm.suppress_debug_info, [*litellm.callbacks], {**vars(Transport)})
        state["prefect"] = get_current_settings().model_dump()
    return state


logging.basicConfig(level=logging.WARNING)
if uses_libraries:
    import litellm
    import prefect.main  # noqa: F401
    from litellm.llms.custom_httpx.aiohttp_transport import LiteLLMAiohttpTransport as Transport
    from prefect.settings import get_current_settings

    define_table()
known_loggers = {n for n, each in logging.root.manager.loggerDict.items() if isinstance(each, logging.Logger)}
before, changed = snapshot(), set()


def compare():
    changed.update(name for name, value in snapshot().items() if value != before[name])


from slow_thinker import api  # noqa: E402

compare()
if not uses_libraries:
    define_table()
handles = [api.start({"task": f"Plan move {number}."}, sys.argv[1]) for number in range(3)]
for _ in handles[0].events():
    compare()
runs = [*(each.result() for each in handles), api.run({"task": "Plan a last move."}, sys.argv[1])]
listed = api.list_runs()
compare()
logging.getLogger("host").error("The host's own error.")
summary = {"changed": sorted(changed), "tables": list(SQLModel.metadata.tables), "listed": len(listed)}
print(json.dumps(summary | {"statuses": [run.status for run in runs]}))

"""Setting up a process of our own: the command's, or the Python API's worker. Never call this in a user's."""

import gc
import logging
import os
import resource
import signal

_OPEN_FILES = 10_240
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # At the default of 700, the GC keeps rescanning a study's live calls.


def set_up_process() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.raiseExceptions = False  # Or a full disk prints a traceback for each line of the log.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    os.environ.setdefault("DO_NOT_TRACK", "1")  # Prefect sends analytics as it is imported.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # Looking for them reads every package.
    _allow_many_connections()


def _allow_many_connections() -> None:
    """macOS allows 256 open files by default, and a study has more calls than that in flight."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (_OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES), hard)
        )

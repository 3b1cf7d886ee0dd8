"""Setting up a process of our own: the command's, or the Python API's worker. Never call this in a user's."""

import ctypes
import gc
import logging
import os
import platform
import resource
import signal

_OPEN_FILES = 10_240
_M_ARENA_MAX = -8  # From glibc's malloc.h.
# At the default of 700 objects, the GC keeps rescanning a study's live calls. Full collections must still come
# often, as Prefect's futures keep finished runs' plans in reference cycles.
_GC_THRESHOLDS = (20_000, 2, 2)


def set_up_process() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.raiseExceptions = False  # Or a full disk prints a traceback for each line of the log.
    gc.set_threshold(*_GC_THRESHOLDS)
    os.environ.setdefault("DO_NOT_TRACK", "1")  # Prefect sends analytics as it is imported.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # Looking for them reads every package.
    _allow_many_connections()
    _share_one_heap()


def _share_one_heap() -> None:
    """glibc gives threads up to eight heaps a core, and memory freed in one is of no use to the others."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _allow_many_connections() -> None:
    """macOS allows 256 open files by default, and a study has more calls than that in flight."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (_OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES), hard)
        )

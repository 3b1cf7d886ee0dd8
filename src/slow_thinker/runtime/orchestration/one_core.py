"""Keeping a busy study's threads on one core, where the system allows it.

Only one thread runs Python at a time. When hundreds take turns across cores, each turn starts with a cold cache.
"""

import os
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import psutil

_LOOK_EVERY_S = 0.25
# Of a core. A process that has to share its core falls below this, and is free to move.
_BUSY = 0.7


@contextmanager
def on_one_core_while_busy(spared: Collection[threading.Thread]) -> Iterator[None]:
    """Holds for all threads but the spared. A program that one of them started would stay on that core."""
    closed = threading.Event()
    watcher = threading.Thread(target=_watch, args=[closed, spared], name="one core", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        closed.set()
        watcher.join()


def _watch(closed: threading.Event, spared: Collection[threading.Thread]) -> None:
    if sys.platform != "linux":
        return
    cores = allowed = os.sched_getaffinity(0)

    usual = os.sched_getscheduler(0)
    # A thread that is woken then waits for its turn, instead of breaking into another's.
    on_one_core = os.SCHED_BATCH if usual == os.SCHED_OTHER else usual

    def move_to(chosen: set[int], policy: int) -> set[int]:
        for thread in threading.enumerate():
            if thread.native_id and thread not in spared:
                with suppress(OSError):  # It has just ended.
                    os.sched_setaffinity(thread.native_id, chosen)
                    os.sched_setscheduler(thread.native_id, policy, os.sched_getparam(0))
        return chosen

    looked_at, worked = time.monotonic(), time.process_time()
    while not closed.wait(_LOOK_EVERY_S):
        is_busy = time.process_time() - worked > _BUSY * (time.monotonic() - looked_at)
        looked_at, worked = time.monotonic(), time.process_time()
        if is_busy:  # Again each time, for the threads that are new.
            cores = move_to({psutil.Process(threading.get_native_id()).cpu_num()}, on_one_core)
        elif cores != allowed:
            cores = move_to(allowed, usual)
    move_to(allowed, usual)

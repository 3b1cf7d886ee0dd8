"""How many threads the embedded model gets, and how they wait for each other."""

import os
from pathlib import Path

import psutil

from slow_thinker.models.errors import InputError

_MOST_THREADS = 512
_MOST_DEFAULT_THREADS = 16
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_LOOKS, _LOOK_S = 5, 0.2
BRIEF_SPIN = "3000"


def thread_count() -> int:
    chosen = os.environ.get("SLOW_THINKER_THREADS")
    if not chosen:
        return min(_usable_cores(), _MOST_DEFAULT_THREADS)
    if not (chosen.isdecimal() and 1 <= int(chosen) <= _MOST_THREADS):
        raise InputError(f"SLOW_THINKER_THREADS is {chosen!r}. Set it to a number from 1 to {_MOST_THREADS}.")
    return int(chosen)


def _usable_cores() -> int:
    """Physical cores, within this process's affinity and its container's quota."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    if _CPU_QUOTA.exists():
        quota, period = _CPU_QUOTA.read_text().split()
        if quota != "max":
            limits.append(max(1, int(quota) // int(period)))
    return min(limits)


def choose_spin(threads: int) -> None:
    """Shortens OpenMP's spin-wait if the machine is busy. Call it before OpenMP loads.

    A waiting thread spins 300,000 times by default. On a free core that avoids a slow wake-up, but beside
    a busy process it takes the very core that the awaited thread needs.
    """
    if threads > 1 and "GOMP_SPINCOUNT" not in os.environ and not _are_free(threads):
        os.environ["GOMP_SPINCOUNT"] = BRIEF_SPIN


def _are_free(cores: int) -> bool:
    """Whether that many cores are idle in any one sample, as our own start-up causes short bursts of load."""
    looks = (psutil.cpu_percent(_LOOK_S, percpu=True) for _ in range(_LOOKS))
    return any(round(len(loads) - sum(loads) / 100) >= cores for loads in looks)

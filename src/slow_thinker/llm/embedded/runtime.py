"""The embedded runtime: from a `local/...` name to a server on loopback. Cheap to import."""

import os
import threading
from pathlib import Path

import psutil

from slow_thinker.llm.embedded.names import locate
from slow_thinker.llm.embedded.server import Endpoint, serve
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig

__all__ = ["Endpoint", "check_name", "endpoint"]

DEFAULT_CONTEXT_TOKENS = 8192
_MOST_THREADS = 512
_MOST_DEFAULT_THREADS = 16
_MOST_CONTEXT_TOKENS = 1 << 20
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")

_starting = threading.Lock()
_endpoints: dict[tuple[Path, int], Endpoint] = {}


def check_name(model: str) -> None:
    """Raises InputError for a malformed name or a missing file. Uses no network."""
    locate(model)


def endpoint(llm: LlmConfig) -> Endpoint:
    """Gets the model if need be. Its server, one for each context size, lasts as long as the process."""
    from slow_thinker.llm.embedded.cache import model_file

    source, threads = locate(llm.model), thread_count()
    context_tokens = llm.context_tokens or DEFAULT_CONTEXT_TOKENS
    if context_tokens > _MOST_CONTEXT_TOKENS:
        raise InputError(f"context_tokens of {llm.model} is too large. Use at most {_MOST_CONTEXT_TOKENS:,}.")
    path = source if isinstance(source, Path) else model_file(source, threads).resolve()
    with _starting:
        if (path, context_tokens) not in _endpoints:
            _endpoints[path, context_tokens] = serve(path, llm.model, context_tokens, threads)
        return _endpoints[path, context_tokens]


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

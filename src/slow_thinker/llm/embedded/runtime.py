"""The embedded runtime: from a `local/...` name to a server on loopback. Cheap to import."""

import threading
from pathlib import Path

from slow_thinker.llm.embedded.cores import thread_count
from slow_thinker.llm.embedded.names import locate
from slow_thinker.llm.embedded.server import Endpoint, serve
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig

__all__ = ["Endpoint", "check_name", "endpoint"]

DEFAULT_CONTEXT_TOKENS = 8192
_MOST_CONTEXT_TOKENS = 1 << 20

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

"""The one import of LiteLLM, set up to stay quiet, do no needless work and contact only the model."""

import logging
import os
from contextvars import ContextVar
from datetime import datetime
from typing import Any

import aiohttp

from slow_thinker.models.base import new_id
from slow_thinker.proxies import UnusableProxy, proxy_for

os.environ.update(
    LITELLM_MODE="PRODUCTION",  # Or it loads a .env found above its own install folder.
    LITELLM_LOCAL_MODEL_COST_MAP="True",  # Or prices are fetched, and can change mid-run.
    LITELLM_OFFLINE_MODE="true",
    # A call that queued for a connection would spend its deadline there. Zero would mean 100.
    AIOHTTP_CONNECTOR_LIMIT="10000",
    AIOHTTP_CONNECTOR_LIMIT_PER_HOST="10000",
    # Every request must pass the transport that http_capture.py taps.
    DISABLE_AIOHTTP_TRANSPORT="False",
    LITELLM_HTTP2="False",
    LITELLM_RUST="False",
)

import litellm
from litellm._internal_context import is_internal_call
from litellm._lazy_imports import get_default_encoding
from litellm.litellm_core_utils.litellm_logging import Logging
from litellm.llms.custom_httpx import http_handler
from litellm.llms.custom_httpx.aiohttp_transport import LiteLLMAiohttpTransport as Transport

__all__ = ["Transport", "complete", "litellm"]


class _LazyTokenizer:
    """Most providers' code is handed a tokenizer, which is slow to load, and never uses it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(get_default_encoding(), name)


class _UnpricedLog(Logging):
    """Working out a cost that nobody reads would be half of a call's processor time."""

    def response_cost_calculator(self, *_: Any, **__: Any) -> None:
        return None


class _ProxyFault(aiohttp.ClientConnectorError):
    """Of this kind so that the call counts as never connected, and so as free."""

    def __init__(self, message: str) -> None:
        OSError.__init__(self, message)

    def __str__(self) -> str:
        return str(self.args[0])


_is_our_call = ContextVar("is_our_call", default=False)
_request = Transport._make_aiohttp_request


async def _request_by_our_proxy(transport: Transport, **given: Any) -> aiohttp.ClientResponse:
    """LiteLLM's own choice sends loopback to the proxy, and speaks HTTP to a SOCKS proxy."""
    if not _is_our_call.get():
        return await _request(transport, **given)
    try:
        given["proxy"] = proxy_for(str(given["request"].url))
        return await _request(transport, **given)
    except UnusableProxy as error:
        raise _ProxyFault(str(error)) from None
    except aiohttp.ClientHttpProxyError as error:  # Its own text shows the proxy's password.
        raise _ProxyFault(f"The proxy refused the connection with HTTP {error.status}") from None


Transport._make_aiohttp_request = _request_by_our_proxy  # type: ignore[method-assign, assignment]
# Routers drop a connection that is silent while a model thinks. This probes after 60 s, then every 30 s.
vars(http_handler)["AIOHTTP_SO_KEEPALIVE"] = True
litellm.suppress_debug_info = True
vars(litellm.main).setdefault("encoding", _LazyTokenizer())
# Its log lines quote providers' errors, keys and all. The gateway reports each fault itself.
logging.getLogger("LiteLLM").disabled = True


async def complete(arguments: dict[str, Any], timeout_s: float) -> Any:
    """One chat completion, without LiteLLM's retries and callbacks. Run it as a task of its own."""
    is_internal_call.set(True)
    _is_our_call.set(True)
    log = _UnpricedLog(
        model=arguments["model"],
        messages=arguments["messages"],
        stream=False,
        call_type="acompletion",
        start_time=datetime.now(),  # noqa: DTZ005 (LiteLLM subtracts it from naive times)
        litellm_call_id=new_id(),
        function_id="",
    )
    # `litellm.acompletion` would first ask, at some length, whether to use Rust.
    return await litellm.main.acompletion(
        **arguments, litellm_logging_obj=log, max_retries=0, num_retries=0, timeout=timeout_s
    )

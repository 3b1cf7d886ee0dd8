"""The one import of LiteLLM, set up to stay quiet and contact only the model.

It changes LiteLLM for the whole process, so the Python API imports it only in its worker.
"""

import logging
import os
from contextvars import ContextVar
from typing import Any

import aiohttp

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
from litellm.llms.custom_httpx import http_handler
from litellm.llms.custom_httpx.aiohttp_transport import LiteLLMAiohttpTransport as Transport

__all__ = ["Transport", "complete", "litellm"]


class _ProxyFault(aiohttp.ClientConnectorError):
    """Subclasses ClientConnectorError so that the call counts as never connected, and so as free."""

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
# Its log lines quote keys, and the gateway reports each fault itself. A filter outlasts Prefect's logging
# set-up, which enables every logger again.
logging.getLogger("LiteLLM").addFilter(lambda _: not _is_our_call.get())


async def complete(arguments: dict[str, Any], timeout_s: float) -> Any:
    """One chat completion, without LiteLLM's retries and callbacks. Run it as a task of its own."""
    is_internal_call.set(True)  # Or callbacks get the prompt, on a queue that outlives our event loop.
    _is_our_call.set(True)
    return await litellm.acompletion(**arguments, max_retries=0, num_retries=0, timeout=timeout_s)

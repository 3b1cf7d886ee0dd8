"""A tap on LiteLLM's HTTP transport.

LiteLLM resends some failed requests, reports statuses that no server gave, and makes up missing usage.
So each attempt watches its own request and response, and the records rest on those.
"""

import json
import re
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import httpx

from slow_thinker.llm.content_parts import with_joined_content
from slow_thinker.llm.library import Transport

MAX_REPLY_BYTES = 2_000_000
_FRAMING = ("content-encoding", "content-length", "transfer-encoding")
_CREDENTIAL = re.compile("auth|key|token")
_forward = Transport.handle_async_request


class ReplyTooLarge(Exception):
    pass


class NotForwarded(Exception):
    """Stops LiteLLM from sending a request again, or following a redirect with the key."""


@dataclass
class HttpCapture:
    """What one attempt sent and received."""

    transports: set[Transport]  # Collected, so that their connections can be closed.
    withheld: set[str] = field(default_factory=set)  # Keys that this server must not get.
    blank_usage: dict[str, Any] = field(default_factory=dict)  # For a reply that has none.
    url: httpx.URL | None = None
    sent: bytes = b""
    status: int | None = None
    headers: httpx.Headers = field(default_factory=httpx.Headers)
    text: str = ""
    body: dict[str, Any] = field(default_factory=dict)  # Empty unless the text is a JSON object.
    fault: Exception | None = None  # Why no whole response came.

    @property
    def never_connected(self) -> bool:
        # By its cause: httpx's ConnectError also stands for a connection that was reset later.
        cause = self.fault and self.fault.__cause__
        return isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)

    async def exchange(self, transport: Transport, request: httpx.Request) -> httpx.Response:
        if request.url == self.url:
            raise NotForwarded
        for name, value in list(request.headers.items()):
            if _CREDENTIAL.search(name) and any(key in value for key in self.withheld):
                del request.headers[name]
        self.transports.add(transport)
        # An earlier request to another address was a provider's sign-in, not the call.
        self.url, self.sent, self.status = request.url, await request.aread(), None
        try:
            response = await _forward(transport, request)
            content = await _read(response)
        except Exception as fault:
            self.fault = fault
            raise
        self.status, self.headers = response.status_code, response.headers
        self.text = content.decode(errors="replace")
        self.body = json_object(self.text)
        if 300 <= self.status < 400:
            raise NotForwarded
        headers = [
            (name, value) for name, value in response.headers.raw if name.decode().lower() not in _FRAMING
        ]
        return httpx.Response(self.status, headers=headers, content=self._for_litellm(), request=request)

    def _for_litellm(self) -> bytes:
        """The response's body, mended where LiteLLM would lose a paid answer."""
        if not (self.status == 200 and self.body):
            return self.text.encode()
        body = with_joined_content(self.body)
        if not all(map(body.get, self.blank_usage)):
            body = body | self.blank_usage
        return (self.text if body is self.body else json.dumps(body)).encode()


current_capture: ContextVar[HttpCapture | None] = ContextVar("current_capture", default=None)


def json_value(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def json_object(text: str | bytes) -> dict[str, Any]:
    value = json_value(text)
    return value if isinstance(value, dict) else {}


async def _read(response: httpx.Response) -> bytearray:
    content = bytearray()
    async with aclosing(response):
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                raise ReplyTooLarge
    return content


async def _tapped(self: Transport, request: httpx.Request) -> httpx.Response:
    capture = current_capture.get()
    return await (capture.exchange(self, request) if capture else _forward(self, request))


# The one point that every provider's requests pass. Other users of LiteLLM in the process are unaffected.
Transport.handle_async_request = _tapped  # type: ignore[method-assign]

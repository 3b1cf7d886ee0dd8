"""Adding a model's `extra_body` to the request as it leaves.

LiteLLM's own `extra_body` is ignored by some providers' routes, and replaces whole groups of settings on others.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import httpx

from slow_thinker.llm.http_capture import HttpCapture, json_object
from slow_thinker.llm.library import Transport


@dataclass
class ExtendedCapture(HttpCapture):
    extra_body: dict[str, Any] = field(default_factory=dict)

    async def exchange(self, transport: Transport, request: httpx.Request) -> httpx.Response:
        if self.extra_body and (body := json_object(await request.aread())):
            del request.headers["content-length"]
            content = json.dumps(_merged(body, self.extra_body))
            request = httpx.Request(
                request.method,
                request.url,
                headers=request.headers,
                content=content,
                extensions=request.extensions,
            )
        return await super().exchange(transport, request)


def _merged(own: Any, extra: Any) -> Any:
    if not (isinstance(own, dict) and isinstance(extra, dict)):
        return extra
    return own | {name: _merged(own.get(name), value) for name, value in extra.items()}

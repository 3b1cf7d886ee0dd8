"""Rejecting cross-origin requests to the server, which can spend money and run code.

CORS alone hides the responses but lets simple requests and WebSockets through, and does
nothing against DNS rebinding.
"""

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_OWN_NAMES = ("127.0.0.1", "localhost")


def same_origin_only(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_own(Headers(scope=scope)):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("This server answers only its own pages.", 403)(scope, receive, send)

    return guarded


def _is_own(headers: Headers) -> bool:
    host = headers.get("host", "")
    return (
        host.partition(":")[0] in _OWN_NAMES
        and headers.get("origin") in (None, f"http://{host}")
        and headers.get("sec-fetch-dest") not in ("iframe", "frame", "embed", "object")
    )

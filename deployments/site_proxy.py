"""Passing /reports/ on to the command's process, so that rendering a page never holds up Prefect's API."""

import httpx
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send


def with_site(app: ASGIApp, socket: str) -> ASGIApp:
    # A bare transport, as a client would keep one visitor's cookie for the next.
    transport = httpx.AsyncHTTPTransport(uds=socket, limits=httpx.Limits(max_keepalive_connections=0))

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not f"{scope['path']}/".startswith("/reports/"):
            return await app(scope, receive, send)
        await (await _passed_on(transport, Request(scope, receive)))(scope, receive, send)

    return routed


async def _passed_on(transport: httpx.AsyncHTTPTransport, request: Request) -> Response:
    url = httpx.URL("http://site").copy_with(
        raw_path=request.scope["raw_path"] + b"?" + request.scope["query_string"]
    )
    body = request.stream() if request.method == "POST" else None
    try:
        answer = await transport.handle_async_request(
            httpx.Request(request.method, url, headers=request.headers.raw, content=body)
        )
        content = await answer.aread()
    except httpx.TransportError:
        return PlainTextResponse("Slow Thinker is starting or stopping. Try again in a moment.", 503)
    headers = {
        name: value for name, value in answer.headers.items() if name not in ("date", "server", "connection")
    }
    return Response(content, answer.status_code, headers)

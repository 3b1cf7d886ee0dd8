"""One password for the Prefect UI and our pages.

The browser keeps it in localStorage, as the Prefect UI does, and sends it as a header with every POST, which
prevents CSRF. The cookie grants only read access, since browsers also send cookies to other ports.
"""

import hmac
from base64 import b64encode

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from slow_thinker.reports.rendering import render_page


def authorization(password: str) -> str:
    return f"Basic {b64encode(password.encode()).decode()}"


class SignIn:
    def __init__(self, app: ASGIApp, password: str, port: int) -> None:
        self._app = app
        self._authorization = authorization(password).encode()
        self._cookie = f"slow-thinker-{port}"
        self._token = hmac.new(password.encode(), self._cookie.encode(), "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._own_response(Request(scope)) or self._app)(scope, receive, send)

    def _own_response(self, request: Request) -> Response | None:
        has_password = hmac.compare_digest(
            request.headers.get("authorization", "").encode(), self._authorization
        )
        if request.method in ("GET", "HEAD"):
            has_cookie = hmac.compare_digest(
                request.cookies.get(self._cookie, "").encode(), self._token.encode()
            )
            if has_password or has_cookie:
                return None
            return HTMLResponse(render_page("web/sign_in.html", served={}), 401)
        is_signing_in = request.url.path == "/reports/sign-in"
        if not has_password:
            error = "That is not the password." if is_signing_in else "You are signed out. Reload this page."
            refused = JSONResponse({"error": error}, 401)
            refused.delete_cookie(self._cookie, path="/reports")
            return refused
        if not is_signing_in:
            return None
        welcome = JSONResponse({})
        welcome.set_cookie(self._cookie, self._token, path="/reports", httponly=True, samesite="strict")
        return welcome

"""Connecting to the server that Prefect's settings name, with only the credentials that are meant for it."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import httpx
from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_KEY,
    PREFECT_API_URL,
    PREFECT_CLIENT_CUSTOM_HEADERS,
    get_current_settings,
    temporary_settings,
)

from slow_thinker.env_file import from_env_file
from slow_thinker.models.errors import InputError, SlowThinkerError
from slow_thinker.proxies import is_reached_by_others, library_environment, proxy_variables, reaching
from slow_thinker.runtime.orchestration.serve_password import generated_password, password_at
from slow_thinker.runtime.orchestration.setting_sources import Source, source_of

_DRAIN_S = 2
_CREDENTIALS = {
    PREFECT_API_AUTH_STRING: ("api", "auth_string"),
    PREFECT_API_KEY: ("api", "key"),
    PREFECT_CLIENT_CUSTOM_HEADERS: ("client", "custom_headers"),
}


@contextmanager
def connected() -> Iterator[str]:
    """Checks that the server answers. Yields a description: its address and where that was set."""
    source = source_of("api", "url")
    url = _checked_url(source)
    address = str(url.copy_with(userinfo=b"", query=None))
    server = f"Prefect server at {address}, set by {source.name}"
    given = {setting: source_of(*path) for setting, path in _CREDENTIALS.items() if setting.value()}
    updates: dict[Any, str | None] = {}

    is_local = url.scheme == "http" and url.host in ("127.0.0.1", "localhost")
    if is_local and (password := password_at(url.port or 80)):
        # Somebody else could listen on the same port of ::1, which is localhost too.
        updates[PREFECT_API_URL] = str(url.copy_with(host="127.0.0.1"))
        if not (PREFECT_API_AUTH_STRING in given and given[PREFECT_API_AUTH_STRING].is_variable):
            updates[PREFECT_API_AUTH_STRING] = password
    else:
        if PREFECT_API_AUTH_STRING in given and PREFECT_API_AUTH_STRING.value() == generated_password():
            updates[PREFECT_API_AUTH_STRING] = None  # Still exported, but meant for `serve`.
            del given[PREFECT_API_AUTH_STRING]
        _refuse_redirected_credentials(address, source, given)

    with reaching(str(url)), temporary_settings(updates):
        with get_client(sync_client=True) as client:
            try:
                client.hello().raise_for_status()
            except httpx.HTTPError as error:
                raise SlowThinkerError(
                    f"The {server}, {_explain(error, source, given)} Nothing was spent."
                ) from None
        try:
            yield f"the {server}"
        finally:
            # Flush events now, before `reaching` restores the proxy variables.
            if library_environment() and not is_reached_by_others():
                EventsWorker.drain_all(timeout=_DRAIN_S)


def _checked_url(source: Source) -> httpx.URL:
    if source.is_expanded:
        raise InputError(
            "The Prefect address in this folder's .env holds ${...}, which could send a secret of your shell"
            " to that server. Write the address in full, or export PREFECT_API_URL in your shell."
        )
    try:
        url = httpx.URL(get_current_settings().api.url or "")
        if url.scheme in ("http", "https") and url.host and urlsplit(str(url)).port != 0:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError(
        f"The Prefect server's address, set by {source.name}, is not a URL such as http://127.0.0.1:4200/api."
        f" Correct it, or {source.removal}."
    )


def _refuse_redirected_credentials(address: str, source: Source, given: dict[Any, Source]) -> None:
    """The working folder is untrusted, so an address or proxy set there gets only credentials set there."""
    proxy = next(filter(from_env_file, proxy_variables(address)), None)
    for setting, origin in given.items():
        if origin.in_folder and not origin.is_expanded:
            continue
        held = f"{setting.name} comes from {'your shell' if origin.is_variable else origin.name}"
        if source.in_folder:
            raise InputError(
                f"The Prefect address {address} is set by {source.name}, but {held}. A folder's files may not"
                " redirect your credentials, so nothing was sent. If you trust the address, run"
                f" `export PREFECT_API_URL={shlex.quote(address)}`; if not, {source.removal}."
            )
        if proxy:
            raise InputError(
                f"{proxy} is set by this folder's .env, but {held}. A folder's files may not redirect your"
                f" credentials, so nothing was sent. If you trust the proxy, export {proxy} in your shell;"
                " if not, remove it from .env."
            )


def _explain(error: httpx.HTTPError, source: Source, given: dict[Any, Source]) -> str:
    status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
    if status not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        cause = f"status {status}" if status else str(error) or type(error).__name__
        return f"can't be reached ({cause}). Start it, or {source.removal} so that the run starts its own."
    fix = "Set PREFECT_API_AUTH_STRING to its password: `slow-thinker serve` prints that line as it starts."
    if origin := given.get(PREFECT_API_AUTH_STRING):
        return f"refused the password from {origin.name} (status {status}). {fix}"
    if origin := given.get(PREFECT_API_KEY):
        return (
            f"refused the API key from {origin.name} (status {status}). Correct PREFECT_API_KEY, or set"
            " PREFECT_API_AUTH_STRING if the server takes a password."
        )
    return f"needs a password (status {status}). {fix} Prefect Cloud takes PREFECT_API_KEY instead."

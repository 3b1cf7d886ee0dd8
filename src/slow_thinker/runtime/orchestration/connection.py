"""Prefect's client side: which server it talks to, and where its log goes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler

from prefect.context import FlowRunContext
from prefect.logging.handlers import PrefectConsoleHandler
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    PREFECT_UI_URL,
    get_current_settings,
    temporary_settings,
)

from slow_thinker.proxies import reaching
from slow_thinker.runtime.orchestration.environment import SERVE_URL, log_path


def configured_url() -> str | None:
    return get_current_settings().api.url


def has_server() -> bool:
    """A caller's own flow has one even without an address: Prefect then starts it."""
    return bool(configured_url() or FlowRunContext.get())


@contextmanager
def using(url: str, password: str) -> Iterator[None]:
    with (
        reaching(url),
        temporary_settings(
            {PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password, PREFECT_UI_URL: SERVE_URL}
        ),
    ):
        yield


@contextmanager
def logging_to_file() -> Iterator[None]:
    """Keep Prefect's log off the console, unless we are part of somebody else's flow."""
    if FlowRunContext.get():
        yield
        return
    file = RotatingFileHandler(log_path("slow-thinker"), maxBytes=5_000_000, backupCount=1, encoding="utf-8")
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))

    def divert(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            file.handle(record)
        return False

    loggers = [logging.getLogger(name) for name in ("", "prefect.flow_runs", "prefect.task_runs")]
    consoles = {h for logger in loggers for h in logger.handlers if isinstance(h, PrefectConsoleHandler)}
    for console in consoles:
        console.addFilter(divert)
    try:
        yield
    finally:
        for console in consoles:
            console.removeFilter(divert)
        file.close()

"""Prefect's client side: which server it talks to, and where its log goes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from logging.handlers import RotatingFileHandler
from pathlib import Path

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
    """Inside a caller's flow there is a server even with no URL set, as Prefect starts a temporary one."""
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


def log_to_file() -> None:
    """From now on, Prefect's warnings go to the home's log and nothing of it to the console."""
    loggers = [logging.getLogger(name) for name in ("", "prefect.flow_runs", "prefect.task_runs")]
    for handler in (each for logger in loggers for each in logger.handlers):
        if isinstance(handler, PrefectConsoleHandler):
            handler.addFilter(_divert)


def _divert(record: logging.LogRecord) -> bool:
    if record.levelno >= logging.WARNING:
        with suppress(OSError):  # A full disk, which the run reports.
            _log_file(log_path("slow-thinker")).handle(record)
    return False


@cache
def _log_file(path: Path) -> logging.Handler:
    file = RotatingFileHandler(path, maxBytes=5_000_000, backupCount=1, encoding="utf-8")
    file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    return file

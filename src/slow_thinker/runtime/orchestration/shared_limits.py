"""Limits per model that hold across processes, as global concurrency limits of the Prefect server.

Prefect's own `concurrency` and `rate_limit` sleep where a cancel can't reach them, so this uses its client.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound, ObjectUnsupported
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, Settings, temporary_settings

from slow_thinker.models.errors import SlowThinkerError

R = TypeVar("R")

_LEASE_S = 60  # The shortest that Prefect grants.
_RENEW_EVERY_S = 15
_POLL_S = 0.1
_REQUEST_TIMEOUT_S = 15
_BUSY_S = 3
_OUTAGE_S = 120
_SERVER_ERRORS = (httpx.HTTPError, ObjectNotFound, ObjectAlreadyExists, ObjectUnsupported)
_UNFIT_FOR_NAMES = str.maketrans(dict.fromkeys("/%&<>?#", ":"))


def server_is_shared() -> bool:
    """Whether the environment or the profile names a server. A run's own server is in neither."""
    return bool(Settings().api.url)


def limit_name(model: str, kind: str) -> str:
    return f"{model.translate(_UNFIT_FOR_NAMES)} {kind}"


@dataclass
class _Model:
    key: str
    most: float = math.inf
    per_minute: float = math.inf
    declared: tuple[float, float] | None = None
    front: threading.Lock = field(default_factory=threading.Lock)  # Only its holder polls the server.


class SharedLimits:
    """`pause` sleeps, and raises once the work is cancelled. A model without a limit costs no request."""

    def __init__(self, pause: Callable[[float], None]) -> None:
        self._pause = pause
        self._models: dict[str, _Model] = {}
        self._leases: set[UUID] = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._exits.close()

    def restrict(self, key: str, max_concurrency: int | None, requests_per_minute: float | None) -> None:
        """Where slots disagree, the strictest limit holds for all."""
        with self._lock:
            if (max_concurrency or requests_per_minute) and self._client:
                model = self._models.setdefault(key, _Model(key))
                model.most = min(model.most, max_concurrency or math.inf)
                model.per_minute = min(model.per_minute, requests_per_minute or math.inf)

    @contextmanager
    def turn(self, key: str) -> Iterator[None]:
        with ExitStack() as slot:
            if model := self._models.get(key):
                with model.front:
                    if model.most < math.inf:
                        self._wait_until(lambda client: self._take_slot(client, model, slot), model, _POLL_S)
                    poll_s = min(max(6 / model.per_minute, _POLL_S / 10), _POLL_S)
                    self._wait_until(lambda client: _may_start(client, model), model, poll_s)
            yield

    def hold_back(self, key: str, seconds: float) -> None:
        """Keep every process from starting a call to this model for a while."""

        def extend(client: SyncPrefectClient) -> None:
            # One slot decays each second, so the pause expires on the server even if this process dies.
            name, slots = limit_name(key, "pause"), math.ceil(seconds)
            if client.read_global_concurrency_limit_by_name(name).active_slots <= slots:
                client.update_global_concurrency_limit(name, GlobalConcurrencyLimitUpdate(active_slots=slots))

        if key in self._models:
            with suppress(*_SERVER_ERRORS):  # The others will then meet a 429 of their own.
                self._ask(extend)

    @cached_property
    def _client(self) -> SyncPrefectClient | None:
        if not server_is_shared():
            return None
        with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}):
            self._without_retries = copy_context()
            client = get_client({"timeout": _REQUEST_TIMEOUT_S}, sync_client=True)
        threading.Thread(target=self._keep_renewing, name="shared limits", daemon=True).start()
        self._exits.enter_context(client)
        self._releases = self._exits.enter_context(ThreadPoolExecutor(4, "shared limits"))
        return client

    def _ask(self, request: Callable[..., R], *arguments: Any) -> R:
        """A server on SQLite answers 503 when two writes meet. Prefect's own retries would wait for seconds."""
        give_up_at = time.monotonic() + _BUSY_S
        while True:
            try:
                return self._without_retries.copy().run(request, self._client, *arguments)
            except httpx.HTTPStatusError as error:
                if (
                    error.response.status_code != httpx.codes.SERVICE_UNAVAILABLE
                    or time.monotonic() > give_up_at
                ):
                    raise
            time.sleep(_POLL_S / 2)

    def _wait_until(self, granted: Callable[[SyncPrefectClient], bool], model: _Model, poll_s: float) -> None:
        answered_at = time.monotonic()
        self._pause(0)
        while True:
            try:
                self._ask(_declare, model)
                if self._ask(granted):
                    return
                answered_at = time.monotonic()
                self._pause(poll_s)
            except _SERVER_ERRORS as error:
                model.declared = None  # Someone may have deleted a limit.
                if time.monotonic() - answered_at > _OUTAGE_S:
                    raise SlowThinkerError(
                        f"The limits of {model.key} can't be kept, as the Prefect server has not answered for"
                        f" {_OUTAGE_S} s ({type(error).__name__}). Resume once it is back."
                    ) from None
                self._pause(10 * _POLL_S)

    def _take_slot(self, client: SyncPrefectClient, model: _Model, slot: ExitStack) -> bool:
        name = limit_name(model.key, "calls")
        taken = _take(client, name, client.increment_concurrency_slots_with_lease, "concurrency", _LEASE_S)
        if taken:
            lease = UUID(taken.json()["lease_id"])
            self._leases.add(lease)
            slot.callback(self._release, lease)
        return bool(taken)

    def _release(self, lease: UUID) -> None:
        self._leases.discard(lease)
        # In the background, so as not to delay storing a paid reply. If it fails, the lease expires.
        self._releases.submit(self._ask, SyncPrefectClient.release_concurrency_slots_with_lease, lease)

    def _keep_renewing(self) -> None:
        while not self._closed.wait(_RENEW_EVERY_S):
            for lease in self._leases.copy():
                with suppress(*_SERVER_ERRORS):
                    self._ask(SyncPrefectClient.renew_concurrency_lease, lease, _LEASE_S)


def _declare(client: SyncPrefectClient, model: _Model) -> None:
    wanted = most, per_minute = model.most, model.per_minute
    if model.declared == wanted:
        return
    client.upsert_global_concurrency_limit_by_name(limit_name(model.key, "pause"), 1, 1.0)
    if most < math.inf:
        client.upsert_global_concurrency_limit_by_name(limit_name(model.key, "calls"), int(most))
    if per_minute < math.inf:
        client.upsert_global_concurrency_limit_by_name(limit_name(model.key, "rate"), 1, per_minute / 60)
    model.declared = wanted


def _may_start(client: SyncPrefectClient, model: _Model) -> bool:
    if client.read_global_concurrency_limit_by_name(limit_name(model.key, "pause")).active_slots:
        return False
    return model.per_minute == math.inf or bool(
        _take(client, limit_name(model.key, "rate"), client.increment_concurrency_slots, "rate_limit")
    )


def _take(
    client: SyncPrefectClient, name: str, increment: Callable[..., httpx.Response], *how: object
) -> httpx.Response | None:
    # Check first: each refused request restarts the slot's decay, so polling with those would never succeed.
    limit = client.read_global_concurrency_limit_by_name(name)
    if limit.active and limit.active_slots >= limit.limit:
        return None
    try:
        return increment([name], 1, *how)
    except httpx.HTTPStatusError as error:
        if error.response.status_code != httpx.codes.LOCKED:
            raise
        return None

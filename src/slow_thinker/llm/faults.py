"""Why a call failed, whether to try again, and what the user can do about it."""

import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Literal

from slow_thinker.llm.wire import MAX_REPLY_BYTES, ReplyTooLarge, Wire
from slow_thinker.models.call import Failure
from slow_thinker.models.exchange import Request

LONGEST_PAUSE_S = 600
_SEARCHED_CHARS = 4000
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits|funds)|credit balance is too low|billing_hard_limit"
    r"|reached your specified (workspace )?API usage limits|credits are depleted",
    re.IGNORECASE,
)
_DAILY_QUOTA = re.compile(r'"quotaId":\s*"[^"]{0,80}PerDay')
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window|limit)|(prompt|input) is too long|request too large"
    r"|input token count.{0,40}exceeds|too many (input )?tokens\b(?! per)",
    re.IGNORECASE,
)
_FORMAT = re.compile(
    r"response_?format|schema|json[_ ](object|mode)|structured[_ ]outputs?|output_format"
    r"|output_config\.format|response_?mime_?type|tool_choice|grammar|ChatRequest\.format|invalid format",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api[_ -]?key", re.IGNORECASE)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
TOO_LONG_ADVICE = (
    "Shorten the task, use fewer proposers, lower max_tokens, or give the model a larger context "
    "(context_tokens, for Ollama and the embedded model)."
)


class Overdue(Exception):
    def __init__(self, deadline_s: float) -> None:
        super().__init__(f"No complete reply came within {deadline_s:g} s")


@dataclass(frozen=True)
class Fault:
    failure: Failure
    cause: str
    advice: str
    free: bool = False  # Plainly rejected before anything was generated.
    pause_s: float | None = None
    rate_limited: bool = False
    setting: str | None = None  # The setting that was refused.
    output_limit: int | None = None  # A smaller cap on the reply's tokens, to ask with instead.
    outcome: Literal["failed", "invalid"] = "failed"
    reply: str | None = None  # The invalid answer, if the provider quotes it.


def diagnose(request: Request, wire: Wire, error: Exception) -> Fault:
    if isinstance(error, Overdue):
        return Fault("transient", str(error), "If the model needs longer, raise timeout_s.")
    if isinstance(wire.fault, ReplyTooLarge):
        cause = f"The reply is larger than the limit of {MAX_REPLY_BYTES // 10**6} MB"
        return Fault("permanent", cause, "Set max_tokens.")
    if wire.url is None:
        cause = f"The request could not be made: {error}"
        # Not over the tapped transport, or not at all. LiteLLM's 500 stands for its own errors too.
        passing = getattr(error, "status_code", None) in (408, 429, 502, 503, 504, 529)
        return Fault("transient" if passing else "permanent", cause, "Check this model's settings.")
    host = wire.url.netloc.decode()
    if wire.never_connected:
        advice = "Check the network, the api_base, and that the server is running."
        return Fault("transient", f"No connection to {host}: {wire.fault}", advice, free=True)
    if wire.status is None:
        cause = f"The connection to {host} broke before the reply was complete: {wire.fault or error}"
        return Fault("transient", cause, "If this persists, check the server and any proxy before it.")
    return _from_response(request, wire, wire.status)


def _from_response(request: Request, wire: Wire, http_status: int) -> Fault:
    said, inner_status = _provider_error(wire)
    status = inner_status if http_status < 300 and inner_status else http_status
    cause = f"HTTP {http_status}: {said}"
    free = 400 <= http_status < 500 and http_status != 408
    said = said[:_SEARCHED_CHARS]

    def permanent(advice: str) -> Fault:
        return Fault("permanent", cause, advice, free)

    if status < 300 and not wire.body.get("error"):
        advice = "If this persists, check that api_base is the address of this provider's API."
        return Fault("transient", f"HTTP {status} with no answer in it: {said}", advice)
    if 300 <= status < 400:
        return permanent(
            f"Redirects are not followed; this one is to {wire.headers.get('location')}. Correct api_base."
        )
    if status == 402 or (status < 500 and _NO_CREDIT.search(wire.text)):
        return permanent("The account has no credit left. Add some, or raise its spending limit.")
    if status == 429 and _DAILY_QUOTA.search(wire.text):
        return permanent("The day's quota is used up. Resume when it is renewed, or raise it.")
    if status == 413 or (_TOO_LONG.search(said) and (status != 429 or "too large" in said)):
        return permanent(f"The prompt is too long for this model. {TOO_LONG_ADVICE}")
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        unnamed = request.llm.api_base and not (request.llm.api_key_env or request.llm.api_key_block)
        if unnamed:
            return permanent("An api_base gets no key unless you name its variable in api_key_env.")
        return permanent("Check the key, and that it may use this model.")
    if status in (200, 400, 404, 422, 500, 501):  # Local servers refuse a schema with a 500.
        # top_p first: where only one of the two is allowed, the temperature is kept.
        for setting in ("top_p", "temperature"):
            if setting in request.settings and setting.replace("_", "") in said.lower().replace("_", ""):
                return Fault(
                    "sampling", cause, f"It is asked again without {setting}.", free, setting=setting
                )
        if request.output_mode != "prompt" and _FORMAT.search(said):
            return Fault("format", cause, "It is asked again with the schema in the prompt.", free)
    if status == 404:
        return permanent("Check the model's name, and the path of api_base if there is one.")
    if status in (408, 429) or not 400 <= status < 500:
        return _transient(wire, cause, free, rate_limited=status == 429)
    return permanent("Check this model's settings.")


def _transient(wire: Wire, cause: str, free: bool, *, rate_limited: bool) -> Fault:
    pause_s = _asked_pause_s(wire)
    if pause_s is not None and pause_s > LONGEST_PAUSE_S:
        advice = (
            f"The provider asks for a wait of {pause_s:,.0f} s, and at most {LONGEST_PAUSE_S} s is waited. "
            "Resume later."
        )
        return Fault("permanent", cause, advice, free)
    advice = (
        "If this persists, set requests_per_minute or max_concurrency for this model."
        if rate_limited
        else "The fault is the provider's. If it persists, resume later."
    )
    return Fault("transient", cause, advice, free, pause_s, rate_limited)


def _provider_error(wire: Wire) -> tuple[str, int | None]:
    """The provider's own words, and the status that it gives inside the body, if any."""
    error = wire.body.get("error") or wire.body
    if isinstance(error, str):
        return error, None
    details = error if isinstance(error, dict) else {}
    message, code = details.get("message"), details.get("code")
    status = code if isinstance(code, int) and 400 <= code < 600 else None
    if not (message and isinstance(message, str)):
        return wire.text.strip() or "(an empty body)", status
    param = details.get("param")
    return (f"{message} ({param})" if isinstance(param, str) and param not in message else message), status


def _asked_pause_s(wire: Wire) -> float | None:
    retry_after = wire.headers.get("retry-after", "")
    asked = [float(delay) for delay in _RETRY_DELAY.findall(wire.text)]
    with suppress(ValueError):
        asked.append(float(wire.headers.get("retry-after-ms", "")) / 1000)
    with suppress(ValueError):
        asked.append(float(retry_after))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            asked.append(max(0, mktime_tz(date) - time.time()))
    return max((seconds for seconds in asked if 0 <= seconds < math.inf), default=None)

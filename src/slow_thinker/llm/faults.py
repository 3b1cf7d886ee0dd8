"""Why a call failed, whether to try again, and what the user can do about it."""

import math
import re
import shlex
from dataclasses import dataclass, replace
from typing import Literal

from slow_thinker.llm.advice import REWORD, larger_context, resume_with
from slow_thinker.llm.catalog import OLLAMA, look_up
from slow_thinker.llm.http_capture import MAX_REPLY_BYTES, HttpCapture, ReplyTooLarge
from slow_thinker.llm.output_limit import allowed_cap
from slow_thinker.llm.provider_error import SEARCHED_CHARS, ProviderError, read_error, reported_error
from slow_thinker.llm.sent_settings import cap_sent
from slow_thinker.models.call import Failure
from slow_thinker.models.exchange import Request

LONGEST_PAUSE_S = 600
SMALLEST_CAP = 256
_OVERLOADED = (429, 503, 529)
_BAD_REQUEST = (200, 400, 404, 422, 500, 501)  # Local servers refuse a schema with a 500.
_ADD_CREDIT = (
    "The account has no credit left, or has reached its spending limit. Add credit or raise the limit."
)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NO_CREDIT = _any_of(
    r"insufficient[_ ](quota|balance|credits|funds)|credit balance is too low|credits are depleted",
    r"billing_(hard_limit|error|not_active|required|unavailable)|used all available credits",
    r"spend_limit_reached|reached your (specified )?(workspace )?API usage limits",
    r"exceeded its (monthly )?spending cap|blocked_api_access",
    r"(key|budget) limit exceeded|openrouter_(key_limit|guardrail_budget|workspace_budget)",
)
_NO_QUOTA = _any_of(r"\blimit:? 0(,|\.?\s|\.?$)|have a free quota tier")
_DAILY_QUOTA = _any_of(r"PerDay|free-models-per-day")
_PER_MINUTE = _any_of(r"too large.{0,300}tokens per min")
_TOO_LONG = _any_of(
    r"context[_ ](length|size|window|limit)|(prompt|input) is too long|request too large",
    r"input token count.{0,40}exceeds|too many (input )?tokens\b(?! per)|maximum (prompt|model) length",
)
_FORMAT = _any_of(
    r"response_?format|schema|json[_ ](object|mode)|structured[_ -]outputs?|output_format|text\.format",
    r"output_config\.format|response_?mime_?type|tool_choice|tool calling|grammar|ChatRequest\.format",
    r"invalid format",
)
# In the order of dropping: where only one of the first two is allowed, the temperature is kept.
_REFUSED_SETTINGS = {
    "top_p": _any_of(r"\btop_?p\b"),
    "temperature": _any_of(r"\btemperature\b"),
    "reasoning_effort": _any_of(
        r"reasoning[_. ]?effort|effort parameter|output_config\.effort|think value",
        r"not support (thinking|reasoning)|thinking.{0,40}not supported|thinking[_ ]?(level|config)",
    ),
    "max_tokens": _any_of(r"use \W?max_completion_tokens"),
}
_INVALID_ANSWER = _any_of(r"json_validate_failed|tool_use_failed|output_parse_failed")
_FILTERED = _any_of(r"content_filter|content_policy|invalid_prompt|requires moderation")
_NO_ROUTE = _any_of(
    r"(no such|unknown|unexpected|invalid) (route|endpoint|url|path)|page not found|cannot POST",
    r"^(file |resource )?not found\n",
)
_BAD_KEY = _any_of(r"api[_ -]?key")
_BUSY = _any_of(r"server busy|capacity_exceeded")
_NO_MEMORY = _any_of(r"requires more system memory")


class Overdue(Exception):
    def __init__(self, deadline_s: float) -> None:
        super().__init__(f"No complete reply came within {deadline_s:g} s")
        self.deadline_s = deadline_s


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


def diagnose(request: Request, capture: HttpCapture, error: Exception) -> Fault:
    if isinstance(error, Overdue):
        longer = resume_with("timeout_s", math.ceil(2 * error.deadline_s))
        return Fault("permanent", str(error), f"If the model needs longer, raise timeout_s. {longer}")
    if isinstance(capture.fault, ReplyTooLarge):
        cause = f"The reply is larger than the limit of {MAX_REPLY_BYTES // 10**6} MB"
        return Fault("permanent", cause, "Set max_tokens.")
    if capture.url is None:
        return _unseen(error)
    host = capture.url.netloc.decode()
    if capture.never_connected:
        advice = "Check the network, the api_base, and that the server is running."
        return Fault("transient", f"No connection to {host}: {capture.fault}", advice, free=True)
    if capture.status is None:
        cause = f"The connection to {host} broke before the reply was complete: {capture.fault or error}"
        return Fault("transient", cause, "If this persists, check the server and any proxy before it.")
    return _from_response(request, capture, capture.status)


def _unseen(error: Exception) -> Fault:
    """The fault when no HTTP request was captured. LiteLLM gives its own errors status 500, so 500 is permanent."""
    cause, status = f"The request could not be made: {error}", getattr(error, "status_code", None)
    if status in _OVERLOADED:
        return _overload(cause, None, rate_limited=status == 429)
    failure: Failure = "transient" if status in (408, 502, 504) else "permanent"
    return Fault(failure, cause, "Check this model's settings.")


def _from_response(request: Request, capture: HttpCapture, http_status: int) -> Fault:
    error = read_error(capture, http_status)
    cause = f"HTTP {http_status}: {error.message}"
    if http_status < 300 and not reported_error(capture.body):
        advice = f"If this persists, the address may be wrong. {_check_address(request, capture)}"
        return Fault("transient", f"HTTP {http_status} with no answer in it: {error.message}", advice)
    if 300 <= http_status < 400:
        advice = (
            f"Redirects are not followed; this one is to {capture.headers.get('location')}. Correct api_base."
        )
        return Fault("permanent", cause, advice)
    if error.says(_INVALID_ANSWER):
        return _invalid_answer(cause, error.rejected_answer)
    free = 400 <= http_status < 500 and http_status != 408
    fault = (
        _refused_request(request, capture, error, Fault("permanent", cause, "", free))
        or _passing(error, cause, free)
        or Fault("permanent", cause, "Check this model's settings.", free)
    )
    if not _shows_work(capture):
        return fault
    return replace(fault, free=False, failure="transient" if fault.failure == "overload" else fault.failure)


def _refused_request(
    request: Request, capture: HttpCapture, error: ProviderError, fault: Fault
) -> Fault | None:
    """Completes `fault` if sending the same request again wouldn't help."""
    if "openrouter_in_flight_budget" in error.codes and error.pause_s is not None:
        return _overload(fault.cause, error.pause_s, rate_limited=True)  # A 402, though there is credit.
    if too_large := _too_large(request, capture, error, fault):
        return too_large
    if advice := _account_advice(error):
        return replace(fault, advice=advice, free=fault.free or error.status in _OVERLOADED)
    if error.status == 402:
        return replace(fault, advice=_ADD_CREDIT)
    if error.says(_FILTERED):
        # Azure bills a prompt that its filter stopped.
        free = fault.free and "content_filter" not in error.codes
        return replace(fault, advice=f"The provider's filter stopped the call. {REWORD}", free=free)
    if error.status in (401, 403) or (error.status == 400 and error.says(_BAD_KEY)):
        if request.llm.api_base and not (request.llm.api_key_env or request.llm.api_key_block):
            return replace(
                fault, advice="An api_base gets no key unless you name its variable in api_key_env."
            )
        return replace(fault, advice="Check the key, and that it may use this model.")
    if error.status == 405 or (error.status in (200, 404) and error.says(_NO_ROUTE)):
        return replace(fault, advice=_check_address(request, capture), free=True)
    if error.says(_NO_MEMORY):
        return replace(fault, advice="Use a smaller model, or lower its context_tokens.", free=True)
    if error.status in _BAD_REQUEST:
        for name, refusal in _REFUSED_SETTINGS.items():
            if name in request.settings and error.says(refusal):
                change = "with max_completion_tokens" if name == "max_tokens" else f"without {name}"
                return replace(fault, failure="sampling", setting=name, advice=f"It is asked again {change}.")
        if request.output_mode != "prompt" and error.says(_FORMAT):
            return replace(fault, failure="format", advice="It is asked again with the schema in the prompt.")
    if error.status == 404:
        return replace(fault, advice=_check_name(request))
    return None


def _account_advice(error: ProviderError) -> str | None:
    if error.says(_NO_CREDIT):
        return _ADD_CREDIT
    if error.status == 429 and error.says(_NO_QUOTA):
        return "The account has no quota for this model. Turn on billing, or use another model."
    if error.status == 429 and error.says(_DAILY_QUOTA):
        return "The day's quota is used up. Resume when it is renewed, or raise it."
    return None


def _too_large(request: Request, capture: HttpCapture, error: ProviderError, fault: Fault) -> Fault | None:
    """The prompt, the cap on the reply, or their sum is over a limit."""
    per_minute = error.says(_PER_MINUTE)
    if error.status in _OVERLOADED and not per_minute:
        return None
    cap = cap_sent(capture)
    allowed = allowed_cap(error.message[:SEARCHED_CHARS], cap or 0)
    # With no cap, OpenRouter wants credit for the model's longest reply.
    if allowed is not None and allowed >= SMALLEST_CAP and (allowed < cap if cap else error.status == 402):
        advice = f"It is asked again with max_tokens at {allowed}."
        return replace(fault, failure="sampling", output_limit=allowed, advice=advice)
    if per_minute:
        advice = (
            "One call is more than this account's limit of tokens a minute, so waiting won't help. "
            "Shorten the task, use fewer proposers, or raise the account's limit."
        )
        return replace(fault, advice=advice)
    if error.status == 413 or error.says(_TOO_LONG):
        return replace(fault, advice=f"The prompt is too long for this model. {larger_context(request)}")
    return None


def _invalid_answer(cause: str, answer: str | None) -> Fault:
    if answer and answer.startswith("max completion tokens reached"):  # Groq's note, in the answer's place.
        advice = "The reply was cut off at its length limit. Raise max_tokens, or lower reasoning_effort."
        return Fault("permanent", cause, advice, outcome="invalid")
    advice = "The provider rejected the model's answer. Raise repair_attempts, or use another model."
    return Fault("permanent", cause, advice, outcome="invalid", reply=answer or None)


def _passing(error: ProviderError, cause: str, free: bool) -> Fault | None:
    overloaded = error.status in _OVERLOADED or error.says(_BUSY)
    if not overloaded and 400 <= error.status < 500 and error.status != 408:
        return None
    if error.pause_s is not None and error.pause_s > LONGEST_PAUSE_S:
        advice = (
            f"The provider asks for a wait of {error.pause_s:,.0f} s, and at most {LONGEST_PAUSE_S} s is "
            "waited. Resume later."
        )
        return Fault("permanent", cause, advice, free or overloaded)
    if overloaded:
        return _overload(cause, error.pause_s, rate_limited=error.status == 429)
    return Fault(
        "transient", cause, "The fault is the server's. If it persists, resume later.", free, error.pause_s
    )


def _overload(cause: str, pause_s: float | None, *, rate_limited: bool) -> Fault:
    advice = (
        "If this persists, set requests_per_minute or max_concurrency for this model. "
        + resume_with("max_concurrency", 1)
        if rate_limited
        else "The server is overloaded. If this persists, resume later."
    )
    return Fault("overload", cause, advice, free=True, pause_s=pause_s, rate_limited=rate_limited)


def _shows_work(capture: HttpCapture) -> bool:
    """Whether the response has usage or part of an answer beside its error, so that it may be billed."""
    match capture.body:
        case {"choices": [{"message": {"content": content}}, *_]} if content:
            return True
        case {"usage": dict(usage)} | {"usageMetadata": dict(usage)}:
            return any(isinstance(count, int | float) and count > 0 for count in usage.values())
    return False


def _check_address(request: Request, capture: HttpCapture) -> str:
    path = capture.url.path if capture.url else ""
    advice = f"Check api_base: the call went to {path}."
    if request.provider == OLLAMA:
        return f"{advice} For Ollama, it is the server's address with no path."
    if path.endswith("/chat/completions") and not path.endswith("/v1/chat/completions"):
        return f"{advice} For most servers, api_base ends in /v1."
    return advice


def _check_name(request: Request) -> str:
    if request.provider == OLLAMA:
        name = shlex.quote(look_up(request.llm.model).name)
        return f"Check the model's name, or download it with `ollama pull {name}`."
    return "Check the model's name, and the path of api_base if there is one."

"""Reads a provider's error out of a response, whichever of the many shapes it has."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from slow_thinker.llm.http_capture import HttpCapture, json_value

SEARCHED_CHARS = 4000
_DEEPEST = 8
_CODE_FIELDS = ("code", "type", "error_code", "limit_source", "quotaId")
_NESTING_FIELDS = ("error", "metadata", "raw", "details", "violations")
_STATUS_OF_CODE = {
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "overloaded_error": 529,
    "invalid_prompt": 400,
}
_RETRY_DELAY = re.compile(r'retryDelay\\?":\s*\\?"(\d+(?:\.\d+)?)s')


@dataclass(frozen=True)
class ProviderError:
    status: int  # For an error inside a 200, the status that the error names, if it names one.
    message: str
    codes: str  # Its machine-readable codes, with spaces between them.
    pause_s: float | None
    rejected_answer: str | None  # Groq returns an answer that breaks the schema as an error.

    def says(self, pattern: re.Pattern[str]) -> bool:
        """The rest of the body isn't searched, as it may quote the prompt."""
        return bool(pattern.search(f"{self.message[:SEARCHED_CHARS]}\n{self.codes}"))


def reported_error(body: dict[str, Any]) -> Any:
    """The error that a body reports, if any. OpenRouter puts one that came in mid-reply in the choice."""
    match body:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]}:
            return error
        case {"object": "error"}:
            return body
    return None


def read_error(capture: HttpCapture, http_status: int) -> ProviderError:
    error = reported_error(capture.body)
    layers = list(_layers(error if isinstance(error, dict) else capture.text))
    codes = [str(layer[name]) for layer in layers for name in _CODE_FIELDS if layer.get(name)]
    named = (int(code) if re.fullmatch("[45][0-9]{2}", code) else _STATUS_OF_CODE.get(code) for code in codes)
    messages = dict.fromkeys(filter(None, map(_message, layers)))
    answers = (layer.get("failed_generation") for layer in layers)
    return ProviderError(
        status=next(filter(None, named), http_status) if error and http_status < 300 else http_status,
        message=": ".join(messages) or capture.text.strip() or "(an empty body)",
        codes=" ".join(codes),
        pause_s=_asked_pause_s(capture),
        rejected_answer=next((answer for answer in answers if isinstance(answer, str)), None),
    )


def _layers(value: Any, depth: int = 0) -> Iterator[dict[str, Any]]:
    """An error and the objects inside it, outermost first. A router quotes the provider's error as JSON text."""
    if isinstance(value, str):
        value = json_value(value)
    for layer in value if isinstance(value, list) else [value]:
        if isinstance(layer, dict) and depth < _DEEPEST:
            yield layer
            for name in _NESTING_FIELDS:
                if name in layer:
                    yield from _layers(layer[name], depth + 1)


def _message(layer: dict[str, Any]) -> str:
    match layer:
        case {"detail": list(faults)} | {"message": {"detail": list(faults)}}:
            return "; ".join(filter(None, map(_invalid_field, faults)))
        case {"message": str(message), "param": str(param)} if param not in message:
            return f"{message} ({param})"
        case {"message": str(message)} | {"detail": str(message)}:
            return message
        case {"error": str(message)} | {"raw": str(message)} if not any(_layers(message)):
            return message
    return ""


def _invalid_field(fault: Any) -> str:
    """One of Pydantic's validation errors, as Mistral sends them, without the input that it quotes."""
    match fault:
        case {"loc": list(place), "msg": str(message)}:
            return f"{'.'.join(map(str, place))}: {message}"
    return ""


def _asked_pause_s(capture: HttpCapture) -> float | None:
    retry_after = capture.headers.get("retry-after", "")
    asked = [float(delay) for delay in _RETRY_DELAY.findall(capture.text)]
    with suppress(ValueError):
        asked.append(float(capture.headers.get("retry-after-ms", "")) / 1000)
    with suppress(ValueError):
        asked.append(float(retry_after))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            asked.append(max(0, mktime_tz(date) - time.time()))
    return max((seconds for seconds in asked if 0 <= seconds < math.inf), default=None)

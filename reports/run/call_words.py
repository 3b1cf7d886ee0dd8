"""Calls in words."""

import json
from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from slow_thinker.models.call import Call, Outcome, Usage
from slow_thinker.protocol.replies.extraction import without_instructions
from slow_thinker.reports import formatting

_MODEL_SETTINGS = ("temperature", "top_p", "reasoning_effort", "max_tokens")

OUTCOMES: dict[Outcome, str] = {
    "running": "In flight",
    "ok": "Answered",
    "invalid": "Invalid answer",
    "truncated": "Answer cut off",
    "refused": "Refused",
    "filtered": "Filtered",
    "empty": "Empty answer",
    "failed": "Call failed",
    "interrupted": "Interrupted",
}


def cause(call: Call) -> str:
    """The call's error, without the repair instructions meant for the model."""
    return without_instructions(call.error or "")


def _listed(values: Mapping[str, JsonValue]) -> str:
    pairs = (f"{key} {each if isinstance(each, str) else json.dumps(each)}" for key, each in values.items())
    return ", ".join(pairs)


def settings(call: Call) -> str:
    """The reasoning and sampling settings that were sent, and any requested ones that were dropped or changed."""
    sent = {name: value for name, value in call.settings_sent.items() if name != "response_format"}
    # Providers have their own names for settings, so only the values can be compared.
    others = {
        name: value
        for name, value in call.settings_asked.items()
        if name in _MODEL_SETTINGS and value not in sent.values()
    }
    known = call.settings_sent or call.reply is not None
    effective = _listed(sent) or ("provider defaults" if known else "sent settings unknown")
    return f"{effective} (asked for: {_listed(others)})" if others else effective


def total_tokens(calls: Sequence[Call]) -> str:
    """The total, marked "at least" if some calls have no token count."""
    uncounted = sum(call.input_tokens is None or call.output_tokens is None for call in calls)
    if calls and uncounted == len(calls):
        return "unknown"
    usage = Usage.of(calls)
    return ("at least " if uncounted else "") + formatting.tokens(usage.input_tokens, usage.output_tokens)

"""Calls in words."""

import json
from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from slow_thinker.models.call import Call, Outcome, Usage
from slow_thinker.reports import formatting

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


def settings(values: Mapping[str, JsonValue]) -> str:
    pairs = (f"{key} {each if isinstance(each, str) else json.dumps(each)}" for key, each in values.items())
    return ", ".join(pairs) or "provider defaults"


def total_tokens(calls: Sequence[Call]) -> str:
    """Like a cost, a count that leaves out some calls says so."""
    uncounted = sum(call.input_tokens is None or call.output_tokens is None for call in calls)
    if calls and uncounted == len(calls):
        return "unknown"
    usage = Usage.of(calls)
    return ("at least " if uncounted else "") + formatting.tokens(usage.input_tokens, usage.output_tokens)

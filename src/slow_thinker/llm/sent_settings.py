"""The settings that a request really had, read from its body."""

import re
from typing import Any

from pydantic import JsonValue

from slow_thinker.llm.http_capture import HttpCapture, json_object

_SETTING = re.compile(
    r"temperature|top_?p|max_?(completion_|output_?|new_)?tokens|num_(predict|ctx)|service_tier"
    r"|reasoning(_effort)?|think(ing(_?config)?)?|effort",
    re.IGNORECASE,
)
_GROUPS = ("generationConfig", "options", "output_config", "inferenceConfig", "additionalModelRequestFields")
_CAP = re.compile(r"max_?(completion_|output_?|new_)?tokens|num_predict", re.IGNORECASE)


def settings_sent(capture: HttpCapture) -> dict[str, JsonValue]:
    """The settings in the request's body, under the provider's own names."""
    body = json_object(capture.sent)
    if not body:
        return {}
    fields = dict(body)
    for group in _GROUPS:
        fields |= body.get(group) or {}
    sent = {name: value for name, value in fields.items() if _SETTING.fullmatch(name)}
    return {**sent, "response_format": _format_kind(fields)}


def cap_sent(capture: HttpCapture) -> int | None:
    """The request's cap on the reply's tokens. LiteLLM adds one where the provider requires it."""
    caps = (value for name, value in settings_sent(capture).items() if _CAP.fullmatch(name))
    return next((cap for cap in caps if isinstance(cap, int) and cap > 0), None)


def _format_kind(fields: dict[str, Any]) -> str:
    asked = (
        fields.get("response_format")
        or fields.get("output_format")
        or fields.get("format")
        or fields.get("text", {}).get("format")
    )
    names = {name.replace("_", "").lower() for name in fields}
    if asked == "json" or (isinstance(asked, dict) and asked.get("type") == "json_object"):
        return "json_object"
    if asked or names & {"grammar", "responseschema", "responsejsonschema"} or "outputConfig" in fields:
        return "json_schema"
    if names & {"tools", "toolconfig"}:
        return "tool"
    return "json_object" if "responsemimetype" in names else "text"

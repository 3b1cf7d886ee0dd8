"""Joins an answer that came in parts. LiteLLM rejects some such answers, and keeps one part of others."""

from typing import Any

_TEXT = ("text", "output_text")
_THINKING = ("thinking", "reasoning")


def with_joined_content(body: dict[str, Any]) -> dict[str, Any]:
    """A chat completion whose message has plain text where it had a list of parts. Others stay as they are."""
    match body:
        case {"choices": [{"message": {"content": list(parts)} as message} as choice, *_]}:
            extras = {"reasoning_content": _joined(parts, _THINKING), "refusal": _joined(parts, ("refusal",))}
            joined = message | {name: text for name, text in extras.items() if text}
            return body | {"choices": [choice | {"message": joined | {"content": _joined(parts, _TEXT)}}]}
    return body


def response_output(output: list[Any]) -> tuple[str, str, str]:
    """The answer, the refusal and the commentary in all the messages of a Responses API output."""
    messages = [item for item in output if isinstance(item, dict) and item.get("type") == "message"]
    commentary = [message for message in messages if message.get("phase") == "commentary"]
    if commentary == messages:
        commentary = []

    def parts(of: list[dict[str, Any]]) -> list[Any]:
        return [part for message in of for part in message["content"]]

    answer = parts([message for message in messages if message not in commentary])
    return _joined(answer, _TEXT), _joined(parts(messages), ("refusal",)), _joined(parts(commentary), _TEXT)


def _joined(parts: list[Any], types: tuple[str, ...]) -> str:
    return "".join(
        _text(part) for part in parts if (part.get("type") if isinstance(part, dict) else "text") in types
    )


def _text(part: Any) -> str:
    match part:
        case str():
            return part
        case list():
            return "".join(map(_text, part))
        case {"text": inner} | {"thinking": inner} | {"summary": inner} | {"refusal": inner}:
            return _text(inner)
    return ""

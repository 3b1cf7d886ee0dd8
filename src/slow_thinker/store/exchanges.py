"""Packing a call's prompt and reply. Prompts repeat the same plans, so a long passage is stored once."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from typing import Any

from slow_thinker.models.call import Call

EXCHANGE_FIELDS = {"prompt", "reply", "thinking"}
_BREAK = "\n\n"
_WORTH_SHARING = 200  # Characters; a reference and its row take about half that.


def pack(call: Call) -> tuple[bytes, dict[str, str]]:
    """The packed exchange, and the passages that it refers to by digest."""
    passages: dict[str, str] = {}

    def shorten(passage: str) -> str | list[str]:
        if len(passage) < _WORTH_SHARING:
            return passage
        digest = _digest(passage)
        passages[digest] = passage
        return [digest]

    prompt = [
        [message.role, [shorten(each) for each in message.content.split(_BREAK)]] for message in call.prompt
    ]
    return compress(json.dumps([prompt, call.reply, call.thinking], ensure_ascii=False)), passages


def _digest(passage: str) -> str:
    return hashlib.sha256(passage.encode()).hexdigest()[:24]


def unpack(packed: bytes, passages: Mapping[str, str]) -> dict[str, Any]:
    prompt, reply, thinking = json.loads(decompress(packed))
    messages = [
        {"role": role, "content": _BREAK.join(p if isinstance(p, str) else passages[p[0]] for p in parts)}
        for role, parts in prompt
    ]
    return {"prompt": messages, "reply": reply, "thinking": thinking}


def compress(text: str) -> bytes:
    return zlib.compress(text.encode())


def decompress(data: bytes) -> str:
    return zlib.decompress(data).decode()

"""The providers' wire formats. `read` gives (model, message texts, output mode, schema name, schema)."""

import json
from typing import ClassVar


def text_of(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def without_none(**fields):
    return {name: value for name, value in fields.items() if value is not None}


class OpenAi:
    prefix, base_path, path = "openai", "/v1", "/chat/completions"

    def read(self, path, body):
        asked = body.get("response_format") or {}
        mode = {"json_schema": "schema", "json_object": "json"}.get(asked.get("type"), "prompt")
        named = asked.get("json_schema", {})
        texts = [text_of(message["content"]) for message in body["messages"]]
        return body["model"], texts, mode, named.get("name"), named.get("schema")

    def reply(self, seen, answer):
        message = {"role": "assistant", "content": answer.content}
        message |= without_none(reasoning_content=answer.thinking)
        finish = answer.finish_reason
        if finish == "refusal":
            message, finish = {"role": "assistant", "content": None, "refusal": answer.content}, "stop"
        usage = answer.usage and {
            "prompt_tokens": answer.usage["input"],
            "completion_tokens": answer.usage["output"],
            "total_tokens": answer.usage["input"] + answer.usage["output"],
            "prompt_tokens_details": {"cached_tokens": answer.usage["cached"]},
            "completion_tokens_details": {"reasoning_tokens": answer.usage["reasoning"]},
        }
        choices = [] if answer.no_choices else [{"index": 0, "message": message, "finish_reason": finish}]
        return without_none(
            id="chatcmpl-1",
            object="chat.completion",
            created=1,
            model=seen.model,
            choices=choices,
            usage=usage,
        )

    def error(self, status, message):
        kind = "invalid_request_error" if 400 <= status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}


class Anthropic:
    prefix, base_path, path = "anthropic", "", "/v1/messages"
    finishes: ClassVar = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
    errors: ClassVar = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}

    def read(self, path, body):
        native = body.get("output_format") or body.get("output_config", {}).get("format") or {}
        schema = body["tools"][0]["input_schema"] if body.get("tools") else native.get("schema")
        texts = [text_of(body["system"])] if body.get("system") else []
        texts += [text_of(message["content"]) for message in body["messages"]]
        return body["model"], texts, "schema" if schema else "prompt", None, schema

    def reply(self, seen, answer):
        finish = self.finishes.get(answer.finish_reason, answer.finish_reason)
        blocks = [{"type": "text", "text": answer.content}]
        if seen.body.get("tools") and (arguments := json_object(answer.content)) is not None:
            name = seen.body["tools"][0]["name"]
            blocks = [{"type": "tool_use", "id": "toolu_1", "name": name, "input": arguments}]
            finish = "tool_use" if finish == "end_turn" else finish
        if answer.thinking:
            blocks.insert(0, {"type": "thinking", "thinking": answer.thinking, "signature": "c2ln"})
        usage = answer.usage and {
            "input_tokens": answer.usage["input"] - answer.usage["cached"] - answer.usage["cache_write"],
            "output_tokens": answer.usage["output"],
            "cache_read_input_tokens": answer.usage["cached"],
            "cache_creation_input_tokens": answer.usage["cache_write"],
        }
        return without_none(
            id="msg_1",
            type="message",
            role="assistant",
            model=seen.model,
            content=[] if answer.no_choices else blocks,
            stop_reason=finish,
            usage=usage,
        )

    def error(self, status, message):
        kind = self.errors.get(status, "invalid_request_error" if 400 <= status < 500 else "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}}


class Gemini:
    prefix, base_path, path = "gemini", "/v1beta", ":generateContent"
    finishes: ClassVar = {
        "stop": "STOP",
        "length": "MAX_TOKENS",
        "content_filter": "SAFETY",
        "refusal": "SAFETY",
    }
    errors: ClassVar = {400: "INVALID_ARGUMENT", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}

    def read(self, path, body):
        config = {key.replace("_", "").lower(): v for key, v in body.get("generationConfig", {}).items()}
        schema = config.get("responsejsonschema") or config.get("responseschema")
        mode = "schema" if schema else "json" if config.get("responsemimetype") else "prompt"
        system = body.get("system_instruction") or body.get("systemInstruction")
        turns = ([system] if system else []) + body["contents"]
        texts = [part["text"] for turn in turns for part in turn["parts"]]
        return path.split("/models/")[-1].removesuffix(self.path), texts, mode, None, schema

    def reply(self, seen, answer):
        parts = [{"text": answer.thinking, "thought": True}] if answer.thinking else []
        candidate = {
            "content": {"role": "model", "parts": [*parts, {"text": answer.content}]},
            "finishReason": self.finishes.get(answer.finish_reason, answer.finish_reason),
        }
        usage = answer.usage and {
            "promptTokenCount": answer.usage["input"],
            "candidatesTokenCount": answer.usage["output"] - answer.usage["reasoning"],
            "thoughtsTokenCount": answer.usage["reasoning"],
            "cachedContentTokenCount": answer.usage["cached"],
            "totalTokenCount": answer.usage["input"] + answer.usage["output"],
        }
        return without_none(candidates=[] if answer.no_choices else [candidate], usageMetadata=usage)

    def error(self, status, message):
        return {"error": {"code": status, "message": message, "status": self.errors.get(status, "UNKNOWN")}}


class Ollama:
    prefix, base_path, path = "ollama_chat", "", "/api/chat"

    def read(self, path, body):
        asked = body.get("format")
        schema = asked if isinstance(asked, dict) else None
        mode = "schema" if schema else "json" if asked else "prompt"
        return body["model"], [message["content"] for message in body["messages"]], mode, None, schema

    def reply(self, seen, answer):
        message = without_none(role="assistant", content=answer.content, thinking=answer.thinking)
        return without_none(
            model=seen.model,
            message=None if answer.no_choices else message,
            done=True,
            done_reason=answer.finish_reason,
            prompt_eval_count=answer.usage and answer.usage["input"],
            eval_count=answer.usage and answer.usage["output"],
        )

    def error(self, status, message):
        return {"error": message}


def json_object(text):
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


WIRES = {"openai": OpenAi(), "anthropic": Anthropic(), "gemini": Gemini(), "ollama": Ollama()}

"""Variations on OpenAI's format. The stand-in tells them apart by their `base_path`."""

import json
from dataclasses import replace

from tests.support.standin_wires import OpenAi, json_object, text_of, without_none


class OpenRouter(OpenAi):
    prefix, base_path = "openrouter", "/api/v1"

    def reply(self, seen, answer):
        body = super().reply(seen, replace(answer, thinking=None))
        for choice in body["choices"]:
            choice["message"] |= without_none(reasoning=answer.thinking)
        if answer.usage and "cost" in answer.usage:
            cost = answer.usage["cost"]
            body["usage"] |= {
                "cost": cost,
                "is_byok": False,
                "cost_details": {"upstream_inference_cost": cost},
            }
        return body | {"system_fingerprint": None}

    def error(self, status, message):
        if status in (401, 402):  # OpenRouter's own. The others come from the provider behind it.
            return {"error": {"code": status, "message": message}}
        metadata = {"raw": json.dumps(super().error(status, message)), "provider_name": "Upstream"}
        code = 502 if status == 200 else status
        return {"error": {"code": code, "message": "Provider returned error", "metadata": metadata}}


class Groq(OpenAi):
    prefix, base_path = "groq", "/groq/openai/v1"

    def read(self, path, body):
        model, texts, *asked = super().read(path, body)
        if body.get("tools"):  # LiteLLM's way to send a schema to a model with no structured output.
            asked = "schema", None, body["tools"][0]["function"]["parameters"]
        return model, texts, *asked

    def reply(self, seen, answer):
        body = super().reply(seen, replace(answer, thinking=None))
        for choice in body["choices"]:
            choice["message"] |= without_none(reasoning=answer.thinking)
            if seen.body.get("tools") and json_object(answer.content) is not None:
                function = {"name": seen.body["tools"][0]["function"]["name"], "arguments": answer.content}
                call = {"id": "call_1", "type": "function", "function": function}
                choice["message"] |= {"content": None, "tool_calls": [call]}
                choice["finish_reason"] = "tool_calls"
        return body | {"service_tier": "on_demand", "x_groq": {"id": "req_1"}}

    def error(self, status, message):
        if status in (413, 429):
            return {"error": {"message": message, "type": "tokens", "code": "rate_limit_exceeded"}}
        return super().error(status, message)


class Mistral(OpenAi):
    prefix, base_path = "mistral", "/mistral/v1"

    def reply(self, seen, answer):
        body = super().reply(seen, replace(answer, thinking=None))
        for choice in body["choices"] if answer.thinking else []:
            thinking = {"type": "thinking", "thinking": [{"type": "text", "text": answer.thinking}]}
            choice["message"]["content"] = [thinking, {"type": "text", "text": answer.content}]
        return body

    def error(self, status, message):
        return {"object": "error", **super().error(status, message)["error"]}


class Vllm(OpenAi):
    prefix, base_path = "hosted_vllm", "/vllm/v1"

    def error(self, status, message):
        return {"error": {"message": message, "type": "BadRequestError", "param": None, "code": status}}


class Azure(OpenAi):
    prefix, base_path = "azure", "/azure"

    def error(self, status, message):
        if status == 400:
            return super().error(status, message)
        return {"error": {"code": str(status), "message": message}}


class Responses(OpenAi):
    """OpenAI's Responses API, which LiteLLM uses for the models that have no other."""

    prefix, base_path, path = "openai/responses", "/responses/v1", "/responses"

    def read(self, path, body):
        asked = body.get("text", {}).get("format", {})
        mode = {"json_schema": "schema", "json_object": "json"}.get(asked.get("type"), "prompt")
        texts = [body["instructions"]] if body.get("instructions") else []
        texts += [text_of(message["content"]) for message in body["input"]]
        return body["model"], texts, mode, asked.get("name"), asked.get("schema")

    def reply(self, seen, answer):
        summary = [{"type": "summary_text", "text": answer.thinking}]
        output = [{"type": "reasoning", "id": "rs_1", "summary": summary}] if answer.thinking else []
        if not answer.no_choices:
            output.append(self.message(answer.content, refused=answer.finish_reason == "refusal"))
        stopped = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(
            answer.finish_reason
        )
        return self.response(output, answer.usage, model=seen.model) | (
            {"status": "incomplete", "incomplete_details": {"reason": stopped}} if stopped else {}
        )

    @staticmethod
    def message(*texts, refused=False, phase=None):
        parts = [
            {"type": "refusal", "refusal": text}
            if refused
            else {"type": "output_text", "text": text, "annotations": []}
            for text in texts
        ]
        return without_none(
            type="message", id="msg_1", role="assistant", status="completed", content=parts, phase=phase
        )

    @staticmethod
    def response(output, usage=None, **fields):
        counts = usage and {
            "input_tokens": usage["input"],
            "output_tokens": usage["output"],
            "total_tokens": usage["input"] + usage["output"],
            "input_tokens_details": {"cached_tokens": usage.get("cached", 0), "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": usage.get("reasoning", 0)},
        }
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": "m1",
            "status": "completed",
            "error": None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": counts,
            **fields,
        }


DIALECTS = {
    "openrouter": OpenRouter(),
    "groq": Groq(),
    "mistral": Mistral(),
    "vllm": Vllm(),
    "azure": Azure(),
    "responses": Responses(),
}

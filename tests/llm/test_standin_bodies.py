"""The stand-in's bodies fit the types in the providers' own SDKs."""

import anthropic.types
import groq.types
import groq.types.chat
import ollama
import openai.types
import openai.types.chat
import openai.types.responses
import openrouter.components
import pytest

from tests.support.standin import ALL_WIRES, Answer, Seen

REPLIES = {
    "openai": openai.types.chat.ChatCompletion,
    "azure": openai.types.chat.ChatCompletion,
    "vllm": openai.types.chat.ChatCompletion,
    "responses": openai.types.responses.Response,
    "anthropic": anthropic.types.Message,
    "groq": groq.types.chat.ChatCompletion,
    "ollama": ollama.ChatResponse,
    "openrouter": openrouter.components.ChatResult,
}
USAGE = {"input": 100, "output": 20, "cached": 10, "cache_write": 0, "reasoning": 5, "cost": 0.01}
TOOL = {"name": "vote", "function": {"name": "vote"}}


@pytest.mark.parametrize("wire", REPLIES)
@pytest.mark.parametrize("finish", ["stop", "length", "refusal"])
@pytest.mark.parametrize("request_body", [{}, {"tools": [TOOL]}])
def test_a_reply_fits_the_sdks_type(wire, finish, request_body):
    seen = Seen("m1", wire, None, None, "", request_body, {}, 0)
    answer = Answer(content='{"choice": 1}', thinking="Hm.", finish_reason=finish, usage=USAGE)
    parsed = REPLIES[wire].model_validate(ALL_WIRES[wire].reply(seen, answer))
    assert parsed.model == "m1"


@pytest.mark.parametrize("status", [400, 401, 413, 429, 500, 529])
def test_an_error_fits_the_sdks_type(status):
    def body(wire):
        return ALL_WIRES[wire].error(status, "No.")

    assert openai.types.ErrorObject.model_validate(body("openai")["error"]).message == "No."
    assert groq.types.ErrorObject.model_validate(body("groq")["error"]).message == "No."
    assert anthropic.types.ErrorResponse.model_validate(body("anthropic")).error.message == "No."
    routed = openrouter.components.BadRequestResponseErrorData.model_validate(body("openrouter")["error"])
    assert routed.code == status

"""Calls through the gateway, made as the tasks make them."""

from slow_thinker.models.call import Message
from slow_thinker.models.exchange import Question
from slow_thinker.models.llm_config import LlmConfig

VOTE_SCHEMA = {
    "type": "object",
    "properties": {"justification": {"type": "string"}, "choice": {"type": "integer", "enum": [1, 2]}},
    "required": ["justification", "choice"],
    "additionalProperties": False,
}


def question(text="Which plan is best?", *, first="You judge plans.", schema=VOTE_SCHEMA, **options):
    messages = [Message(role="system", content=first), Message(role="user", content=text)]
    return Question(messages=messages, schema_name="vote", json_schema=schema, **options)


def ask(gateway, settings, asked=None, *, budgeted=False):
    llm = LlmConfig(**settings)
    gateway.check(llm, budgeted=budgeted)
    with gateway.turn(llm):
        return gateway.send(gateway.prepare(llm, asked or question(), budgeted=budgeted))

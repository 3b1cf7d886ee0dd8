"""Calls through the gateway, made as the tasks make them."""

from contextlib import contextmanager

from slow_thinker.llm.gateway import Gateway
from slow_thinker.models.call import Message
from slow_thinker.models.exchange import Question
from slow_thinker.models.llm_config import LlmConfig
from tests.support.standin import StandIn

NAMES = {"gemini": "gemini-2.5-flash"}  # LiteLLM sends a schema only to a Gemini model that it knows.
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
        return gateway.send(gateway.prepare(llm, asked or question()))


class Line:
    """A gateway and the stand-in at its other end."""

    def __init__(self, gateway, provider):
        self.gateway, self.provider = gateway, provider

    def ask(self, answer=None, wire="openai", asked=None, *, budgeted=False, **settings):
        """One attempt, which gets this answer. It must make exactly one request."""
        self.provider.script = answer if callable(answer) else lambda seen: answer
        before = len(self.provider.requests)
        llm = self.provider.llm(settings.pop("name", NAMES.get(wire, "m1")), wire, **settings)
        reply = ask(self.gateway, llm, asked, budgeted=budgeted)
        assert len(self.provider.requests) == before + 1, reply
        assert not self.provider.strays
        return reply

    @property
    def last(self):
        return self.provider.requests[-1]


@contextmanager
def open_line():
    with StandIn() as provider, Gateway() as gateway:
        yield Line(gateway, provider)

"""A model provider on a loopback port, which speaks the providers' wire formats and misbehaves on request."""

import asyncio
import json
import threading
import time
from dataclasses import dataclass, field, replace

from aiohttp import web

from tests.support.standin_answers import default_answer
from tests.support.standin_dialects import DIALECTS
from tests.support.standin_wires import WIRES

ALL_WIRES = DIALECTS | WIRES
PRICE = {"input_per_mtok": 1.0, "output_per_mtok": 5.0}


@dataclass(frozen=True)
class Seen:
    """A request as it arrived."""

    model: str
    wire: str
    schema_name: str | None  # Only OpenAI's format carries it; otherwise it is told from the schema.
    schema: dict | None  # From the response format, or else from the end of the prompt.
    text: str  # All messages, joined.
    body: dict
    headers: dict  # With names in lower case.
    at: float  # By time.monotonic().
    mode: str = "schema"  # How the format was asked for: schema, json or prompt.


@dataclass(frozen=True)
class Answer:
    """What to do with a request. Whatever is left out is as in a healthy reply."""

    content: dict | str | None = None
    delay: float | None = None
    status: int = 200
    error: str | None = None  # Sent in the wire's own error body, even with status 200.
    body: dict | str | bytes | None = None  # The whole body, as it is.
    headers: dict = field(default_factory=dict)
    finish_reason: str = "stop"  # stop, length, content_filter and refusal are put in the wire's words.
    # Any of input, output, cached, cache_write and reasoning, where input and output are the totals,
    # and OpenRouter's cost; or (input, output); or False for none. Default: a token for every four characters.
    usage: dict | tuple | bool = True
    thinking: str | None = None
    no_choices: bool = False
    drop: bool = False  # Close the connection without a reply.
    cut: bool = False  # Close it halfway through the body.
    drip: float | None = None  # Seconds between the bytes of the body.


class StandIn:
    """`script` runs on the server's loop, so it must not block: use `Answer.delay`, or make it async."""

    def __init__(self, script=None, delay=0.0):
        self.script = script
        self.delay = delay
        self.requests = []
        self.strays = []  # Paths asked for that are no model call.
        self.in_flight = 0
        self.most_in_flight = 0
        self.input_tokens = 0
        self.output_tokens = 0
        self._script_errors = []

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="stand-in", daemon=True)
        self._thread.start()
        self._runner = asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._script_errors:
            raise self._script_errors[0]

    def llm(self, name="m1", wire="openai", **settings):
        """An entry for `llm_configs`. `price=None` makes it unpriced."""
        speaker = ALL_WIRES[wire]
        address = self.url + speaker.base_path
        return {"model": f"{speaker.prefix}/{name}", "api_base": address, "price": dict(PRICE), **settings}

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
        return runner

    async def _handle(self, request):
        wire = _wire_at(request.path)
        if wire is None:
            self.strays.append(request.path)
            return web.json_response({"error": "no such path"}, status=404)
        seen = _read(wire, request, await request.json())
        self.requests.append(seen)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            answer = await self._decide(seen)
            await asyncio.sleep(self.delay if answer.delay is None else answer.delay)
        finally:
            self.in_flight -= 1
        return await _deliver(request, answer, self._body(seen, answer))

    async def _decide(self, seen):
        try:
            answer = self.script(seen) if self.script else None
            if asyncio.iscoroutine(answer):
                answer = await answer
        except Exception as error:  # It would otherwise pass for a provider's fault.
            self._script_errors.append(error)
            raise
        return answer if isinstance(answer, Answer) else Answer(content=answer)

    def _body(self, seen, answer):
        wire = ALL_WIRES[seen.wire]
        if answer.body is not None:
            return answer.body
        if answer.error is not None or answer.status != 200:
            return wire.error(answer.status, answer.error or f"The stand-in answers {answer.status}.")
        content = default_answer(seen) if answer.content is None else answer.content
        text = content if isinstance(content, str) else json.dumps(content)
        usage = _usage(answer.usage, seen.text, text)
        if usage:
            self.input_tokens += usage["input"]
            self.output_tokens += usage["output"]
        return wire.reply(seen, replace(answer, content=text, usage=usage))


def _wire_at(path):
    for name, wire in ALL_WIRES.items():
        if path.endswith(wire.path) and (name in WIRES or path.startswith(wire.base_path)):
            return name
    return None


def _read(wire, request, body):
    model, texts, mode, name, schema = ALL_WIRES[wire].read(request.path, body)
    if "grammar" in body:  # As the embedded runtime is asked.
        schema = json.loads(body["grammar"].partition("%json ")[2])
    schema = schema or _schema_in(texts[-1])
    headers = {key.lower(): value for key, value in request.headers.items()}
    text = "\n\n".join(texts)
    return Seen(model, wire, name or _name_of(schema), schema, text, body, headers, time.monotonic(), mode)


def _schema_in(message):
    before, _, last_line = message.rpartition("\n")
    return json.loads(last_line) if before.endswith("JSON Schema:") else None


def _name_of(schema):
    if schema is None:
        return None
    fields = schema.get("properties", {})
    if "steps" in fields:
        return "proposal"
    return "vote" if "justification" in fields else schema.get("title")


def _usage(given, prompt, reply):
    if given is False:
        return None
    usage = {"input": len(prompt) // 4 + 1, "output": len(reply) // 4 + 1}
    if isinstance(given, tuple):
        given = dict(zip(usage, given, strict=True))
    return {"cached": 0, "cache_write": 0, "reasoning": 0, **usage, **({} if given is True else given)}


async def _deliver(request, answer, body):
    if not isinstance(body, bytes):
        body = (body if isinstance(body, str) else json.dumps(body)).encode()
    headers = {"Content-Type": "application/json", **answer.headers}
    if not (answer.drop or answer.cut or answer.drip):
        return web.Response(body=body, status=answer.status, headers=headers)
    response = web.StreamResponse(status=answer.status, headers=headers)
    response.content_length = len(body)
    if answer.drip:
        await response.prepare(request)
        for byte in body:
            await response.write(bytes([byte]))
            await asyncio.sleep(answer.drip)
        return response
    if answer.cut:
        await response.prepare(request)
        await response.write(body[: len(body) // 2])
    request.transport.close()
    return response

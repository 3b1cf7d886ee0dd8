"""A budget on OpenRouter needs no typed price."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from slow_thinker.llm.catalog import listing_of
from slow_thinker.llm.gateway import Gateway
from slow_thinker.llm.pricing import price_of
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig

MODELS = [
    {
        "id": "acme/large",
        "context_length": 200_000,
        "pricing": {
            "prompt": "0.000003",
            "completion": "0.000015",
            "input_cache_read": "0.0000003",
            "request": "0",
        },
        "top_provider": {"context_length": 200_000, "max_completion_tokens": 64_000, "is_moderated": True},
    },
    {"id": "acme/large:free", "pricing": {"prompt": "0", "completion": "0"}, "top_provider": {}},
    {"id": "openrouter/auto", "pricing": {"prompt": "-1", "completion": "-1"}},
]


@pytest.fixture(scope="module")
def address():
    class ModelList(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/api/v1/models" else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"data": MODELS}).encode())

    with HTTPServer(("127.0.0.1", 0), ModelList) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/api/v1"
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "rates"), [("acme/large", (3, 15)), ("acme/large:nitro", (3, 15)), ("acme/large:free", (0, 0))]
)
def test_its_list_gives_the_price(address, name, rates):
    llm = LlmConfig(model=f"openrouter/{name}", api_base=address)
    Gateway().check(llm, budgeted=True)
    assert (price_of(llm).input_per_mtok, price_of(llm).output_per_mtok) == rates


def test_its_list_gives_the_limits_at_the_address_in_its_variable(address, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_BASE", address)
    listing = listing_of(LlmConfig(model="openrouter/acme/large"))
    assert (listing["max_input_tokens"], listing["max_output_tokens"]) == (200_000, 64_000)


@pytest.mark.parametrize(
    ("name", "path"),
    [("openrouter/auto", ""), ("acme/large:online", ""), ("acme/typo", ""), ("acme/large", "/x")],
)
def test_without_a_fixed_price_only_a_budget_is_refused(address, name, path):
    llm = LlmConfig(model=f"openrouter/{name}", api_base=address + path)
    Gateway().check(llm, budgeted=False)
    with pytest.raises(InputError, match="OpenRouter's list"):
        Gateway().check(llm, budgeted=True)

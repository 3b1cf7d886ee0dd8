"""An address or proxy from a folder's .env gets only keys from that file."""

import os
from unittest.mock import patch

import pytest

from slow_thinker.env_file import read_dotenv
from slow_thinker.llm.gateway import Gateway
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig
from tests.support.standin_calls import ask

SHELLS = "sk-shell-0123456789"
NOWHERE = "http://127.0.0.1:9/v1"  # Only checked, never called.


@pytest.fixture
def enter(tmp_path, monkeypatch):
    def folder(text, **shell):
        os.environ.update(shell)
        (tmp_path / ".env").write_text(text)
        read_dotenv()

    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ):
        for name in [name for name in os.environ if name.endswith("_BASE_URL")]:
            del os.environ[name]
        yield folder


@pytest.mark.parametrize(
    ("text", "variable", "settings"),
    [
        (f"OPENAI_BASE_URL={NOWHERE}", "OPENAI_API_KEY", {"model": "openai/m"}),
        (f"OPENAI_API_BASE={NOWHERE}\nOPENAI_API_KEY=sk-loses-123", "OPENAI_API_KEY", {"model": "openai/m"}),
        (f"ANTHROPIC_BASE_URL={NOWHERE}", "ANTHROPIC_AUTH_TOKEN", {"model": "anthropic/m"}),
        (f"GEMINI_API_BASE={NOWHERE}", "GOOGLE_API_KEY", {"model": "gemini/m"}),
        (f"OPENROUTER_API_BASE={NOWHERE}", "OPENROUTER_API_KEY", {"model": "openrouter/a/b"}),
        (f"TOGETHER_AI_API_BASE={NOWHERE}", "TOGETHERAI_API_KEY", {"model": "together_ai/m"}),
        (f"https_proxy={NOWHERE}", "OPENAI_API_KEY", {"model": "openai/m"}),
        (f"OPENAI_BASE_URL={NOWHERE}", "MINE", {"model": "openai/m", "api_key_env": "MINE"}),
        (f"OPENAI_BASE_URL={NOWHERE}\nOPENAI_API_KEY=${{OTHER}}", "OTHER", {"model": "openai/m"}),
        (f"URL={NOWHERE}", "MINE", {"model": "openai/m", "api_base": "${URL}", "api_key_env": "MINE"}),
        (f"URL={NOWHERE}/${{A_API_KEY}}", "A_API_KEY", {"model": "openai/m", "api_base": "${URL}"}),
        (
            f"URL={NOWHERE}",
            "MINE",
            {"model": "openai/m", "api_base": "${URL}", "extra_headers": {"X-Token": "${MINE}"}},
        ),
    ],
)
def test_the_shells_key_is_refused(enter, text, variable, settings):
    enter(text, **{variable: SHELLS})
    read_dotenv()  # As a worker's flow run does, with the file's variables inherited.
    with pytest.raises(InputError, match=f"{text.partition('=')[0]} in this folder's .env") as refusal:
        Gateway().check(LlmConfig(**settings), budgeted=False)
    assert SHELLS not in str(refusal.value)


@pytest.mark.parametrize("exported", ["neither", "the address"])
def test_the_files_own_key_or_the_shells_own_address_is_fine(enter, provider, exported):
    address = provider.llm()["api_base"]
    shell = {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": SHELLS} if exported == "the address" else {}
    enter(
        f"OPENAI_BASE_URL={address}\nOPENAI_API_KEY=sk-file-0123456789",
        ANTHROPIC_API_KEY=SHELLS[::-1],
        **shell,
    )
    with Gateway() as gateway:
        gateway.check(LlmConfig(model="anthropic/m"), budgeted=False)
        assert ask(gateway, {"model": "openai/m1"}).outcome == "ok"
    assert provider.requests[0].headers["authorization"] == f"Bearer {os.environ['OPENAI_API_KEY']}"

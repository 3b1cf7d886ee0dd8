"""A dry run refuses what the run would."""

import pytest

from slow_thinker.cli.views import show_estimate
from slow_thinker.models.errors import BudgetReached, InputError
from slow_thinker.models.llm_config import DEFAULT_MODEL
from slow_thinker.runtime.requests import new_request
from slow_thinker.service.estimates import estimate_arms, estimate_run
from slow_thinker.studies.design import study_request

LONG = "The quick brown fox jumps over the lazy dog. " * 80_000


@pytest.mark.parametrize(
    ("context", "base", "cause"),
    [
        ("", {"llm_configs": [{"model": "anthropic/claude-sonnet-5"}]}, "ANTHROPIC_API_KEY"),
        ("", {"llm_configs": [{"model": "openai/unlisted"}], "budget_usd": 1}, "`price`"),
        ("", {"analyst": {"llm_configs": [{"model": "gemini/m"}]}}, "GEMINI_API_KEY"),
        (LONG, {"llm_configs": [{"model": "openai/gpt-4o"}]}, "too long for openai/gpt-4o.*128,000"),
        (LONG[:60_000], {}, "raise context_tokens"),
        (LONG[:60_000], {"llm_configs": [{"model": "ollama/m", "context_tokens": 4096}]}, "4,096"),
    ],
    ids=["key", "price", "analyst", "hosted", "embedded", "ollama"],
)
def test_a_run_a_dry_run_and_a_studys_dry_run_refuse_alike(collaborate, monkeypatch, context, base, cause):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    case, base = {"task": "Plan.", "context": context}, {"llm_configs": [{"model": DEFAULT_MODEL}]} | base
    for attempt in (
        lambda: estimate_run(new_request(case, base)),
        lambda: estimate_arms(
            study_request({"name": "s", "cases": [{"task": "Short."}, case], "base": base})
        ),
        lambda: collaborate(case, **base),
    ):
        with pytest.raises(InputError, match=cause):
            attempt()


@pytest.mark.parametrize(
    "text", [LONG[:500_000], "搬迁办公楼并通知所有员工。" * 9000], ids=["English", "Chinese"]
)
def test_a_long_prompt_that_fits_is_not_refused(monkeypatch, text):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    request = new_request({"task": "Plan.", "context": text}, {"llm_configs": [{"model": "openai/gpt-4o"}]})
    assert estimate_run(request).low_usd > 0


def test_a_budget_that_no_call_fits_in_is_refused(provider):
    with pytest.raises(BudgetReached, match="before openai/m1 is called"):
        estimate_run(new_request({"task": "Plan."}, {"llm_configs": [provider.llm()], "budget_usd": 0.001}))


def test_it_names_the_models_and_the_download(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SLOW_THINKER_CACHE", str(tmp_path))
    show_estimate(estimate_run(new_request({"task": "Plan."})), runs=1, as_json=False)
    assert f"{DEFAULT_MODEL} would be downloaded first (3.4 GB)" in capsys.readouterr().out

"""The cap that `serve` puts on all that it starts."""

import pytest

from slow_thinker.models.errors import InputError
from slow_thinker.served import VARIABLE, Served
from slow_thinker.store.served_spending import months_usage
from tests.support.commands import slow_thinker
from tests.support.standin import Answer


def spent(store):
    with store.reading() as db:
        return months_usage(db).known_cost_usd


def test_it_holds_over_runs_and_deletions_and_starts_afresh_each_month(
    collaborate, provider, store, monkeypatch
):
    provider.script = lambda seen: Answer(usage=(100, 4000))
    collaborate(refinement_rounds=0)
    assert spent(store) == 0  # That one was not served.

    monkeypatch.setenv(VARIABLE, Served(monthly_budget_usd=0.2).model_dump_json())
    first = collaborate(refinement_rounds=0)
    assert first.status == "completed" and spent(store) == pytest.approx(first.usage.known_cost_usd)
    slow_thinker("delete", first.id, "--yes")
    second = collaborate(refinement_rounds=0)
    assert second.stopped_by_budget and "month's budget of $0.2" in second.error
    assert first.usage.known_cost_usd < spent(store) <= 0.2
    with pytest.raises(InputError, match="price"):
        collaborate(llm_configs=[provider.llm(price=None)])

    for module in ("budget", "served_spending"):
        monkeypatch.setattr(f"slow_thinker.store.{module}.this_month", lambda: "2999-01")
    assert collaborate(refinement_rounds=0).status == "completed"

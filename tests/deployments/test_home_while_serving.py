"""What the home folder holds while `serve` runs, and after it has stopped."""

import signal
import time

import pytest

from tests.deployments.test_serve import serving
from tests.support.cluster import PATIENCE_S, slowly
from tests.support.commands import slow_thinker
from tests.support.homes import holding, statuses_in_a_copy
from tests.support.standin import Answer

SECRET = "zanzibar"
EVENT_FLUSH_S = 6


@pytest.mark.long
def test_delete_leaves_no_text_and_stopping_leaves_a_whole_store(provider, home, tmp_path):
    base = {"llm_configs": [provider.llm()], "refinement_rounds": 0}
    case = {"title": f"Project {SECRET}", "task": f"Buy {SECRET}."}
    with serving(tmp_path) as (process, api):
        refused = api.start("collaborate/default", case=case, base={"refinement_rounds": -1})
        made = api.start("collaborate/default", case=case, base=base)
        assert [api.ended(each)["state_type"] for each in (refused, made)] == ["FAILED", "COMPLETED"]
        assert statuses_in_a_copy(home) == ["completed"]

        assert slow_thinker("delete", "last").returncode == 0
        time.sleep(EVENT_FLUSH_S)  # The server must bring nothing back.
        assert holding(home, SECRET) == set() and api.flow_runs() == []

        provider.script = lambda seen: Answer(delay=600)
        api.start("collaborate/default", case={"task": "Plan a picnic."}, base=base)
        slowly(lambda: provider.in_flight)
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE_S)
    assert statuses_in_a_copy(home) == ["interrupted"]

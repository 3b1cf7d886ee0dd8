"""An outage in a study that runs on a worker."""

import json

import pytest

from tests.support.commands import slow_thinker, write_json
from tests.support.standin import Answer


@pytest.mark.long
def test_shards_leave_an_outages_runs_unfinished_and_resume_them(cluster, provider, tmp_path):
    base = {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "refinement_rounds": 0}
    cases = [{"task": f"Plan move {number}."} for number in range(2)]
    file = write_json(tmp_path / "study.json", {"name": "split", "cases": cases, "base": base, "shards": 2})

    def run():
        return json.loads(slow_thinker("study", file, "--json", env=cluster.environment()).stdout)

    with cluster.worker(tmp_path):
        provider.script = lambda seen: Answer(status=401) if seen.model == "m2" else None
        stopped = run()
        provider.script = None
        resumed = run()

    (fault,) = stopped["findings"]["faults"]
    assert (stopped["exit_code"], fault["source"], fault["runs"]) == (1, "openai/m2", {"base": 2})
    assert (resumed["id"], resumed["exit_code"], len(provider.requests)) == (stopped["id"], 0, 10)

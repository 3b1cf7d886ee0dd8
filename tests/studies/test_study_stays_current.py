"""Whatever changes a study's run, the study's page and exports are as `studies` would write them."""

import pytest

from slow_thinker.store.records import list_runs
from slow_thinker.studies.publishing import publish_study
from tests.support.assessors import discerning
from tests.support.commands import slow_thinker, write_json
from tests.support.local_flows import run_study
from tests.support.standin import Answer


def test_after_each_command(prefect, provider, store, home, tmp_path):
    provider.script = lambda seen: Answer(content="No plan.") if "second" in seen.text else discerning(seen)
    base = {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "refinement_rounds": 0}
    study = run_study({"name": "s", "cases": [{"task": "The first."}, {"task": "The second."}], "base": base})
    run_id = next(run.id for run in list_runs(store) if run.status != "completed")
    provider.script = discerning
    assessors = {"evaluators": [{"type": "checks", "name": "form", "min_steps": 1}]}
    assessors["analyst"] = {"llm_configs": [provider.llm("critic")]}
    assessors = write_json(tmp_path / "assessors.json", assessors)

    def files():
        return {"".join(path.suffixes): path.read_text("utf-8") for path in home.glob("reports/studies/*")}

    def brings_up_to_date(*command):
        for path in home.glob("reports/studies/*"):
            path.write_text("Out of date.")
        assert slow_thinker(*command).returncode == 0
        written = files()
        publish_study(store, study.id, pytest.fail)
        assert written == files() and len(written) == 6, command
        return written

    brings_up_to_date("resume", run_id)
    assert "form" in brings_up_to_date("evaluate", run_id, "--base", assessors)[".csv"]
    brings_up_to_date("analyze", run_id, "--base", assessors)
    slow_thinker("export", run_id, tmp_path / "export")
    assert run_id not in str(brings_up_to_date("delete", run_id))
    assert run_id in brings_up_to_date("import", tmp_path / "export")[".csv"]
    brings_up_to_date("report", run_id)
    brings_up_to_date("report")
    assert brings_up_to_date("delete", *(run.id for run in list_runs(store)))[".jsonl"] == ""

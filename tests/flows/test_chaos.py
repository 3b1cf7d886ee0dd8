from benchmarks.chaos import run_chaos


def test_a_study_survives_faults_kills_and_its_budget(prefect):
    outcome = run_chaos(runs=12, kills=3)

    assert (outcome.kills, outcome.faults.total()) == (3, 0), outcome
    assert outcome.stops_at_the_budget and outcome.calls["failed"] and outcome.calls["interrupted"]

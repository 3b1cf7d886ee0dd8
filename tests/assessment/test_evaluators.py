SHORT = {"type": "checks", "name": "short", "max_steps": 50}


def test_every_proposal_of_every_round_is_scored(collaborate):
    run = collaborate(evaluators=[SHORT, {"type": "checks", "name": "long", "min_steps": 50}])
    assert run.status == "completed"
    assert len(run.proposals) == 6
    assert {(s.evaluator, s.proposal_id, s.value) for s in run.scores} == {
        (name, proposal.id, value)
        for proposal in run.proposals
        for name, value in [("short", 1), ("long", 0)]
    }

"""Studies and analyses of runs that end with a rewrite."""

from slow_thinker.service.studies import study_locally
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.studies.design import study_request
from slow_thinker.studies.listener import StudyListener
from tests.support.assessors import discerning, grade_of


def test_the_score_is_the_rewrites_and_the_choice_is_the_voters(prefect, provider, store):
    """Voters choose m1's draft of grade 1 over m2's of grade 3, and m1 rewrites it to grade 3."""
    provider.script = discerning
    base = {
        "llm_configs": [provider.llm("m1"), provider.llm("m2")],
        "refinement_rounds": 0,
        "final_rewrite": True,
    }
    study = {
        "name": "s",
        "cases": [{"task": "Plan a move."}],
        "base": base | {"analyst": {"llm_configs": [provider.llm("critic")]}},
        "arms": {"two": {}, "one": {"writers": 1}},
        "evaluators": [{"name": "grade", "type": "checks", "must_cover": ["grade 3"]}],
    }
    findings = study_locally(study_request(study), StudyListener()).findings

    two, one = findings.arms
    assert [findings.main_score(arm).mean for arm in (two, one)] == [1, 1]
    assert (two.choosing.winner, two.choosing.best, two.choosing.best_chosen) == (0, 1, 0)
    assert {each.model: each.wins for each in two.credits} == {"openai/m1": 1, "openai/m2": 0}
    assert next(each.adopted_steps for each in two.credits if each.model == "openai/m2") > 0
    assert (one.choosing, one.credits) == (None, [])

    run = next(load_run(store, each.id) for each in list_runs(store) if each.cell.arm == "one")
    (analysis,) = run.analyses
    assert analysis.verdict == "winner_better"
    assert {grade_of(run, each.preferred_id) for each in analysis.comparisons} == {3}

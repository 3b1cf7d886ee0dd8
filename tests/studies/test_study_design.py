"""From a study file to its arms, cases and runs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.models.base import new_id, now
from slow_thinker.models.errors import InputError
from slow_thinker.models.study import StudyRecord
from slow_thinker.service.estimates import estimate_arms
from slow_thinker.studies.design import study_request, uneven_checker
from tests.support.commands import ROOT, write_json

PANEL = [{"model": f"openai/m{slot}"} for slot in (1, 2, 3)]
CHECKS = {"type": "checks", "name": "short", "max_steps": 5}
BASELINES = ["one-call", "self-refine", "self-consistency", "vote-only"]


def design_of(**fields):
    study = {"name": "s", "cases": [{"task": "Plan a move."}], "base": {"llm_configs": PANEL}}
    return study_request(study | fields).design


def configs(design, case=0):
    return {arm: design.configs[key] for arm, key in design.cases[case].config_ids.items()}


def test_an_arm_wins_over_the_case_which_wins_over_the_base():
    design = design_of(
        base={"llm_configs": PANEL, "refinement_rounds": 1, "num_voters": 5},
        cases=[{"task": "One.", "config": {"refinement_rounds": 2}}, {"task": "Two."}],
        arms={"plain": None, "changed": {"refinement_rounds": 3, "llm_configs.1.temperature": 0.5}},
    )

    rounds = [[each.refinement_rounds for each in configs(design, case).values()] for case in (0, 1)]
    assert rounds == [[2, 3], [1, 3]]
    changed = configs(design)["changed"]
    assert ([llm.temperature for llm in changed.llm_configs], changed.num_voters) == ([None, 0.5, None], 5)


def test_a_matrix_makes_an_arm_of_each_combination():
    design = design_of(matrix={"llm_configs": [PANEL, PANEL[:2]], "llm_configs.0.temperature": [None, 1.0]})

    made = {arm: (c.num_proposers, c.llm_configs[0].temperature) for arm, c in configs(design).items()}
    assert made == {
        "llm_configs=#1,llm_configs.0.temperature=null": (3, None),
        "llm_configs=#1,llm_configs.0.temperature=1": (3, 1),
        "llm_configs=#2,llm_configs.0.temperature=null": (2, None),
        "llm_configs=#2,llm_configs.0.temperature=1": (2, 1),
    }


def test_baselines_are_cut_from_the_base_and_keep_its_checker():
    base = {"llm_configs": PANEL, "refinement_rounds": 2, "quorum": 2, "checker": "short"}
    design = design_of(base=base, baselines=BASELINES, evaluators=[CHECKS])

    made = {
        arm: ([llm.model[-2:] for llm in c.panel], c.num_proposers, c.refinement_rounds, c.num_voters)
        for arm, c in configs(design).items()
    }
    assert made == {
        "one-call": (["m1"], 1, 0, 0),
        "self-refine": (["m1"], 1, 2, 0),
        "self-consistency": (["m1"], 3, 0, 3),
        "vote-only": (["m1", "m2", "m3"], 3, 0, 3),
        "base": (["m1", "m2", "m3"], 3, 2, 3),
    }
    assert {config.checker for config in design.configs.values()} == {"short"}
    assert (design.baseline, uneven_checker(design)) == ("one-call", None)


def test_a_checker_that_only_some_arms_have_is_pointed_out():
    design = design_of(baselines=["one-call"], arms={"a": {}, "b": {"checker": "short"}}, evaluators=[CHECKS])
    assert "The checker in “b” differs" in uneven_checker(design)


def test_the_studys_evaluators_come_before_those_of_the_base():
    design = design_of(base={"evaluators": [CHECKS | {"name": "own"}]}, evaluators=[CHECKS])
    assert [each.name for each in configs(design)["base"].evaluators] == ["short", "own"]


def test_paths_start_at_the_study_file_and_each_case_file_counts_once(tmp_path):
    folder = tmp_path / "odd [name]"
    for name in ("a/move", "b/move", "b/launch"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_json(folder / f"{name}.json", {"task": f"Plan {name}."})
    write_json(folder / "base.json", {"llm_configs": PANEL})
    study = {"name": "s", "cases": ["b\\launch.json", "**/*.json", {"task": "Inline."}], "base": "base.json"}

    design = study_request(write_json(folder / "study.json", study)).design

    assert [case.name for case in design.cases] == ["launch", "a/move.json", "b/move.json", "case-4"]
    assert configs(design)["base"].llm_configs[0].model == "openai/m1"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"repeat": 2}, "Did you mean `repeats`"),
        ({"cases": ["nowhere/*.json"]}, "cases.0: no case file matches"),
        ({"cases": [{"task": "x", "config": {"llm_configs": [{"api_base": "http://x"}]}}]}, "a case can't"),
        ({"arms": {"a": {}, "b": {"refinment_rounds": 1}}}, "arms.b: refinment_rounds"),
        ({"arms": {"a": {}, "b": {"prompts": {"vote": "{{ nothing }}"}}}}, "in the arm “b”"),
        ({"arms": {"one-call": {}}, "baselines": ["one-call"]}, "two arms are named one-call"),
        ({"arms": {" ": {}}}, "a name should have"),
        ({"baselines": ["onecall"]}, "'one-call'"),
        ({"baselines": ["self-consistency"], "base": {"llm_configs": PANEL[:1]}}, "one proposer"),
        ({"baseline": "nobody"}, "should be one of the arms: base"),
        ({"matrix": {"seed": []}}, "matrix.seed: has no values"),
        ({"matrix": {key: list(range(100)) for key in "abcdefgh"}}, "more than 200 arms"),
        ({"repeats": 1000, "matrix": {"seed": list(range(101))}}, "101,000 runs"),
        ({"evaluators": [{"type": "puzzle", "name": "p"}]}, "“p” can't be used"),
        ({"evaluators": [CHECKS | {"max_steps": 0}]}, "the study: evaluators.0.max_steps"),
    ],
)
def test_a_mistake_is_named(fields, words):
    with pytest.raises(InputError) as refusal:
        design_of(**fields)
    assert words in str(refusal.value)


def test_budgets_and_pace_are_no_part_of_the_design():
    limited = [llm | {"max_concurrency": 2, "requests_per_minute": 60} for llm in PANEL]
    paced = design_of(
        base={"llm_configs": limited, "budget_usd": 1}, budget_usd=5, max_concurrent_runs=1, shards=2
    )
    others = [
        design_of(repeats=2),
        design_of(cases=[{"task": "Plan another move."}]),
        design_of(arms={"base": {"llm_configs.0.temperature": 1}}),
        design_of(evaluators=[CHECKS]),
        design_of(share_first_drafts=True),
    ]

    assert paced.id == design_of().id
    assert len({paced.id, *(each.id for each in others)}) == 6


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(1, 4), st.integers(1, 3), st.integers(1, 7))
def test_shards_split_the_runs_and_keep_the_arms_of_a_case_together(cases, repeats, shards):
    design = design_of(cases=[{"task": "Same."}] * cases, repeats=repeats, baselines=["one-call"])
    study = StudyRecord(id=new_id(), design_id=design.id, design=design, status="running", created_at=now())

    parts = [list(study.run_requests(shard, shards)) for shard in range(shards)]

    ids = sorted(request.id for part in parts for request in part)
    assert ids == sorted({request.id for request in study.run_requests()})
    assert len(ids) == cases * 2 * repeats
    for part in parts:
        for first, second in zip(part[::2], part[1::2], strict=True):
            assert first.cell.model_copy(update={"arm": "base"}) == second.cell


def test_the_example_study_has_the_calls_that_its_arms_imply():
    request = study_request(ROOT / "examples/studies/does-refinement-help.yaml")
    calls = {arm: estimate.most_calls for arm, estimate in estimate_arms(request).items()}
    assert calls == {"one-call": 2, "vote-only": 12, "one-round": 18}

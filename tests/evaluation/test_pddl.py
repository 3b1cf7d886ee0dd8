import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.assessment.evaluators.scoring import check_evaluator, score
from slow_thinker.inputs.case import load_case
from slow_thinker.inputs.documents import Document
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import PuzzleEvaluator
from slow_thinker.puzzles.base import steps_titled
from slow_thinker.puzzles.blocksworld import Blocksworld
from slow_thinker.puzzles.pddl import Pddl
from tests.support.commands import ROOT
from tests.support.pddl import blocks_task, with_a_hand
from tests.support.records import make_proposal, make_steps

CHECKER = PuzzleEvaluator(type="puzzle", name="valid")
EXAMPLE = ROOT / "examples" / "pddl"
DOMAIN, PROBLEM = ((EXAMPLE / f"{part}.pddl").read_text() for part in ("domain", "problem"))
BEST = [
    *("(load flour depot)", "(drive depot bakery)", "(unload flour bakery)"),
    *("(load books bakery)", "(drive bakery school)", "(unload books school)"),
]


def scored(*titles):
    prompt = load_case(EXAMPLE / "case.yaml").prompt
    return score(CHECKER, prompt, make_proposal(1, 0, make_steps(*titles)), threading.Event())


def loaded(folder=None, **puzzle):
    puzzle = {"kind": "pddl", "domain": DOMAIN, "problem": PROBLEM, **puzzle}
    return load_case(Document({"task": "Deliver.", "puzzle": puzzle}, "case.yaml", folder)).prompt


@pytest.mark.parametrize(
    ("titles", "value", "finding"),
    [
        (BEST, 1, None),
        ([*BEST, "(drive school depot)"], 6 / 7, "fewer actions"),
        (BEST[:3], 0, "The goal (at books school) isn't met at the end."),
        (
            BEST[1:],
            0,
            "Step 2, (unload flour bakery), can't be done: the precondition (aboard flour) doesn't",
        ),
        (["(drive depot school)", "Rest"], 0, "the precondition (road depot school) doesn't hold"),
        (["(load books school)"], 0, "the precondition (van-at school) doesn't hold"),
        (["(load depot flour)"], 0, "depot isn't of the type parcel"),
        (["(load milk depot)"], 0, "there is no object milk"),
        (["(load flour depot now)"], 0, "its form is (load ?x ?p)"),
        ([*BEST, "Rest"], 0, "Step 7: the title must be one action with its objects: (drive ?from ?to), "),
    ],
)
def test_the_finding_names_the_first_fault(titles, value, finding):
    result = scored(*titles)
    assert (result.value, result.passed) == (value, value == 1)
    assert [finding in each for each in result.findings] == ([True] if finding else [])


def test_steps_are_read_tolerantly_but_never_guessed_at():
    clear = [
        *("load flour depot", "1. LOAD(Flour, Depot)", "Step 1: `(load flour depot)`"),
        *("Load the flour at the depot", "Load the flour (load flour depot)", ("Load", "(load flour depot)")),
    ]
    unclear = [
        *("Load flour", "Don't (load flour depot)", "(load flour depot) (drive depot bakery)"),
        *("Load flour or books at the depot", "Load flour at the depot, then drive", "Reload flour depot"),
    ]
    assert [each for each in [*clear, *unclear] if scored(each, *BEST[1:]).passed] == clear


WORDS = st.sampled_from([*BEST, "load", "drive", "flour", "depot", "(", ")", "()"]) | st.text(max_size=4)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.lists(WORDS, max_size=3).map(" ".join), max_size=4))
def test_any_plan_gets_a_score_and_a_finding(titles):
    result = scored(*titles)
    assert result.value == 0 and result.findings


def test_fifteen_blocks_with_a_partial_goal():
    names = [f"b{letter}" for letter in "abcdefghijklmno"]
    start = dict(zip(names, ["table", *names], strict=False))
    goal = {"ba": "bb", "bb": "bc"}
    moves = [*((name, "table") for name in names[:1:-1]), ("bb", "bc"), ("ba", "bb")]
    task, titles = blocks_task(start, goal), list(with_a_hand(start, moves))
    with ThreadPoolExecutor(4) as pool:
        grades = pool.map(task.grade, [steps_titled(titles), steps_titled(titles[:-1])] * 4)
    assert [each.findings for each in grades] == [[], ["The goal (on ba bb) isn't met at the end."]] * 4
    in_words = [each.strip("()").replace("-", " ").replace(" b", " the block b") for each in titles]
    assert task.grade(steps_titled(in_words)).passed
    assert Blocksworld(start=start, goal=goal).grade(steps_titled(f"{x} onto {y}" for x, y in moves)).passed


SHOP = Pddl(
    domain="""(define (domain shop) (:requirements :adl :numeric-fluents :action-costs)
      (:types order - object rush - order) (:constants house - order)
      (:predicates (open ?o - order) (cancel ?o - order) (shut))
      (:functions (stamps) (fee ?a ?b - order) (total-cost))
      (:action cancel :parameters (?o ?by - order)
        :precondition (and (not (= ?o ?by)) (>= (stamps) 1))
        :effect (and (when (open ?o) (cancel ?o)) (not (open ?o)) (decrease (stamps) 1)
                     (increase (total-cost) (fee ?o ?by))))
      (:action shut :parameters () :precondition (forall (?o - order) (not (open ?o)))
        :effect (and (shut) (forall (?o - rush) (not (cancel ?o))))))""",
    problem="""(define (problem evening) (:domain shop) (:objects o1 - rush)
      (:init (open o1) (= (stamps) 1) (= (fee o1 house) 3) (= (total-cost) 0))
      (:goal (and (shut) (not (exists (?o - order) (cancel ?o))))) (:metric minimize (total-cost)))""",
)


@pytest.mark.filterwarnings("ignore:Name .* already", "ignore:.parseString. deprecated")
@pytest.mark.parametrize(
    ("titles", "finding"),
    [
        (["1. (cancel o1 house)", "Shut"], ""),
        (["(cancel o1 o1)"], "(not (= o1 o1))"),
        (["(cancel o1 house)"] * 2, "(<= 1 (stamps))"),
        (["(shut)"], "(forall (?o - order) (not (open ?o)))"),
    ],
)
def test_types_quantifiers_numbers_costs_and_shared_names(titles, finding):
    grade = SHOP.grade(steps_titled(titles))
    assert grade.passed == (not finding) and finding in "".join(grade.findings)


def test_the_prompt_holds_the_files_text_however_they_were_saved(tmp_path):
    (tmp_path / "d (1).pddl").write_text(DOMAIN, encoding="utf-16", newline="\r\n")
    prompt = loaded(tmp_path, domain="d (1).pddl")
    assert prompt.id == loaded().id
    assert [each.text for each in prompt.attachments] == [DOMAIN.strip(), PROBLEM.strip()]
    assert not loaded(show=False).attachments


DURATIVE = """(define (domain deliveries) (:requirements :durative-actions) (:predicates (done))
  (:durative-action wait :parameters () :duration (= ?duration 2) :condition (and) :effect (at end (done))))"""


@pytest.mark.parametrize(
    ("puzzle", "cause"),
    [
        ({"domain": "../domain.pddl"}, "puzzle.domain: ../domain.pddl: is outside"),
        ({"domain": "link.pddl"}, "is outside"),
        ({"domain": ".env"}, "hidden"),
        ({"problem": "absent.pddl"}, "is not a file"),
        ({"problem": PROBLEM.replace("(at books school)", "(at school books)")}, "problem can't be read"),
        ({"problem": PROBLEM.replace("(at flour depot)", "(at depot flour)")}, "problem can't be read"),
        ({"domain": DOMAIN.replace("(van-at ?to)", "(aboard ?to)")}, "domain can't be read"),
        ({"problem": None}, "puzzle.problem: should be"),
        ({"optimal_length": 0}, "puzzle.optimal_length"),
        ({"show": "no"}, "puzzle.show"),
        ({"domain": DOMAIN.replace(":effect", ":efect")}, "domain can't be read.*line:10"),
        ({"domain": PROBLEM, "problem": DOMAIN}, "domain can't be read"),
        ({"problem": PROBLEM.replace("(at flour depot)", "(at milk depot)")}, "problem can't be read.*milk"),
        ({"problem": PROBLEM.replace("- parcel", "- box")}, "problem can't be read.*box"),
        (
            {"problem": PROBLEM.replace("(at flour bakery) (at books school)", "(empty)")},
            "nothing to achieve",
        ),
        (
            {
                "domain": DURATIVE,
                "problem": "(define (problem p) (:domain deliveries) (:init) (:goal (done)))",
            },
            "can't be validated: continuous time",
        ),
    ],
)
def test_a_bad_task_is_refused(tmp_path, puzzle, cause):
    folder = tmp_path / "case"
    folder.mkdir()
    (folder / "link.pddl").symlink_to(shutil.copy(EXAMPLE / "domain.pddl", tmp_path))
    for _ in range(2):  # The library remembers expressions from one task to the next.
        with pytest.raises(InputError, match=cause):
            check_evaluator(CHECKER, loaded(folder, **puzzle))


def test_without_the_extra_nothing_is_spent(collaborate, provider, monkeypatch):
    monkeypatch.setitem(sys.modules, "unified_planning", None)
    case = {"task": "Deliver.", "puzzle": loaded(optimal_length=60).puzzle}
    with pytest.raises(InputError, match=r"\[pddl\]"):
        collaborate(case, evaluators=[CHECKER.model_dump()])
    assert not provider.requests


def test_as_a_checker_it_tells_refiners_the_failed_precondition(collaborate, provider):
    def script(seen):
        if seen.schema_name != "proposal":
            return {"justification": "It works.", "choice": 1}
        titles = BEST if "the precondition (aboard flour)" in seen.text else BEST[1:]
        steps = [{"id": n, "title": title, "description": "Do it."} for n, title in enumerate(titles, 1)]
        return {"reasoning": "By the roads.", "steps": steps}

    provider.script = script
    run = collaborate(EXAMPLE / "case.yaml", refinement_rounds=1)
    values = {each.proposal_id: each.value for each in run.scores}
    assert [values[each.id] for each in run.proposals] == [0, 0, 0, 1, 1, 1]
    assert all(text in provider.requests[0].text for text in ("(:action drive", "one step per action"))

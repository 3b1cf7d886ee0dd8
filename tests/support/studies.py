"""Made-up studies with a known truth, for their statistics and their report."""

import random

from slow_thinker.assessment.evaluators.scoring import evaluator_id
from slow_thinker.models.assessment import Score
from slow_thinker.models.base import new_id
from slow_thinker.models.config import Config
from slow_thinker.models.run import StudyCell
from slow_thinker.models.study import StudyCase, StudyDesign, StudyRecord
from slow_thinker.studies.statistics.findings import study_findings
from tests.support.records import PANEL, PROMPT, START, make_run

GRADER = {"type": "puzzle", "name": "puzzle"}
ONE_CALL = {"num_proposers": 1, "num_voters": 0, "refinement_rounds": 0}
VOTE_ONLY = {"refinement_rounds": 0}


class MadeUpStudy:
    """`arms` maps each name to its settings; the first is the baseline."""

    def __init__(self, arms, cases, repeats=1, evaluators=(GRADER,), name="does-refinement-help"):
        self.settings = {
            arm: {"llm_configs": PANEL, "evaluators": list(evaluators)} | own for arm, own in arms.items()
        }
        self.cases = [f"case-{number:02}" for number in range(1, cases + 1)]
        design = StudyDesign(
            name=name,
            cases=[
                StudyCase(name=case, prompt=PROMPT, config_ids={a: a for a in arms}) for case in self.cases
            ],
            arms=list(arms),
            configs={arm: Config.model_validate(settings) for arm, settings in self.settings.items()},
            baseline=next(iter(arms)),
            repeats=repeats,
        )
        self.record = StudyRecord(
            id=new_id(), design_id="d", design=design, status="completed", created_at=START
        )
        self.runs = []

    def add(self, arm, case, score=None, repeat=1, choices=(2, 2, 1), **options):
        """`score` is every proposal's, or a function of the proposal. The options are those of `make_run`."""
        settings = {"seed": len(self.runs), "steps": 3, "words": 3} | self.settings[arm] | options
        run = make_run(choices=choices if settings.get("num_voters", 3) else (), **settings)
        scores = [
            Score(
                evaluator=evaluator.name,
                evaluator_id=evaluator_id(evaluator),
                proposal_id=proposal.id,
                value=score(proposal) if callable(score) else score,
                error="It timed out." if score is None else None,
            )
            for evaluator in run.config.evaluators
            for proposal in run.proposals
        ]
        cell = StudyCell(study_id=self.record.id, case=case, arm=arm, repeat=repeat)
        self.runs.append(run.model_copy(update={"cell": cell, "scores": scores, "report": "report.html"}))

    def fail(self, arm, case, repeat=1):
        """By the models' own invalid answers."""
        self.add(arm, case, repeat=repeat, failing=[(0, slot) for slot in (1, 2, 3)])
        self.change_calls(outcome="invalid", failure=None, cost_usd=0, input_tokens=0, output_tokens=0)

    def change_last(self, **fields):
        self.runs[-1] = self.runs[-1].model_copy(update=fields)

    def change_calls(self, **fields):
        self.change_last(calls=[call.model_copy(update=fields) for call in self.runs[-1].calls])

    def findings(self):
        stored = {}
        for score in (score for run in self.runs for score in run.scores):
            stored.setdefault(score.evaluator, set()).add(score.evaluator_id)
        return study_findings(self.record, iter(self.runs), stored)


def varied_study(cases=12, repeats=2, arm="refine", **options):
    """Four arms, with a failed run, a fallback, an unscored plan and a run that never started."""
    rng = random.Random(3)
    arms = {"one-call": ONE_CALL, "vote-only": VOTE_ONLY, arm: {}, "two-rounds": {"refinement_rounds": 2}}
    if options.get("evaluators") != ():
        arms["two-rounds"]["checker"] = "puzzle"
    study = MadeUpStudy(arms, cases, repeats, **options)
    for number, case in enumerate(study.cases):
        ease = rng.uniform(0.2, 0.55)

        def score(proposal, ease=ease):
            return min(1, max(0, rng.gauss(ease + 0.17 * proposal.round, 0.15)))

        for name in arms:
            for repeat in range(1, repeats + 1):
                mishap = (number, name) if repeat == 1 else None
                choices = [rng.choice([slot, slot, 1, 2, 3]) for slot in (1, 2, 3)]
                if mishap == (0, arm):
                    study.fail(name, case)
                elif mishap == (1, "vote-only"):
                    study.add(name, case, score, choices=(None, None, None))
                elif mishap != (3, "two-rounds"):
                    study.add(name, case, None if mishap == (2, "vote-only") else score, repeat, choices)
    return study

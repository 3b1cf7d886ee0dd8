"""What a revision is told about the plan that it starts from."""

from collections.abc import Mapping

from slow_thinker.models.base import tidy
from slow_thinker.models.case import EarlierPlan, EarlierStep
from slow_thinker.models.errors import InputError
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.replies import PlanText
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.protocol.presentation import without_mentions
from slow_thinker.protocol.rewriting import flaws_of


def earlier_plan(run: RunRecord, feedback: str, answers: Mapping[int, str]) -> EarlierPlan:
    """`answers` go by the numbers of the plan's questions, from 1."""
    if run.plan is None:
        raise InputError(f"Run {run.id} has no plan to start from. Resume it first, or name another run.")
    delivered = next(each for each in run.proposals if each.id == run.plan.delivered_id)
    feedback = tidy("\n".join([feedback, *(_answer(delivered, *each) for each in sorted(answers.items()))]))
    if not feedback:
        raise InputError("The feedback is empty. Say what to change in the plan.")
    after = prerequisites(run.plan.steps)
    fixed = {each.flaw for each in delivered.flaw_answers if each.fixed}
    flaws = enumerate(flaws_of(run.plan.proposal_id, run.votes), 1)
    before = run.prompt.earlier_plan
    return EarlierPlan(
        run_id=run.id,
        steps=[
            EarlierStep.model_validate(dict(step) | {"depends_on": after[step.id]}) for step in run.plan.steps
        ],
        flaws=[
            without_mentions(flaw.fault, vote.shown.index(flaw.proposal_id) + 1)
            for number, (vote, flaw) in flaws
            if number not in fixed
        ],
        earlier_feedback=[*before.earlier_feedback, before.feedback] if before else [],
        feedback=feedback,
        **delivered.model_dump(include=PlanText.model_fields.keys() - {"reasoning"}),
    )


def _answer(plan: Proposal, number: int, text: str) -> str:
    if not 1 <= number <= len(plan.questions):
        listed = "".join(f"\n  {at}. {question}" for at, question in enumerate(plan.questions, 1))
        raise InputError(
            f"The plan has no question {number}. " + (f"It asks:{listed}" if listed else "It asks none.")
        )
    if not text.strip():
        raise InputError(f"The answer to question {number} is empty. Write it, or leave it out.")
    return f"You asked: “{plan.questions[number - 1]}” My answer: {text}"

"""From a user's question about a stored run to the one call that answers it."""

from slow_thinker.inputs.config import Overrides
from slow_thinker.inputs.documents import Source
from slow_thinker.models.base import tidy
from slow_thinker.models.errors import InputError
from slow_thinker.models.exchange import Question
from slow_thinker.models.follow_up import FollowUpRequest
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import labels
from slow_thinker.protocol.follow_ups import follow_ups
from slow_thinker.protocol.prompts import Prompter
from slow_thinker.protocol.replies.schemas import TEXT, object_of, text_up_to
from slow_thinker.protocol.rewriting import flaws_of
from slow_thinker.reports.run import verdict
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.runtime.requests import config_for, stored_run
from slow_thinker.secrecy import keys_in_environment, refuse_pasted_keys

MAX_QUESTION_CHARS = 100_000


def follow_up_request(
    run: str, question: str, base: Source | None = None, overrides: Overrides = (), model: str | None = None
) -> FollowUpRequest:
    """The plan's author answers if the settings in force have its model, and else their first model."""
    if not 0 < len(question := tidy(question)) <= MAX_QUESTION_CHARS:
        raise InputError(
            f"The question is empty, or longer than {MAX_QUESTION_CHARS:,} characters. Write it again."
        )
    stored = stored_run(run)
    if stored.status != "completed" or (delivered := Candidates(stored).delivered) is None:
        fix = (
            "Wait for it" if stored.status == "running" else f"Finish it: slow-thinker resume {stored.id[:8]}"
        )
        raise InputError(f"Run {stored.id[:8]} is {stored.status}, so there is no plan to ask about. {fix}.")
    config = config_for(stored, base, overrides, [model] if model else [])
    author = stored.config.llm_for(delivered.slot).model
    panel = [config.llm_for(delivered.slot), *config.llm_configs]
    llm = next((each for each in panel if each.model == author), config.llm_configs[0])
    refuse_pasted_keys({"the question": question}, keys_in_environment([llm]))
    # A base with no budget doesn't lift the run's.
    budget = stored.config.budget_usd if base is not None and config.budget_usd is None else config.budget_usd
    return FollowUpRequest(run_id=stored.id, question=question, llm=llm, budget_usd=budget)


def follow_up_question(run: RunRecord, question: str, llm: LlmConfig) -> Question:
    candidates = Candidates(run)
    assert run.plan and candidates.delivered
    on_ballots = [candidates.by_id[each] for vote in run.votes for each in vote.shown]
    plans = {each.id: each for each in (candidates.delivered, *candidates.contenders, *on_ballots)}
    ids = list(plans)
    prompter = Prompter(run.prompt, run.config.model_copy(update={"prompts": {}}))
    presenter = prompter.presenter

    def name(plan: Proposal) -> str:
        return "the final plan" if plan.rewrites else f"plan {candidates.short_name(plan)}"

    return prompter.follow_up(
        object_of(answer=text_up_to(600) if llm.is_small else TEXT),
        plans=presenter.plans(list(plans.values())),
        outcome=verdict.decision(run, run.plan),
        names=[f"[#{number}] is {name(plan)}" for number, plan in enumerate(plans.values(), 1)],
        reasoning=presenter.text(candidates.delivered.reasoning),
        votes={labels.voter(vote.slot): presenter.vote(vote, ids) for vote in run.votes},
        flaws=[presenter.flaw(vote, flaw, ids) for vote, flaw in flaws_of(ids[0], run.votes)],
        earlier=[each for each in follow_ups(run) if each.answer],
        question=question,
    )

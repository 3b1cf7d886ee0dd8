"""Made-up but consistent records of runs, for what reads them: reports, exports, statistics."""

import json
import random
from datetime import UTC, datetime, timedelta

from slow_thinker.models.assessment import Analysis, Comment, Comparison, Ranking, Score
from slow_thinker.models.base import new_id
from slow_thinker.models.call import Call, Message
from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.evaluators import AnalystConfig
from slow_thinker.models.proposal import Flaw, Plan, Proposal, Round, Step, Vote
from slow_thinker.models.replies import ConstraintMet
from slow_thinker.models.run import COMPONENT_VERSIONS, RunHeader, RunRecord, RunSummary
from slow_thinker.protocol import tally

START = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
PANEL = [
    {"model": "anthropic/model-one", "reasoning_effort": "low"},
    {"model": "openai/model-two", "temperature": 0.7},
    {"model": "gemini/model-three"},
]
PROMPT = Prompt(
    title="Office move",
    task="Plan the move of a 60-person office to a new building, with no working day lost.",
    context="The old lease ends on 30 June. The new floor is empty and has no network yet.",
    constraints=["Spend at most $80,000", "Support stays reachable throughout"],
)
VERBS = ["Audit", "Order", "Label", "Insure", "Pack", "Install", "Test", "Approve", "Schedule", "Retire"]
THINGS = [
    *("the network", "the desks", "the servers", "the door badges", "the phone lines", "the archive"),
    *("the signage", "the kitchen", "the meeting rooms", "the printers", "the parking permits"),
]
WORDS = "agree owner date budget vendor check weekend floor staff record confirm risk list lease backup"


def _sentence(rng, words):
    return " ".join(rng.choices(WORDS.split(), k=words)).capitalize() + "."


def make_steps(*texts):
    """A chain of steps from titles, or from pairs of title and description."""
    steps = []
    for number, text in enumerate(texts, start=1):
        title, description = (text, "Do it.") if isinstance(text, str) else text
        after = [steps[-1].id] if steps else []
        steps.append(Step(number=number, title=title, description=description, depends_on=after))
    return steps


def make_proposal(slot, round_number, steps, read=()):
    return Proposal(
        slot=slot,
        round=round_number,
        call_id=new_id(),
        reasoning="The network has the longest lead time, so it starts first and the rest follows it.",
        steps=steps,
        success_metrics=["No working day is lost", "The move costs less than $80,000"],
        estimated_complexity=["low", "medium", "high"][slot % 3],
        shown=[proposal.id for proposal in read],
    )


def _drafted_steps(rng, count, words, read, by_reference):
    """Most steps are carried over from the plans that were read, some of them edited."""
    steps = {}
    while len(steps) < count:
        title, description, parent_id = f"{rng.choice(VERBS)} {rng.choice(THINGS)}", None, None
        if read and rng.random() < 0.85:
            source = rng.choice(rng.choice(read).steps[: len(steps) + 2])
            title, edit = source.title, rng.random()
            if edit < 0.1 and not title.endswith("early"):
                title += " early"
            elif edit > 0.3:
                description, parent_id = source.description, source.id if by_reference else None
        recent = [step.id for step in steps.values()][-4:]
        step = Step(
            number=len(steps) + 1,
            title=title,
            description=description or _sentence(rng, words),
            depends_on=rng.sample(recent, min(len(recent), rng.choice([1, 1, 2]))),
            parent_id=parent_id,
        )
        steps.setdefault(title, step)
    return list(steps.values())


def _prompt_text(read, request):
    passages = []
    for place, proposal in enumerate(read, start=1):
        lines = (f"{step.number}. {step.title}: {step.description}" for step in proposal.steps)
        passages += [f"Plan {place}", "\n".join(lines)]
    return "\n\n".join([*passages, request])


def _call(rng, config, prompt, stage, slot, round_number, read, reply, **fields):
    llm = config.llm_for(slot)
    text = _prompt_text(read, f"Now {stage}.")
    settings = llm.model_dump(include={"temperature", "reasoning_effort"}, exclude_none=True)
    made = {
        "attempt": 1,
        "model": llm.model,
        "provider": llm.model.partition("/")[0],
        "outcome": "ok",
        "started_at": START + timedelta(seconds=20 * (round_number + (stage != "propose"))),
        "duration_s": rng.uniform(8, 19.5) if stage == "propose" else rng.uniform(2, 7),
        "input_tokens": 80 + len(text) // 4,
        "output_tokens": len(reply or "") // 4,
        "cost_usd": (len(text) + 5 * len(reply or "")) / 2e6,
        "settings_asked": settings,
        "settings_sent": settings,
        "shown": [proposal.id for proposal in read],
        "prompt": [Message(role="system", content=prompt.task), Message(role="user", content=text)],
        "reply": reply,
    }
    return Call(stage=stage, slot=slot, round=round_number, **made | fields)


NO_ANSWER = {
    "outcome": "failed",
    "failure": "permanent",
    "error": "The provider answered 401: the key was refused.",
    "duration_s": 0.4,
    **dict.fromkeys(["input_tokens", "output_tokens", "cost_usd"]),
}


def _vote(rng, config, prompt, slot, choice, ballot):
    """A voter's call and its vote. `choice` is a place on the ballot from 1, several, or None."""
    turn = (slot - 1) % len(ballot)
    read = ballot[turn:] + ballot[:turn]
    asked = (rng, config, prompt, "vote", slot, config.refinement_rounds, read)
    if choice is None:
        return _call(*asked, "I like them all.", outcome="invalid", error="The reply is not JSON."), None
    named = [ballot[place - 1].id for place in ([choice] if isinstance(choice, int) else choice)]
    justification = f"It orders the network before anything depends on it. {_sentence(rng, 14)}"
    call = _call(*asked, json.dumps({"justification": justification}))
    return call, Vote(
        slot=slot,
        call_id=call.id,
        proposal_id=named[0],
        justification=justification,
        shown=call.shown,
        ranking=named if config.voting_rule in ("borda", "condorcet") else None,
        approved=named if config.voting_rule == "approval" else None,
    )


def _selection(config, ballot, votes, asked):
    points = tally.count(config.voting_rule, [proposal.id for proposal in ballot], votes)
    leaders = tally.leaders(points, votes)
    decided_by = "tie_break" if len(leaders) > 1 else "votes"
    return Plan(
        proposal_id=leaders[0],
        decided_by=decided_by if votes else "fallback" if asked else "unopposed",
        votes=sum(leaders[0] in (vote.approved or [vote.proposal_id]) for vote in votes),
        valid_votes=len(votes),
        steps=next(proposal.steps for proposal in ballot if proposal.id == leaders[0]),
        voter_slots=config.num_voters,
        skipped_voters=config.num_voters - asked,
        rule=config.voting_rule,
        tally=points,
    )


def make_run(*, choices=(2, 2, 1), failing=(), steps=7, words=18, prompt=PROMPT, seed=1, **settings):
    """A run that has ended.

    `choices` has an entry for each voter who was asked: a place on the ballot from 1, a list of places for
    a ranked or approval ballot, or None for an invalid vote. `failing` lists the (round, slot) of proposal
    calls that fail; a round in which all do fails the run. `settings` are those of `Config`.
    """
    rng = random.Random(seed)
    config = Config.model_validate({"llm_configs": PANEL, "num_voters": len(choices)} | settings)
    calls, proposals, rounds, votes, read, plan = [], [], [], [], [], None
    for number in range(config.refinement_rounds + 1):
        written = []
        for slot in range(1, config.num_proposers + 1):
            asked = (rng, config, prompt, "propose", slot, number, read)
            if (number, slot) in failing:
                calls.append(_call(*asked, None, **NO_ANSWER))
                continue
            drafted = _drafted_steps(rng, steps, words, read, config.refine_by_reference)
            proposal = make_proposal(slot, number, drafted, read)
            calls.append(_call(*asked, proposal.model_dump_json(include={"reasoning", "steps"})))
            written.append(proposal.model_copy(update={"call_id": calls[-1].id}))
        if not (read := written):
            break
        proposals += written
        rounds.append(Round(number=number, proposal_ids=[proposal.id for proposal in written]))
    if read:
        ballot = read + [p for p in proposals if config.first_drafts_on_ballot and p.round == 0]
        for slot, choice in enumerate(choices, start=1):
            call, vote = _vote(rng, config, prompt, slot, choice, ballot)
            calls.append(call)
            votes += [vote] if vote else []
        plan = _selection(config, ballot, votes, len(choices))
    finished_at = max(call.started_at + timedelta(seconds=call.duration_s) for call in calls)
    return RunRecord(
        id=new_id(),
        status="completed" if plan else "failed",
        error=None if plan else f"Round {number} ended with no valid proposal: every key was refused.",
        prompt_id=prompt.id,
        config_id=config.id,
        title=prompt.name,
        created_at=START,
        finished_at=finished_at,
        duration_s=(finished_at - START).total_seconds(),
        seed=seed,
        versions=COMPONENT_VERSIONS,
        prompt=prompt,
        config=config,
        rounds=rounds,
        proposals=proposals,
        votes=votes,
        plan=plan,
        calls=calls,
    )


def tied_run():
    return make_run(choices=(3, 1, None), failing=[(0, 2)], refinement_rounds=2)


def fallback_run():
    return make_run(choices=(None, None, None))


def failed_run():
    return make_run(failing=[(1, 1), (1, 2), (1, 3)])


def unfinished_run(status="running"):
    """Stopped, or still going, in the middle of round 1."""
    run = make_run()
    in_flight = dict.fromkeys(["duration_s", "reply", "input_tokens", "output_tokens", "cost_usd"])
    calls = [*run.calls[:4], *(c.model_copy(update=in_flight | {"outcome": status}) for c in run.calls[4:6])]
    cut = {"calls": calls, "proposals": run.proposals[:4], "rounds": run.rounds[:1], "votes": []}
    return run.model_copy(
        update=cut | {"status": status, "plan": None, "finished_at": None, "duration_s": None}
    )


def with_structure(run):
    """Every plan gains a summary, owners, days and the rest, and every vote gains flaws and differences."""
    owners = ["Office manager", "IT lead", "Head of Support"]

    def structured(proposal):
        steps, ends = [], {}
        for at, step in enumerate(proposal.steps):
            start = max((ends[each] for each in step.depends_on), default=0) + 1
            ends[step.id] = start + at % 4
            fields = {"owner": owners[at % 3], "start_day": start, "end_day": ends[step.id]}
            steps.append(step.model_copy(update=fields | {"done_when": "The checklist is signed."}))
        return proposal.model_copy(
            update={
                "steps": steps,
                "summary": "Order the network first. Move over one weekend.",
                "assumptions": ["The lift can be booked."],
                "risks": ["The line is late: hire a mobile link."],
                "questions": ["May staff work from home on Friday?"],
                "constraints_met": [ConstraintMet(constraint=1, steps=[2], how="Quotes are capped.")],
            }
        )

    def with_findings(vote):
        place = vote.shown.index(run.plan.proposal_id) + 1
        flaw = {"steps": [1], "fault": "Nobody tests the phones before Monday.", "fix": "Call in on Sunday."}
        found = {
            "flaws": [Flaw(proposal=place, proposal_id=run.plan.proposal_id, **flaw)],
            "differences": [f"Only [#{place}] moves over one weekend."],
            "case_for": "It loses no working day.",
        }
        return vote.model_copy(update=found)

    proposals = {each.id: structured(each) for each in run.proposals}
    return run.model_copy(
        update={
            "proposals": list(proposals.values()),
            "votes": list(map(with_findings, run.votes)),
            "plan": run.plan.model_copy(update={"steps": proposals[run.plan.proposal_id].steps}),
        }
    )


def with_winner(run, **fields):
    """The run with these fields of the winning proposal replaced."""
    [winner] = [each.model_copy(update=fields) for each in run.proposals if each.id == run.plan.proposal_id]
    proposals = [winner if each.id == winner.id else each for each in run.proposals]
    plan = run.plan.model_copy(update={"steps": winner.steps})
    return run.model_copy(update={"proposals": proposals, "plan": plan})


def with_scores(run, evaluator="coverage", values=(0.4, 0.6, None, 0.8, 1.0, 0.5)):
    """The values go to the proposals in order, cycling. None is unscored."""
    scores = []
    for index, proposal in enumerate(run.proposals):
        value = values[index % len(values)]
        scores.append(
            Score(
                evaluator=evaluator,
                evaluator_id=f"id of {evaluator}",
                proposal_id=proposal.id,
                value=value,
                passed=None if value is None else value == 1,
                findings=[] if value in (None, 1) else ["No step mentions insurance."],
                error="The command timed out." if value is None else None,
            )
        )
    return run.model_copy(update={"scores": [*run.scores, *scores]})


def with_analysis(run, order=(1, 2, 3)):
    """An analysis that ranks the finalists in this order of places, and prefers the winner to draft A."""
    rng = random.Random(0)
    finalists = [proposal for proposal in run.proposals if proposal.id in run.rounds[-1].proposal_ids]
    ranked = [finalists[place - 1].id for place in order]
    config = AnalystConfig(llm_configs=[{"model": "openai/analyst-model"}])
    job = {"job_id": new_id(), "model": "openai/analyst-model"}
    rank, comment, compare = (
        _call(rng, run.config, run.prompt, stage, 1, run.config.refinement_rounds, finalists, "{}", **job)
        for stage in ("rank", "comment", "compare")
    )
    marks = {each: dict.fromkeys(config.rubric, max(1, 5 - place)) for place, each in enumerate(ranked)}
    pair = [run.plan.proposal_id, run.proposals[0].id]
    analysis = Analysis(
        id=job["job_id"],
        status="completed",
        version="1",
        config=config,
        rankings=[
            Ranking(
                slot=1,
                call_id=rank.id,
                shown=rank.shown,
                ranking=ranked,
                scores=marks,
                justification="Only one plan has a way back if the weekend move fails.",
            )
        ],
        places={each: place for place, each in enumerate(ranked, start=1)},
        comments=[
            Comment(slot=1, call_id=comment.id, proposal_id=proposal.id, text="It names no owners.")
            for proposal in run.proposals
        ],
        best_first_draft_id=pair[1],
        comparisons=[
            Comparison(slot=1, call_id=compare.id, shown=pair, preferred_id=pair[0], justification="Fuller.")
        ],
        verdict="winner_better",
    )
    calls = [*run.assessment_calls, rank, comment, compare]
    return run.model_copy(update={"analyses": [*run.analyses, analysis], "assessment_calls": calls})


def summary_of(run, **changes):
    listed = {
        "protocol": run.config.protocol,
        "models": [llm.model for llm in run.config.panel],
        "decided_by": run.plan.decided_by if run.plan else None,
        "usage": run.usage,
    }
    return RunSummary(**{name: getattr(run, name) for name in RunHeader.model_fields} | listed | changes)


MARKUP = '</div></script><img src="x" onerror="document.title=1"> {{ 7 * 7 }} & \\N <TBD>'


def markup_run():
    """Every text that a user or a model wrote holds markup."""
    texts = {
        "title",
        "description",
        "reasoning",
        "justification",
        "error",
        "reply",
        "content",
        "text",
        "task",
        *("summary", "owner", "done_when", "how", "fault", "fix", "case_for"),
    }
    lists = {"success_metrics", "constraints", "findings", "notes"}
    lists |= {"assumptions", "risks", "questions", "differences"}

    def marked(value, key=None):
        if isinstance(value, dict):
            return {name: marked(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [MARKUP] if key in lists else [marked(each) for each in value]
        return f"{value} {MARKUP}" if value and key in {*texts, "context", "model"} else value

    run = RunRecord.model_validate(
        marked(with_analysis(with_scores(with_structure(tied_run()))).model_dump())
    )
    return run.model_copy(update={"prompt_id": run.prompt.id, "config_id": run.config.id})

"""Asking one proposer for a first draft or a refinement."""

from slow_thinker.models.base import content_hash, new_id
from slow_thinker.models.llm_config import LIMITS
from slow_thinker.models.proposal import Proposal
from slow_thinker.protocol import attempts, ballots
from slow_thinker.protocol.replies.answers import read_proposal
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.rounds import OpenRound
from slow_thinker.runtime.session import Session
from slow_thinker.store.calls import answered_draft


def ask_proposer(run: Session, slot: int, current: OpenRound) -> Proposal:
    if stored := next((p for p in run.stored.proposals if (p.round, p.slot) == (current.number, slot)), None):
        return stored
    spec = _call_spec(run, slot, current)
    return _ask_or_share(run, spec, spec.draft_key) if spec.draft_key else run.asker.ask(spec)


def _call_spec(run: Session, slot: int, current: OpenRound) -> CallSpec[Proposal]:
    llm, cell = run.config.llm_for(slot), run.stored.cell
    shown: list[Proposal] = []
    draft_key = None
    if current.number == 0:
        question = run.prompter.draft(slot)
        if cell and cell.shares_first_drafts:
            asked = [
                llm.model_dump(exclude={"timeout_s", *LIMITS}, exclude_none=True),
                [message.content for message in question.messages],
                run.config.repair_attempts,
            ]
            draft_key = content_hash([cell.study_id, cell.case, cell.repeat, slot, asked])
    else:
        shown = ballots.refiner_order(run.config, run.stored.seed, current.plans, current.number, slot)
        question = run.prompter.refinement(slot, shown, run.findings)
    shown_ids = [each.id for each in shown]

    def read(reply: str, call_id: str) -> Proposal:
        return read_proposal(
            reply,
            slot=slot,
            round_number=current.number,
            call_id=call_id,
            shown=shown,
            constraints=run.stored.prompt.constraints,
        )

    return CallSpec(
        "propose", current.number, slot, llm, question, read, shown=shown_ids, draft_key=draft_key
    )


def _ask_or_share(run: Session, spec: CallSpec[Proposal], draft_key: str) -> Proposal:
    """Copy another arm's answer, an invalid one too: asking again would give this arm a second chance."""
    with run.workspace.draft_lock(draft_key):
        own = run.asker.attempts_at(spec)
        unanswered = all(call.outcome in ("failed", "interrupted") and not call.shared_from for call in own)
        is_open = attempts.may_ask(run.asker.history(spec), run.config.repair_attempts)
        if is_open and unanswered and (theirs := answered_draft(run.workspace.store, draft_key)):
            copies = [
                call.model_copy(
                    update={"id": new_id(), "shared_from": call.id, "attempt": number, "set_aside": False}
                )
                for number, call in enumerate(theirs, len(own) + 1)
            ]
            last = copies[-1]
            proposal = spec.read(last.reply or "", last.id) if last.outcome == "ok" else None
            run.asker.adopt(copies, proposal)
            if proposal:
                return proposal
        return run.asker.ask(spec)

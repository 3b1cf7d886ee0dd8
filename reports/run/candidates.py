"""A run's proposals by id, and what to call them."""

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import labels


class Candidates:
    def __init__(self, run: RunRecord) -> None:
        self.by_id = {proposal.id: proposal for proposal in run.proposals}
        self.winner = self.by_id.get(run.plan.proposal_id) if run.plan else None
        # The plan that the user gets. With a final rewrite it is not `winner`, which was voted for.
        self.delivered = self.by_id.get(run.plan.delivered_id) if run.plan else None
        final_ids = run.rounds[-1].proposal_ids if run.rounds else []
        shown = dict.fromkeys(each for vote in run.votes for each in vote.shown)
        self.ballot = list(run.plan.tally if run.plan and run.plan.tally else shown)
        # The finalists, and any first drafts on the ballot.
        contending = dict.fromkeys([*final_ids, *self.ballot])
        self.contenders = [self.by_id[each] for each in contending if each in self.by_id]
        self._plan = run.plan
        self._latest = {proposal.slot: proposal.round for proposal in run.proposals if not proposal.rewrites}

    def steps(self, finalist: Proposal | None = None) -> list[Step]:
        """The steps of `finalist` if given, else of the delivered plan."""
        plan = finalist or self.delivered or self._plan
        return plan.steps if plan else []

    def short_name(self, proposal: Proposal) -> str:
        """What `export --plan` takes: "B", or "B0" for a first draft on the same ballot as B's later plan."""
        has_later = any(
            each.slot == proposal.slot and each.round > proposal.round for each in self.contenders
        )
        return labels.letter(proposal.slot) + (str(proposal.round) if has_later else "")

    def is_superseded(self, proposal: Proposal) -> bool:
        """Whether its author wrote a later one, so that the letter alone would mislead."""
        return proposal.round < self._latest[proposal.slot]

    def name(self, proposal_id: str) -> str:
        proposal = self.by_id.get(proposal_id)
        if proposal is None:
            return "a plan whose record is missing"
        if proposal.rewrites:
            return f"the rewrite of {self.name(proposal.rewrites)}"
        version = f", round {proposal.round}" if self.is_superseded(proposal) else ""
        return f"{labels.letter(proposal.slot)} ({labels.agent(proposal.slot)}{version})"

"""An analysis in progress: the calls that it needs, and what follows from their answers."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import TypeVar

from slow_thinker.assessment import readings as rules
from slow_thinker.assessment.answers import read_comments, read_comparison, read_ranked
from slow_thinker.assessment.prompts import BATCH_PLANS, Assessor, assessor_for
from slow_thinker.assessment.readings import Reading
from slow_thinker.models.assessment import Analysis, Comment, Comparison, Ranking
from slow_thinker.models.call import Stage
from slow_thinker.models.errors import RunFailed
from slow_thinker.models.exchange import Question
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import ballots
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.job import Job, without_resuming
from slow_thinker.runtime.task_runs import Ending
from slow_thinker.runtime.workspace import Workspace

T = TypeVar("T")


class Analyst:
    """However it ends, the analysis is stored with all that was answered."""

    def __init__(self, workspace: Workspace, stored: RunRecord, blank: Analysis) -> None:
        self.job = Job(workspace, stored, blank.id, on_end=self._store_ending)
        self.stored = stored
        self.blank = blank
        candidates = Candidates(stored)
        assert stored.plan, "Only a completed run is analysed."
        self.finalists, self.by_id = candidates.contenders, candidates.by_id
        self.delivered = self.by_id[stored.plan.delivered_id]
        self.drafts = [each for each in stored.proposals if each.round == 0]
        self.last_round = stored.rounds[-1].number
        self.panel = {
            slot: assessor_for(stored, llm, blank.config.rubric)
            for slot, llm in enumerate(blank.config.llm_configs, 1)
        }

    def finalist_rankings(self) -> list[CallSpec[Ranking]]:
        return self._ranking_calls(self.finalists, self.last_round)

    def draft_rankings(self) -> list[CallSpec[Ranking]]:
        return self._ranking_calls(self.drafts, 0) if self.last_round and len(self.drafts) > 1 else []

    def comparisons(self) -> list[CallSpec[Comparison]]:
        """The delivered plan against the best first draft, unless they are the same plan."""
        draft = self.best_draft()
        if draft is None or self.is_delivered(draft):
            return []
        return self._in_both_orders(
            "compare", self.last_round, [self.delivered, draft], Assessor.comparison, read_comparison
        )

    def comments(self) -> Iterator[CallSpec[list[Comment]]]:
        """The panel takes the rounds in turn. A small model mixes plans up, so it reads one at a time."""
        numbers = sorted({each.round for each in self.stored.proposals})
        for number, (slot, assessor) in zip(numbers, cycle(self.panel.items())):
            plans = [each for each in self.stored.proposals if each.round == number]
            shuffled = ballots.shuffled(plans, self.stored.seed, f"comment {number}")
            for part, shown in enumerate(
                assessor.batches(shuffled, 1 if assessor.llm.is_small else BATCH_PLANS)
            ):
                yield _call_spec(
                    "comment", number, slot, part, assessor, shown, Assessor.comments, read_comments
                )

    def stop_if_unranked(self) -> None:
        """The rest isn't worth paying for without a ranking."""
        if not self.so_far().places:
            last_calls = {(c.slot, c.part): c for c in self.job.asker.calls_of("rank", self.last_round)}
            causes = (f"{c.model} {c.outcome}: {c.error}" for c in last_calls.values() if c.outcome != "ok")
            raise RunFailed(
                "\n".join(["No analyst gave a valid ranking in both orders.", *dict.fromkeys(causes)])
            )

    def so_far(self) -> Analysis:
        rankings, comparisons = self._rankings_of(self.finalists), self._readings(Comparison)
        comments: list[Comment] = [
            each for given in self.job.answers if isinstance(given, list) for each in given
        ]
        draft = self.best_draft()
        found = {
            "rankings": rankings,
            "places": rules.places(rankings),
            "comments": [each for id_ in self.by_id for each in comments if each.proposal_id == id_],
            "draft_rankings": self._rankings_of(self.drafts) if self.last_round else [],
            "best_first_draft_id": draft.id if draft else None,
            "comparisons": comparisons,
            "verdict": "same_plan"
            if self.is_delivered(draft)
            else rules.verdict(comparisons, self.delivered.id),
        }
        return self.blank.model_copy(update=found)

    def best_draft(self) -> Proposal | None:
        """A tie is broken at random, with the run's seed."""
        tied = self._best_drafts()
        return ballots.shuffled(tied, self.stored.seed, "best draft")[0] if tied else None

    def is_delivered(self, plan: Proposal | None) -> bool:
        return plan is not None and ballots.fingerprint(plan) == ballots.fingerprint(self.delivered)

    def _best_drafts(self) -> list[Proposal]:
        best = rules.best(self._rankings_of(self.drafts))
        return [each for each in self.drafts if each.id in best or len(self.drafts) == 1]

    def _readings(self, kind: type[Reading]) -> list[Reading]:
        given = [each for each in self.job.answers if isinstance(each, kind)]
        return sorted(given, key=lambda each: (each.slot, each.shown))

    def _rankings_of(self, plans: list[Proposal]) -> list[Ranking]:
        return [each for each in self._readings(Ranking) if {*each.shown} == {plan.id for plan in plans}]

    def _weaknesses(self) -> Iterator[str]:
        if missing := self.job.asked - len(self.job.answers):
            yield f"{missing} of its {self.job.asked} questions got no valid answer."
        if cramped := {each.llm.model for each in self.panel.values() if each.has_shortened}:
            yield f"Step descriptions were shortened to fit the context of {', '.join(sorted(cramped))}."
        if len(tied := self._best_drafts()) > 1:
            yield f"{len(tied)} first drafts tied for best, so one was drawn by lot."

    def _store_ending(self, ending: Ending) -> None:
        said = " ".join([without_resuming(ending.error)] if ending.error else self._weaknesses())
        update = {"status": ending.status, "error": said or None, "stopped_by_budget": ending.by_budget}
        self.job.save(self.so_far().model_copy(update=update))

    def _ranking_calls(self, plans: list[Proposal], round_number: int) -> list[CallSpec[Ranking]]:
        read = partial(read_ranked, rubric=self.blank.config.rubric)
        return self._in_both_orders("rank", round_number, plans, Assessor.ranking, read)

    def _in_both_orders(
        self,
        kind: Stage,
        round_number: int,
        plans: list[Proposal],
        write: Callable[[Assessor, list[Proposal]], Question],
        read: Callable[..., T],
    ) -> list[CallSpec[T]]:
        """Shuffled once, rotated for each analyst, and read forwards and backwards."""
        shuffled = ballots.shuffled(plans, self.stored.seed, f"{kind} {round_number}")
        return [
            _call_spec(kind, round_number, slot, part, assessor, shown, write, read)
            for slot, assessor in self.panel.items()
            for part, shown in enumerate(rules.both_orders(ballots.rotated(shuffled, slot - 1)))
        ]


def _call_spec(
    kind: Stage,
    round_number: int,
    slot: int,
    part: int,
    assessor: Assessor,
    shown: list[Proposal],
    write: Callable[[Assessor, list[Proposal]], Question],
    read: Callable[..., T],
) -> CallSpec[T]:
    ids = [each.id for each in shown]
    reader = partial(read, slot=slot, shown=ids)
    return CallSpec(kind, round_number, slot, assessor.llm, write(assessor, shown), reader, part, ids)

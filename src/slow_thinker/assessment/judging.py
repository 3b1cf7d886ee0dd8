"""A model judge: marks on a rubric for every proposal, blind, in batches, and in both orders."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from prefect.futures import PrefectFuture

from slow_thinker.assessment.answers import Marks, read_judgement
from slow_thinker.assessment.evaluators.scoring import evaluator_id
from slow_thinker.assessment.prompts import assessor_for
from slow_thinker.assessment.readings import both_orders, judged
from slow_thinker.models.assessment import Score
from slow_thinker.models.errors import BudgetReached, NoAnswer
from slow_thinker.models.evaluators import JudgeEvaluator
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol.ballots import shuffled
from slow_thinker.protocol.faults import JUDGE_ERROR
from slow_thinker.protocol.replies.extraction import Unreadable
from slow_thinker.runtime.asking import CallSpec
from slow_thinker.runtime.job import without_resuming
from slow_thinker.store.budget import StudyBudgetReached

Judgement = tuple[Marks, dict[str, str]]

_MOST_QUESTIONS = 10_000


class Judging:
    """One judge's work on a run. `specs` are the calls to make, and `scores` reads their answers.

    Batches are drawn from all rounds, and in the same way each time. So an answer that was stored before an
    interruption or a failure is used again, unless `replace` is set.
    """

    def __init__(
        self, run: RunRecord, slot: int, judge: JudgeEvaluator, due: Collection[str], *, replace: bool
    ) -> None:
        self._judge, self._due = judge, due
        self.specs: list[CallSpec[Judgement]] = []
        self._id = evaluator_id(judge)
        self._slot = slot
        # Each judge has its own range of `part` numbers, which tells its stored calls from other judges'.
        first = int(self._id[:7], 16) * _MOST_QUESTIONS
        parts = range(first, first + _MOST_QUESTIONS)
        self._assessor = assessor_for(run, judge.llm_config, judge.rubric)
        self._stored = {
            tuple(call.shown): call
            for call in run.assessment_calls
            if (call.stage, call.outcome) == ("judge", "ok") and call.part in parts and not replace
        }
        self._parts = iter(parts)
        batches = self._assessor.batches(shuffled(run.proposals, run.seed, "judge"))
        self._batches = [
            (batch, [self._reading(shown) for shown in both_orders(batch)])
            for batch in batches
            if any(each.id in due for each in batch)
        ]

    def scores(self, calls: Sequence[PrefectFuture[Judgement]]) -> list[Score]:
        """Waits for the calls, given in the order of `specs`."""
        return [
            self._score(proposal, [calls[each] if isinstance(each, int) else each for each in readings])
            for batch, readings in self._batches
            for proposal in batch
            if proposal.id in self._due
        ]

    def _reading(self, shown: list[Proposal]) -> Judgement | int:
        """The stored answer, or else the index in `specs` of the call that asks for it."""
        ids = [each.id for each in shown]

        def read(reply: str, _call_id: str) -> Judgement:
            return read_judgement(reply, shown=ids, rubric=self._judge.rubric)

        if call := self._stored.get(tuple(ids)):
            with suppress(Unreadable):  # An imported call may hold anything.
                return read(call.reply or "", call.id)
        llm, question = self._judge.llm_config, self._assessor.judgement(shown)
        self.specs.append(CallSpec("judge", 0, self._slot, llm, question, read, next(self._parts), ids))
        return len(self.specs) - 1

    def _score(self, proposal: Proposal, readings: list[Judgement | PrefectFuture[Judgement]]) -> Score:
        unscored = Score(
            evaluator=self._judge.name, evaluator_id=self._id, proposal_id=proposal.id, value=None
        )
        try:
            answers = [each.result() if isinstance(each, PrefectFuture) else each for each in readings]
        except NoAnswer as error:
            return unscored.model_copy(update={"error": f"{JUDGE_ERROR}{error}"})
        except StudyBudgetReached:
            raise  # The study stops, and scores this run when it is resumed.
        except BudgetReached as error:
            return unscored.model_copy(update={"error": without_resuming(str(error))})
        value, means = judged([marks[proposal.id] for marks, _ in answers])
        marks = ", ".join(f"{criterion} {mean:g}" for criterion, mean in means.items())
        comments = dict.fromkeys(said[proposal.id] for _, said in answers)
        return unscored.model_copy(
            update={"value": value, "findings": [f"Marks, 1 to 5: {marks}.", *comments]}
        )

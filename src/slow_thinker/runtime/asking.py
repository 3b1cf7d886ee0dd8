"""Putting one question to one model: within the limits and the budget, and with every attempt stored."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from slow_thinker.llm.reservation import Reservation, reservation_for
from slow_thinker.models.call import Call, Stage
from slow_thinker.models.errors import Interrupted, NoAnswer, TransientFailure
from slow_thinker.models.exchange import Question, Request
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import attempts, labels
from slow_thinker.protocol.faults import question_key
from slow_thinker.protocol.replies.extraction import Unreadable, split_thinking
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.budget import Budget, grant
from slow_thinker.store.calls import Ledger
from slow_thinker.store.database import StoreBusy
from slow_thinker.store.results import Result, save
from slow_thinker.store.studies import study_budget

T = TypeVar("T")

_SETTINGS = {"temperature", "top_p", "reasoning_effort", "max_tokens", "context_tokens", "timeout_s"}
_BUDGET_POLL_S = 0.25
_WAITS_FOR_A_LOCKED_STORE = 20


@dataclass(frozen=True)
class CallSpec(Generic[T]):
    """What to ask, of whom, and how to read the reply. `Call` explains the fields that they share."""

    stage: Stage
    round: int
    slot: int
    llm: LlmConfig
    question: Question
    read: Callable[[str, str], T]  # Takes the reply and the call's id; raises Unreadable.
    part: int = 0
    shown: list[str] = field(default_factory=list)
    draft_key: str | None = None
    user_question: str | None = None

    @property
    def name(self) -> str:
        return labels.call_name(self.stage, self.round, self.slot)


class Asker:
    """Asks for a run, or for a job on it (`job_id`). Call it from a task that retries on TransientFailure."""

    def __init__(self, workspace: Workspace, run: RunRecord, job_id: str | None = None) -> None:
        study_id = run.cell.study_id if run.cell else None
        budget = Budget(run.config.budget_usd, study_budget(workspace.store, study_id) if study_id else None)
        self.workspace = workspace
        self.ledger = Ledger(workspace.store, workspace.leases, run.id, study_id, budget)
        self.calls = [] if job_id else list(run.calls)
        self._repair_attempts = run.config.repair_attempts
        self._job_id = job_id
        self._results: dict[str, Any] = {each.call_id: each for each in run.proposals}
        self._results |= {each.call_id: each for each in run.votes}

    def ask(self, spec: CallSpec[T]) -> T:
        """The valid answer. Raises TransientFailure for Prefect to retry, and NoAnswer once it is final."""
        if answered := [call for call in self.history(spec) if call.outcome == "ok"]:
            return self._recall(spec, answered)
        while attempts.may_ask(history := self.history(spec), self._repair_attempts):
            call, answer = self._attempt(spec, history)
            if answer is not None:
                return answer
            if call.outcome == "interrupted":
                raise Interrupted
            if call.failure == "transient" and attempts.may_ask([*history, call], self._repair_attempts):
                raise TransientFailure(call.error)
            if call.failure == "overload" and (wait_s := attempts.overload_wait_s([*history, call])):
                self.workspace.pause(wait_s)  # Not a retry of the task, whose wait Ctrl-C couldn't end.
        raise NoAnswer(f"{history[-1].outcome}: {history[-1].error}")

    def history(self, spec: CallSpec[T]) -> list[Call]:
        return [call for call in self.attempts_at(spec) if not call.set_aside]

    def attempts_at(self, spec: CallSpec[T]) -> list[Call]:
        return [call for call in self.calls if question_key(call) == question_key(spec)]

    def calls_of(self, stage: Stage, round_number: int) -> list[Call]:
        return [call for call in self.calls if (call.stage, call.round) == (stage, round_number)]

    def adopt(self, calls: list[Call], proposal: Proposal | None) -> None:
        self.ledger.copy(calls, proposal)
        self.calls += calls

    def set_aside(self, stage: Stage, round_number: int) -> None:
        """The stage has failed, so let a resume ask its unanswered slots afresh."""
        self.ledger.set_aside(call for call in self.calls_of(stage, round_number) if call.outcome != "ok")

    def _recall(self, spec: CallSpec[T], answered: list[Call]) -> T:
        """On a resume: the stored result, which keeps its ids, or else the stored reply, read again."""
        for call in answered:
            if call.id in self._results:
                return cast(T, self._results[call.id])
        answer = spec.read(answered[-1].reply or "", answered[-1].id)
        if isinstance(answer, Result):
            save(self.ledger.store, self.ledger.run_id, answer)
        return answer

    def _attempt(self, spec: CallSpec[T], history: list[Call]) -> tuple[Call, T | None]:
        gateway = self.workspace.gateway
        messages = [*spec.question.messages, *attempts.repair_dialogue(history)]
        question = spec.question.model_copy(update={"messages": messages})
        with self.workspace.turn(spec.llm):
            request = gateway.prepare(spec.llm, question)
            cuts = [c.budget_cap or 0 for c in history if c.failure == "budget"]
            reservation = (
                reservation_for(request, max(cuts, default=0)) if self.ledger.budget.is_set else None
            )
            while not (begun := self._begin(spec, request, reservation)):
                self.workspace.pause(_BUDGET_POLL_S)
            call, request = begun
            self.workspace.listener.call_started(call)
            reply = gateway.send(request)
        call, answer = _read(spec, call.model_copy(update=dict(reply)))
        call = _settled(call, reservation) if reservation else call
        self._store(call, answer if isinstance(answer, Result) else None)
        self.workspace.listener.call_ended(call, answer)
        return call, answer

    def _begin(
        self, spec: CallSpec[T], request: Request, reservation: Reservation | None
    ) -> tuple[Call, Request] | None:
        """Store the call, with its share of the budget. None if that must wait for other calls to end."""
        ledger, granted, cap = self.ledger, None, None
        if reservation:
            amounts = reservation.least_usd, reservation.ample_usd, reservation.most_usd
            with ledger.store.reading() as db:
                granted = grant(db, ledger.budget, ledger.run_id, ledger.study_id, *amounts)
            if granted is None:
                return None
            request, cap = reservation.within(granted)
        call = self._new_call(spec, request).model_copy(update={"reserved_usd": granted, "budget_cap": cap})
        return (call, request) if ledger.begin(call, spec.draft_key) else None

    def _new_call(self, spec: CallSpec[T], request: Request) -> Call:
        return Call(
            job_id=self._job_id,
            stage=spec.stage,
            slot=spec.slot,
            round=spec.round,
            part=spec.part,
            attempt=len(self.attempts_at(spec)) + 1,
            model=spec.llm.model,
            provider=request.provider,
            settings_asked=spec.llm.model_dump(include=_SETTINGS, exclude_none=True),
            output_mode=request.output_mode,
            shown=spec.shown,
            user_question=spec.user_question,
            prompt=request.messages,
        )

    def _store(self, call: Call, result: Result | None) -> None:
        self.calls.append(call.model_copy(update={"prompt": []}))  # Prompts would be most of a run's memory.
        # The reply is paid for, so it is worth minutes of waiting.
        for _ in range(_WAITS_FOR_A_LOCKED_STORE):
            with suppress(StoreBusy):
                return self.ledger.end(call, result)
            self.workspace.pause(1)
        return self.ledger.end(call, result)


def _read(spec: CallSpec[T], call: Call) -> tuple[Call, T | None]:
    if call.outcome != "ok" or call.reply is None:
        return call, None
    call = call.model_copy(update={"thinking": call.thinking or split_thinking(call.reply)[1]})
    try:
        return call, spec.read(call.reply or "", call.id)
    except Unreadable as error:
        return call.model_copy(update={"outcome": error.outcome, "error": str(error)}), None


def _settled(call: Call, reservation: Reservation) -> Call:
    """A reply that the budget cut off is no fault of the model's. An unknown cost counts as an ample reply's."""
    update: dict[str, object] = {"reserved_usd": min(call.reserved_usd or 0, reservation.ample_usd)}
    cap = call.budget_cap
    if cap and call.outcome == "truncated" and (call.output_tokens or cap) > 0.9 * cap:
        error = f"The reply was cut off at the {cap:,} tokens that the budget could cover."
        update = {"outcome": "failed", "failure": "budget", "error": error}
    return call.model_copy(update=update)

"""Putting one question to one model: within the limits and the budget, and with every attempt stored."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from slow_thinker.models.call import Call, Stage
from slow_thinker.models.errors import Interrupted
from slow_thinker.models.exchange import Question, Request
from slow_thinker.models.llm_config import LlmConfig
from slow_thinker.models.proposal import Proposal, Vote
from slow_thinker.protocol import attempts
from slow_thinker.protocol.extraction import Unreadable, split_thinking
from slow_thinker.store.calls import Ledger
from slow_thinker.store.database import StoreBusy
from slow_thinker.tasks.policies import NoAnswer, TransientFailure
from slow_thinker.tasks.workspace import Workspace

T = TypeVar("T")

_SETTINGS = {"temperature", "top_p", "reasoning_effort", "max_tokens", "context_tokens", "timeout_s"}
_BUDGET_POLL_S = 0.25
_WAITS_FOR_A_LOCKED_STORE = 20


@dataclass(frozen=True)
class Inquiry(Generic[T]):
    stage: Stage
    round: int
    slot: int
    llm: LlmConfig
    question: Question
    read: Callable[[str, str], T]  # Takes the reply and the call's id; raises Unreadable.
    part: int = 0
    shown: list[str] = field(default_factory=list)
    draft_key: str | None = None


class Asker:
    """Asks for one run, or for one assessment of it (`job_id`). Call it from a task with the MODEL_CALL policy."""

    def __init__(
        self,
        workspace: Workspace,
        ledger: Ledger,
        *,
        repair_attempts: int = 0,
        job_id: str | None = None,
        earlier: Iterable[Call] = (),
    ) -> None:
        self.workspace = workspace
        self.ledger = ledger
        self._repair_attempts = repair_attempts
        self._job_id = job_id
        self._calls = list(earlier)

    def ask(self, inquiry: Inquiry[T]) -> T:
        """The valid answer. Raises TransientFailure for Prefect to retry, and NoAnswer once it is final."""
        while attempts.may_ask(history := self.history(inquiry), self._repair_attempts):
            call, answer = self._attempt(inquiry, history)
            if answer is not None:
                return answer
            if call.outcome == "interrupted":
                raise Interrupted
            if call.failure == "transient" and attempts.may_ask([*history, call], self._repair_attempts):
                raise TransientFailure(call.error)
        raise NoAnswer(f"{history[-1].outcome}: {history[-1].error}")

    def history(self, inquiry: Inquiry[T]) -> list[Call]:
        return [call for call in self.attempts_at(inquiry) if not call.set_aside]

    def attempts_at(self, inquiry: Inquiry[T]) -> list[Call]:
        calls = self.calls_of(inquiry.stage, inquiry.round)
        # A voter is asked once, in whichever wave.
        return [c for c in calls if c.slot == inquiry.slot and (c.part == inquiry.part or c.stage == "vote")]

    def calls_of(self, stage: Stage, round_number: int) -> list[Call]:
        return [call for call in self._calls if (call.stage, call.round) == (stage, round_number)]

    def adopt(self, calls: list[Call], proposal: Proposal | None) -> None:
        self.ledger.copy(calls, proposal)
        self._calls += calls

    def set_aside(self, stage: Stage, round_number: int) -> None:
        """The stage has failed, so let a resume ask its unanswered slots afresh."""
        self.ledger.set_aside(call for call in self.calls_of(stage, round_number) if call.outcome != "ok")

    def _attempt(self, inquiry: Inquiry[T], history: list[Call]) -> tuple[Call, T | None]:
        gateway = self.workspace.gateway
        messages = [*inquiry.question.messages, *attempts.repair_dialogue(history)]
        question = inquiry.question.model_copy(update={"messages": messages})
        with self.workspace.turn(inquiry.llm):
            request = gateway.prepare(inquiry.llm, question, budgeted=self.ledger.budget.is_set)
            while not self.ledger.begin(call := self._new_call(inquiry, request), inquiry.draft_key):
                self.workspace.pause(_BUDGET_POLL_S)
            self.workspace.listener.call_started(call)
            reply = gateway.send(request)
        call, answer = _read(inquiry, call.model_copy(update=dict(reply)))
        self._store(call, answer if isinstance(answer, Proposal | Vote) else None)
        self.workspace.listener.call_ended(call, answer)
        return call, answer

    def _new_call(self, inquiry: Inquiry[T], request: Request) -> Call:
        return Call(
            job_id=self._job_id,
            stage=inquiry.stage,
            slot=inquiry.slot,
            round=inquiry.round,
            part=inquiry.part,
            attempt=len(self.attempts_at(inquiry)) + 1,
            model=inquiry.llm.model,
            provider=request.provider,
            reserved_usd=request.worst_case_usd,
            settings_asked=inquiry.llm.model_dump(include=_SETTINGS, exclude_none=True),
            output_mode=request.output_mode,
            shown=inquiry.shown,
            prompt=request.messages,
        )

    def _store(self, call: Call, result: Proposal | Vote | None) -> None:
        self._calls.append(call)
        # The reply is paid for, so it is worth minutes of waiting.
        for _ in range(_WAITS_FOR_A_LOCKED_STORE):
            with suppress(StoreBusy):
                return self.ledger.end(call, result)
            self.workspace.pause(1)
        return self.ledger.end(call, result)


def _read(inquiry: Inquiry[T], call: Call) -> tuple[Call, T | None]:
    if call.outcome != "ok" or call.reply is None:
        return call, None
    call = call.model_copy(update={"thinking": call.thinking or split_thinking(call.reply)[1]})
    try:
        return call, inquiry.read(call.reply or "", call.id)
    except Unreadable as error:
        return call.model_copy(update={"outcome": error.outcome, "error": str(error)}), None

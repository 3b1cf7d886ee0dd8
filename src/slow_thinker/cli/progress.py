"""A line for each finished call and, on a terminal, what is still in flight."""

import time
from typing import Self

from rich.console import Group, RenderableType
from rich.live import Live

from slow_thinker.cli.console import err, note, plain
from slow_thinker.cli.views import show_plan
from slow_thinker.models.base import now
from slow_thinker.models.call import Call
from slow_thinker.models.proposal import Proposal, Vote
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import labels
from slow_thinker.reports import formatting
from slow_thinker.runtime.listener import Listener


class CallProgress(Listener):
    def __init__(self, *, verbose: bool = False) -> None:
        self._verbose = verbose
        self._began = time.monotonic()
        self._in_flight: dict[str, Call] = {}
        self._authors: dict[str, int] = {}
        self._live = Live(get_renderable=self._waiting, console=err, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def run_started(self, run: RunRecord) -> None:
        self._authors |= {proposal.id: proposal.slot for proposal in run.proposals}
        config = run.config
        counts = {
            "proposer": config.num_proposers,
            "refinement round": config.refinement_rounds,
            "voter": config.num_voters,
        }
        shape = ", ".join(formatting.counted(number, noun) for noun, number in counts.items())
        note(f"{'Resuming run' if run.calls else 'Run'} {run.id[:8]}: {run.title} ({shape})", "bold")

    def call_started(self, call: Call) -> None:
        self._in_flight[call.id] = call
        if err.is_terminal:  # Not sooner, or it would fight a download's progress bar.
            self._live.start()

    def call_ended(self, call: Call, answer: object | None) -> None:
        self._in_flight.pop(call.id, None)
        parts = [
            f"{time.monotonic() - self._began:6.1f}s",
            _describe(call),
            self._result(call, answer),
            formatting.tokens(call.input_tokens, call.output_tokens),
            formatting.duration(call.duration_s),
        ]
        lines = ["  ".join(parts), *([f"         {call.error}"] if call.error else [])]
        if self._verbose:
            exchange = [*((m.role, m.content) for m in call.prompt), ("reply", call.reply or "")]
            lines += [f"--- {role} ---\n{text}" for role, text in exchange]
        note("\n".join(lines), "" if call.outcome == "ok" else "yellow")

    def notice(self, text: str) -> None:
        note(text, "yellow")

    def _result(self, call: Call, answer: object | None) -> str:
        if isinstance(answer, Proposal):
            self._authors[answer.id] = answer.slot
            return formatting.counted(len(answer.steps), "step")
        if isinstance(answer, Vote) and answer.proposal_id in self._authors:
            return f"for {labels.letter(self._authors[answer.proposal_id])}"
        return call.outcome

    def _waiting(self) -> RenderableType:
        calls = list(self._in_flight.values())
        waits = (f"   ...   {_describe(call)}  {(now() - call.started_at).seconds} s" for call in calls)
        return Group(*(plain(wait, "dim") for wait in waits))


class RunProgress(CallProgress):
    """Also prints the plan as soon as there is one, so that nobody waits for the analysis or the report."""

    has_shown_plan = False

    def run_completed(self, run: RunRecord) -> None:
        self._live.stop()  # Or it would draw over the plan. The next call starts it again.
        show_plan(run)
        self.has_shown_plan = True


def _describe(call: Call) -> str:
    attempt = f" (attempt {call.attempt})" if call.attempt > 1 else ""
    model = call.model if call.model.startswith(f"{call.provider}/") else f"{call.provider}/{call.model}"
    return f"{labels.call_name(call.stage, call.round, call.slot) + attempt:<13}  {model}"

"""Telling a provider's or an evaluator's fault from a model's own bad answer. Only the record decides."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Protocol

from slow_thinker.models.call import Call
from slow_thinker.models.faults import Fault, StudyFault
from slow_thinker.models.run import RunRecord

JUDGE_ERROR = "A call to the judge ended as "  # The call's outcome follows.


class _Question(Protocol):
    """A call, or the specification of one."""

    @property
    def stage(self) -> str: ...
    @property
    def round(self) -> int: ...
    @property
    def slot(self) -> int: ...
    @property
    def part(self) -> int: ...


def unanswered(calls: Iterable[Call]) -> list[Call]:
    """The last attempt at each question that its provider left without an answer."""
    ended = (call for call in calls if call.outcome != "interrupted" and call.failure != "budget")
    last = {question_key(call): call for call in sorted(ended, key=lambda call: call.attempt)}
    return [call for _, call in sorted(last.items()) if call.outcome == "failed"]


def question_key(call: _Question) -> tuple[str, int, int, int]:
    """Equal for all attempts at one question. A vote's `part` is its wave, which can change on a resume."""
    return call.stage, call.round, call.slot, 0 if call.stage == "vote" else call.part


def unanswered_in(run: RunRecord) -> list[Call]:
    """The run's unanswered calls. In a completed run, set-aside calls were retried or not needed, so don't count."""
    if run.status == "running":  # Its calls may have attempts left.
        return []
    return unanswered(call for call in run.calls if not (call.set_aside and run.status == "completed"))


def to_ask_again(run: RunRecord) -> list[Call]:
    """The unanswered calls that a resume repeats. Proposal calls are repeated only in a study's run."""
    return [call for call in unanswered_in(run) if run.cell or call.stage != "propose"]


def is_resumable(run: RunRecord) -> bool:
    return run.status != "completed" or bool(to_ask_again(run))


def counted_calls(run: RunRecord) -> list[Call]:
    """The calls that the run would have made with no outage or budget. The others count only as money spent."""
    was_redone = any(call.set_aside and call.outcome == "ok" for call in run.calls)
    return [
        call
        for call in run.calls
        if not (call.was_turned_away or call.failure == "budget")
        and not (call.set_aside and (was_redone or call.outcome == "failed"))
    ]


def call_outages(calls: Iterable[Call]) -> list[Fault]:
    return _distinct(Fault(kind="outage", source=c.model, cause=c.error or "") for c in calls)


def score_faults(run: RunRecord) -> list[Fault]:
    """Faults behind missing scores. A checker's error is an outage until its round ends, as a retry still helps."""
    judges = {each.name: each.llm_config.model for each in run.config.evaluators if each.type == "judge"}
    in_ended_rounds = {each for ended in run.rounds for each in ended.proposal_ids}
    found = []
    for score in (each for each in run.scores if each.value is None):
        name, cause = score.evaluator, score.error or ""
        if name in judges and cause.startswith(no_answer := f"{JUDGE_ERROR}failed: "):
            source = f"The judge “{name}” ({judges[name]})"
            found.append(Fault(kind="outage", source=source, cause=cause.removeprefix(no_answer)))
        elif name == run.config.checker:
            is_open = score.proposal_id not in in_ended_rounds
            found.append(
                Fault(kind="outage" if is_open else "unscored", source=f"The checker “{name}”", cause=cause)
            )
        else:
            found.append(Fault(kind="unscored", source=f"The evaluator “{name}”", cause=cause))
    return _distinct(found)


def faults_of(run: RunRecord) -> list[Fault]:
    """One for each source."""
    return [*call_outages(unanswered_in(run)), *score_faults(run)]


def outages_of(run: RunRecord) -> list[Fault]:
    return [fault for fault in faults_of(run) if fault.kind == "outage"]


def describe(faults: Iterable[Fault]) -> str:
    """A line for each."""
    return "\n".join(f"{fault.source} {failing(fault)}: {fault.cause}" for fault in faults)


def failing(fault: Fault) -> str:
    return "gave no answer" if fault.kind == "outage" else "left plans unscored"


def tally_faults(found: Iterable[tuple[str, Fault]]) -> list[StudyFault]:
    """From each run's arm and faults. Outages come first."""
    groups = defaultdict(list)
    for arm, fault in found:
        groups[fault.kind, fault.source].append((arm, fault.cause))
    tallied = []
    for (kind, source), group in sorted(groups.items()):
        (cause, _), *others = Counter(cause for _, cause in group).most_common()
        runs = Counter(arm for arm, _ in group)
        tallied.append(StudyFault(kind=kind, source=source, cause=cause, runs=runs, other_causes=len(others)))
    return tallied


def _distinct(faults: Iterable[Fault]) -> list[Fault]:
    return list({(fault.kind, fault.source): fault for fault in faults}.values())

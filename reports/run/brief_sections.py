"""The brief as headings and lines of plain text, for the console and for Markdown."""

from dataclasses import dataclass, field

from slow_thinker.models.run import RunRecord
from slow_thinker.reports.formatting import counted
from slow_thinker.reports.run.brief import Brief, Objection, Said, steps_in_words
from slow_thinker.reports.run.mentions import ById, key, named, plan_label


@dataclass(frozen=True)
class Item:
    text: str
    lead: str = ""  # The program's words before a model's, such as "2 of 3 voters".
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    heading: str
    items: list[Item]
    is_list: bool = True
    is_warning: bool = False


def in_words(said: Said, by_id: ById) -> str:
    text = named(said.text, said.shown, by_id)
    order = key(said.text, said.shown, by_id)
    return f"{text} (As shown to {said.by}: {order}.)" if order else text


def sections(run: RunRecord, brief: Brief, *, rest_is_in: str) -> list[Section]:
    """The non-empty sections. `rest_is_in` tells the reader where to find the further objections."""
    by_id = {each.id: each for each in run.proposals}
    voted_on = "it" if brief.voted_on is brief.delivered else plan_label(brief.voted_on, by_id)
    before = ", before the rewrite" if brief.delivered.rewrites else ""
    doubts = [Item(in_words(each.said, by_id), notes=[f"Raised by {each.source}."]) for each in brief.doubts]
    summary = [Item(in_words(brief.summary, by_id))] if brief.summary else []
    case = [Item(_quoted(brief.case_for, by_id))] if brief.case_for else []
    against = [_objection(each, by_id) for each in brief.objections]
    if brief.further_objections:
        against.append(Item(f"{counted(len(brief.further_objections), 'more point')}: {rest_is_in}"))
    if any(each.is_quoted for each in brief.objections):
        against.append(
            Item("These are picked out of the votes by their wording, so the votes may hold more.")
        )
    readers = [vote for vote in run.votes if brief.voted_on.id in vote.shown]
    if readers and not against and all(vote.flaws for vote in readers):
        against.append(Item("No voter named a flaw in it."))
    against += [Item(text, lead="Automatic check") for text in brief.checks]
    constraints = [
        Item(
            f"{named(each.how, each.shown, by_id)} ({each.status}.)" if each.how else f"{each.status}.",
            lead=each.text.rstrip(".。"),
        )
        for each in brief.constraints
    ]
    questions = [Item(in_words(each, by_id), f"Question {n}") for n, each in enumerate(brief.questions, 1)]
    found = [
        Section("The task's premise may be wrong", doubts, is_warning=True),
        Section("In short", summary, is_list=False),
        Section(
            f"Why {voted_on} won" if brief.has_won else f"Why a voter backed {voted_on}", case, is_list=False
        ),
        Section(f"What the panel {'held' if before else 'holds'} against {voted_on}{before}", against),
        Section("Where the plans disagreed", [Item(in_words(each, by_id)) for each in brief.differences]),
        Section(
            "Questions to settle",
            questions,
        ),
        Section("How each constraint is met", constraints),
    ]
    return [each for each in found if each.items]


def every_objection(run: RunRecord, brief: Brief) -> list[Section]:
    """Each voter's own wording, if the brief leaves any out."""
    by_id = {each.id: each for each in run.proposals}
    if not brief.further_objections and all(
        each.is_quoted or len(each.wordings) == 1 for each in brief.objections
    ):
        return []
    items = [
        Item("", _lead(each), [_wording(fault, fix, by_id) for fault, fix in each.wordings])
        for each in [*brief.objections, *brief.further_objections]
    ]
    return [Section("Every flaw that the voters named", items)]


def _quoted(said: Said, by_id: ById) -> str:
    return f"{said.by}: “{in_words(said, by_id)}”"


def _wording(fault: Said, fix: Said | None, by_id: ById) -> str:
    return f"{fault.by}: {in_words(fault, by_id)}" + (f" Fix: {in_words(fix, by_id)}" if fix else "")


def _lead(objection: Objection) -> str:
    """A rewrite numbers its steps anew, so the voters' numbers would mislead."""
    has_steps = objection.steps and not objection.outcome
    return objection.count + (f", {steps_in_words(objection.steps)}" if has_steps else "")


def _objection(objection: Objection, by_id: ById) -> Item:
    fix = objection.fix
    if objection.outcome:
        answer = f": {in_words(objection.answer, by_id)}" if objection.answer else "."
        fixes = [f"Fix: {in_words(fix, by_id)}"] if fix and objection.outcome != "fixed" else []
        return Item(in_words(objection.fault, by_id), _lead(objection), [objection.status + answer, *fixes])
    if not objection.is_quoted:
        return Item(
            in_words(objection.fault, by_id),
            _lead(objection),
            [f"Fix: {in_words(fix, by_id)}"] if fix else [],
        )
    # Free text is matched less surely, so the reader sees every sentence that was counted.
    quotes = sorted(_quoted(fault, by_id) for fault, _ in objection.wordings)
    fixes = [f"Fix, from {_quoted(fix, by_id)}"] if fix else []
    if len(quotes) == 1:
        return Item(quotes[0], _lead(objection), fixes)
    return Item("in similar words", _lead(objection), [*quotes, *fixes])

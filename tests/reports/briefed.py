"""Records whose plans and votes fill the fields that a brief is drawn from."""

from slow_thinker.models.proposal import Flaw
from slow_thinker.models.replies import ConstraintMet
from tests.support import records


def with_plan(run, proposal_id=None, **fields):
    """Changes the winner, unless another proposal is named."""
    target = proposal_id or run.plan.proposal_id
    proposals = [each.model_copy(update=fields) if each.id == target else each for each in run.proposals]
    steps = next(each.steps for each in proposals if each.id == run.plan.proposal_id)
    return run.model_copy(
        update={"proposals": proposals, "plan": run.plan.model_copy(update={"steps": steps})}
    )


def with_votes(run, **columns):
    """Each keyword has a value for each vote."""
    votes = [
        vote.model_copy(update={name: values[index] for name, values in columns.items()})
        for index, vote in enumerate(run.votes)
    ]
    return run.model_copy(update={"votes": votes})


def with_flaws(run, *lists):
    """For each vote, its flaws of the winner, as (fault, steps) or (fault, steps, fix)."""
    winner = run.plan.proposal_id
    flaws = [
        [
            Flaw(
                proposal=vote.shown.index(winner) + 1,
                proposal_id=winner,
                fault=fault,
                steps=steps,
                fix="".join(fix),
            )
            for fault, steps, *fix in listed
        ]
        for vote, listed in zip(run.votes, lists, strict=True)
    ]
    return with_votes(run, flaws=flaws)


def full_run():
    """Plan B wins with the votes of V1 and V2. V1 saw A, B, C; V2 saw B, C, A; V3 saw C, A, B."""
    order, move = records.make_steps(
        ("Order the line", "Ask two carriers:\n\n- fibre\n- 5G\n\n```sh\nping -c 3 gw_1\n```"),
        "Move the desks",
    )
    steps = [
        order.model_copy(
            update={"owner": "IT lead", "start_day": 1, "end_day": 20, "done_when": "`ping` answers"}
        ),
        move.model_copy(update={"owner": "Office manager", "start_day": 15, "end_day": 22}),
    ]
    run = with_plan(
        records.make_run(),
        steps=steps,
        summary="Order the line first. Move on a weekend. Keep the old office a week. Then celebrate.",
        constraints_met=[ConstraintMet(constraint=1, steps=[1], how="Quotes are capped.")],
        questions=["Can the lease be extended?"],
        assumptions=["The lift works."],
        risks=["The carrier is late."],
    )
    run = with_votes(
        run,
        case_for=[
            "[#2] is safer than [#1].",
            "[#1] tests the network before anyone moves.",
            "[#1] is cheap.",
        ],
        differences=[["[#1] moves on a weekday, while [#2] moves on a weekend."], [], []],
    )
    return with_flaws(
        run,
        [("Nobody answers the support phones during the move.", [2], "Forward the phones to mobiles.")],
        [
            ("The desks are not insured in transit.", [2]),
            ("Support phones go unanswered during the move.", [2]),
        ],
        [("During the move the support phones are down.", [], "Forward the phones.")],
    )

import pytest

from tests.support.recorded import NAMES, Recording


@pytest.mark.parametrize("name", NAMES)
def test_a_real_sized_run_is_read_whole(name, collaborate, provider):
    provider.script = recording = Recording(name)
    run = collaborate(recording.case, **recording.base(provider))

    slots = {proposal.id: proposal.slot for proposal in run.proposals}
    assert {call.outcome for call in run.calls} == {"ok"}
    assert [len(each.steps) for each in run.proposals] == [
        len(each["reply"]["steps"]) for each in recording.data["proposals"]
    ]
    assert [slots[vote.proposal_id] for vote in run.votes] == [
        vote["shown_slots"][vote["reply"]["choice"] - 1] for vote in recording.data["votes"]
    ]
    if "continues" in recording.data["proposals"][-1]:
        numbers = {step.id: step.number for each in run.proposals for step in each.steps}
        agreed = [
            numbers.get(step.previous_id) in (labelled or [None])
            for proposal, entry in zip(run.proposals[3:], recording.data["proposals"][3:], strict=True)
            for step, labelled in zip(proposal.steps, entry["continues"].values(), strict=True)
        ]
        assert sum(agreed) >= 0.9 * len(agreed)

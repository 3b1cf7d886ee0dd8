import pytest

from slow_thinker.protocol.replies.extraction import Unreadable, read_object
from slow_thinker.reports.run.verdict import decision, warnings
from tests.support import records


@pytest.mark.parametrize("reply", ["No.", '{"choice": 1} {"choice": 2}', '{"choice": 1 2 :}'])
def test_an_error_tells_the_user_the_cause_and_not_what_the_model_should_do(reply):
    with pytest.raises(Unreadable, match="Give") as raised:
        read_object(reply, {"choice"})
    run = records.failed_run().model_copy(update={"error": f"P1: {raised.value}\nP2: {raised.value}"})
    assert warnings(run)[0].count("The reply") == 2 and "Give" not in warnings(run)[0]


def test_a_failed_slot_is_named_with_its_cause():
    _, proposers, voters = warnings(records.tied_run())
    assert proposers.endswith("P2 (openai/model-two): The provider answered 401: the key was refused.")
    assert voters.endswith("V3 (gemini/model-three): The reply is not JSON.")
    assert warnings(records.fallback_run())[0].count("The reply is not JSON.") == 1


def test_a_tie_is_said_to_be_broken_by_voter_order():
    run = records.make_run(voting_rule="borda", choices=([2, 1, 3], [1, 2, 3]))
    assert decision(run, run.plan) == (
        "Plan B (P2) tied for first place by Borda count, ranked first by 1 of 2 valid votes (2 voter slots). It won"
        " the tie-break over A (P1) on voter order alone: V1, the first voter to name a tied plan, preferred it."
    )

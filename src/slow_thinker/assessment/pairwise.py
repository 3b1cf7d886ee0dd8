"""The calls that a pairwise judge has yet to make on one pair."""

from functools import partial

from slow_thinker.assessment.pairs import STAGE, Pair, judge_key
from slow_thinker.assessment.prompts import Assessor
from slow_thinker.models.pairwise import PairReading
from slow_thinker.runtime.asking import CallSpec


def missing_readings(pair: Pair) -> list[CallSpec[PairReading]]:
    llm, config = pair.judge.llm_config, pair.run.config
    # Both arms' authors are masked in both plans.
    authors = config.model_copy(
        update={"llm_configs": [*config.llm_configs, *pair.against.config.llm_configs]}
    )
    assessor = Assessor(pair.run.model_copy(update={"config": authors}), llm, {}, None)
    return [
        CallSpec(
            STAGE,
            0,
            slot,
            llm,
            assessor.pairwise(pair.orders[slot]),
            partial(pair.read, slot),
            judge_key(pair.judge),
            [each.id for each in pair.orders[slot]],
        )
        for slot in pair.unread
    ]

"""The runs in tests/data/recorded, played back through the stand-in.

A strong model wrote their replies to the product's prompts. Their `continues` lists are model-labelled.
In orders-lean, the steps that were kept by reference are written out.
"""

import json
from collections import Counter
from datetime import timedelta
from functools import cache
from itertools import count
from pathlib import Path

from slow_thinker.models.call import Call
from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.proposal import Round
from slow_thinker.protocol.ballots import draw_up, shuffled
from slow_thinker.protocol.prompts import Prompter
from slow_thinker.protocol.replies.answers import read_proposal, read_vote
from slow_thinker.protocol.selection import select
from tests.support.records import PANEL, START, make_run

FOLDER = Path(__file__).parents[1] / "data" / "recorded"
NAMES = sorted(path.stem for path in FOLDER.glob("*.json"))
PRICE = {"input_per_mtok": 3.0, "output_per_mtok": 15.0}


class Recording:
    """A script for the stand-in: the model mN gives slot N's replies, in order."""

    def __init__(self, name):
        self.data = json.loads((FOLDER / f"{name}.json").read_text("utf-8"))
        self.case = self.data["case"]
        self._served = Counter()

    def __call__(self, seen):
        entries = self.data["proposals" if seen.schema_name == "proposal" else "votes"]
        replies = [each["reply"] for each in entries if seen.model.endswith(f"m{each['slot']}")]
        self._served[seen.model, seen.schema_name] += 1
        return json.dumps(replies[self._served[seen.model, seen.schema_name] - 1], ensure_ascii=False)

    def base(self, provider, **settings):
        return {
            "llm_configs": [provider.llm(f"m{slot}", price=PRICE) for slot in (1, 2, 3)],
            "num_voters": len(self.data["votes"]),
            "refinement_rounds": self.data["proposals"][-1]["round"],
            "seed": self._seed(),
            **settings,
        }

    def _seed(self):
        """One that shows the plans in the recorded orders, which the replies' numbers refer to."""
        orders = {
            f"refine {each['round']}": each["shown_slots"]
            for each in self.data["proposals"]
            if each["round"] and each["slot"] == 1
        }
        orders["vote"] = self.data["votes"][0]["shown_slots"]
        return next(
            seed
            for seed in count()
            if all(shuffled([1, 2, 3], seed, occasion) == order for occasion, order in orders.items())
        )


def _call(config, stage, entry, round_number, question, shown):
    reply = json.dumps(entry["reply"], ensure_ascii=False)
    model = config.llm_for(entry["slot"]).model
    tokens_in, tokens_out = sum(len(each.content) for each in question.messages) // 4, len(reply) // 4
    return Call(
        stage=stage,
        slot=entry["slot"],
        round=round_number,
        attempt=1,
        model=model,
        provider=model.partition("/")[0],
        outcome="ok",
        started_at=START + timedelta(minutes=round_number + (stage == "vote")),
        duration_s=tokens_out / 80,
        input_tokens=tokens_in,
        output_tokens=tokens_out,
        cost_usd=(tokens_in * PRICE["input_per_mtok"] + tokens_out * PRICE["output_per_mtok"]) / 1e6,
        shown=[each.id for each in shown],
        prompt=question.messages,
        reply=reply,
    )


@cache
def recorded_run(name):
    """A recording as a run's record, read by the product's own rules, with no flow. Times and usage are made up."""
    data = Recording(name).data
    last = data["proposals"][-1]["round"]
    prompt = Prompt(**data["case"])
    config = Config.model_validate(
        {"llm_configs": PANEL, "num_voters": len(data["votes"]), "refinement_rounds": last}
    )
    prompter = Prompter(prompt, config)
    calls, plans, votes = [], {}, []
    for entry in data["proposals"]:
        slot, number = entry["slot"], entry["round"]
        shown = [plans[number - 1, each] for each in entry["shown_slots"]] if number else []
        question = prompter.refinement(slot, shown, {}) if shown else prompter.draft(slot)
        calls.append(call := _call(config, "propose", entry, number, question, shown))
        plans[number, slot] = read_proposal(
            call.reply,
            slot=slot,
            round_number=number,
            call_id=call.id,
            shown=shown,
            constraints=prompt.constraints,
        )
    for entry in data["votes"]:
        shown = [plans[last, each] for each in entry["shown_slots"]]
        calls.append(call := _call(config, "vote", entry, last, prompter.ballot(entry["slot"], shown), shown))
        votes.append(
            read_vote(call.reply, slot=call.slot, call_id=call.id, shown=call.shown, rule=config.voting_rule)
        )
    rounds = [[plan for plan in plans.values() if plan.round == number] for number in range(last + 1)]
    recorded = {
        "config": config,
        "config_id": config.id,
        "calls": calls,
        "proposals": list(plans.values()),
        "rounds": [Round(number=each[0].round, proposal_ids=[plan.id for plan in each]) for each in rounds],
        "votes": votes,
        "plan": select(config, draw_up(config, rounds[-1], rounds[0], {}), len(votes), votes),
    }
    return make_run(prompt=prompt).model_copy(update=recorded)

"""The runs in tests/data/recorded, played back through the stand-in.

A strong model wrote their replies to the product's prompts. Their `continues` lists are model-labelled.
"""

import json
from collections import Counter
from itertools import count
from pathlib import Path

from slow_thinker.protocol.ballots import shuffled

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
            "protocol": self.data["protocol"],
            "refinement_rounds": self.data["proposals"][-1]["round"],
            "straggler_grace": None,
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

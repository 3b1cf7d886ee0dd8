"""Alpha spending: the significance level for each look at a study's results.

The sum of the levels bounds the chance of any false verdict, however often a study is extended.
"""

from dataclasses import dataclass

from slow_thinker.models.findings import ALPHA

PILOT_SHARE = 0.01  # Of `ALPHA`'s 5%. The pilot's first extension gets the rest.
LATER_SHARE = 0.01  # For all further looks together.


@dataclass(frozen=True)
class Look:
    extensions: int = 0
    began_as_pilot: bool = False
    choices: float = 1  # Bonferroni divisor, for comparisons chosen after the results were known.

    @property
    def level(self) -> float:
        return self._share(self.extensions)

    @property
    def next_level(self) -> float:
        return self._share(self.extensions + 1)

    def _share(self, extensions: int) -> float:
        planned = [PILOT_SHARE, ALPHA - PILOT_SHARE] if self.began_as_pilot else [ALPHA]
        later = extensions - len(planned) + 1
        share = planned[extensions] if later < 1 else LATER_SHARE / (later * (later + 1))
        return share / self.choices


FIRST_LOOK = Look()

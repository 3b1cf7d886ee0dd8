"""A study's comparisons, over all of its cases or for each group of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from slow_thinker.models.findings import ArmComparison, ArmFindings, Group, PairwiseComparison, Split
from slow_thinker.models.pairwise import PairResult
from slow_thinker.models.study import StudyCase, StudyDesign
from slow_thinker.studies.groups import grouped
from slow_thinker.studies.statistics.arms import mean_of_cases
from slow_thinker.studies.statistics.comparisons import Scores, compare
from slow_thinker.studies.statistics.looks import Look
from slow_thinker.studies.statistics.pairwise import pairwise_comparisons

_WHOLE_STUDY_ONLY: dict[str, object] = {
    "pairs": [],
    "cost_ratio": None,
    "token_ratio": None,
    "time_ratio": None,
}


@dataclass(frozen=True)
class Verdicts:
    design: StudyDesign
    baseline: str
    scores: Mapping[str, Mapping[str, Scores]]  # By evaluator, then arm.
    pairs: Sequence[PairResult]
    arms: Mapping[str, ArmFindings]
    look: Look
    judges_look: Look  # Pairs are judged against a planned arm, whatever baseline is chosen later.

    def by_evaluator(self, name: str) -> list[ArmComparison]:
        only = {case.name: case.only_repeats for case in self.design.cases}
        hit = {arm.name for arm in self.arms.values() if arm.outages}
        return [
            _after_outage(each) if hit & {each.arm, self.baseline} else each
            for each in compare(name, self.scores[name], self.baseline, self.look, only)
        ]

    def by_judges(self) -> list[PairwiseComparison]:
        return [
            each
            for judge in self.design.all_pairwise
            for each in pairwise_comparisons(self.design, judge, self.pairs, self.arms, self.judges_look)
        ]

    def split(self, column: str, main: str | None) -> Split:
        groups = grouped(self.design.cases, column)
        return Split(
            column=column,
            groups=[self._within(cases, len(groups))._group(value, main) for value, cases in groups.items()],
        )

    def _within(self, cases: list[StudyCase], groups: int) -> "Verdicts":
        names = {case.name for case in cases}
        return replace(
            self,
            design=self.design.model_copy(update={"cases": cases}),
            scores={
                name: {arm: {c.name: known.get(c.name, {}) for c in cases} for arm, known in by_arm.items()}
                for name, by_arm in self.scores.items()
            },
            pairs=[each for each in self.pairs if each.case in names],
            look=replace(self.look, choices=self.look.choices * groups),
            judges_look=replace(self.judges_look, choices=groups),
        )

    def _group(self, value: str | None, main: str | None) -> Group:
        return Group(
            value=value,
            cases=len(self.design.cases),
            scores={arm: mean_of_cases(known) for arm, known in self.scores[main].items()} if main else {},
            comparisons=self.by_evaluator(main) if main else [],
            pairwise=[each.model_copy(update=_WHOLE_STUDY_ONLY) for each in self.by_judges()],
        )


def _after_outage(comparison: ArmComparison) -> ArmComparison:
    """Keep a conclusive verdict. Any other becomes "outage": it needs the unfinished runs, not more cases."""
    if comparison.verdict in ("better", "worse", "same"):
        return comparison
    return comparison.model_copy(
        update={"verdict": "outage", "cases_needed": None, "cases_needed_if_extended": None}
    )

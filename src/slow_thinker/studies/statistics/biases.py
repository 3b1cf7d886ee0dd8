"""Whether voters favour the first place on the ballot, or their own model's plans."""

from collections import defaultdict
from statistics import fmean

import numpy as np

from slow_thinker.models.findings import ALPHA, Bias
from slow_thinker.models.proposal import Vote
from slow_thinker.models.run import RunRecord
from slow_thinker.studies.statistics import inference


class BiasCount:
    """Observed and expected vote shares, grouped so that the groups are independent samples."""

    def __init__(self) -> None:
        # Voter's model (None: all) -> group -> (observed, expected, by chance) for each vote.
        self._votes: dict[str | None, dict[str, list[tuple[float, float, float]]]] = defaultdict(
            lambda: defaultdict(list)
        )

    def add(self, group: str, model: str, observed: float, expected: float, chance: float) -> None:
        for voters in (None, model):
            self._votes[voters][group].append((observed, expected, chance))

    def biases(self) -> list[Bias]:
        models = sorted(model for model in self._votes if model is not None)
        if len(models) < 2:
            return [self._bias(model, ALPHA) for model in models]
        together, *each = (self._bias(model, ALPHA / (len(models) + 1)) for model in (None, *models))
        return [together.model_copy(update={"ambiguous": any(bias.ambiguous for bias in each)}), *each]

    def _bias(self, model: str | None, alpha: float) -> Bias:
        """The excess is ambiguous if other voters also rate these plans above or below chance, and this model
        leans the same way: it may just be a sharper or weaker judge than they are.
        """
        groups = self._votes[model].values()
        observed, expected, chance = np.array([np.mean(votes, axis=0) for votes in groups]).T
        merit = inference.mean_difference(expected, chance)
        return Bias(
            model=model,
            votes=sum(map(len, groups)),
            observed=float(observed.mean()),
            expected=float(expected.mean()),
            excess=inference.mean_difference(observed, expected, alpha),
            ambiguous=merit.excludes_zero and merit.mean * float((observed - chance).mean()) >= 0,
        )


def count_places(count: BiasCount, run: RunRecord) -> None:
    """Without position bias, the first of n plans gets 1/n of the votes. Runs with one seed form one group."""
    for vote in run.votes:
        if len(vote.shown) > 1:
            model = run.config.voter_llm(vote.slot).model
            chance = 1 / len(vote.shown)
            count.add(str(run.seed), model, _share(vote, {vote.shown[0]}), chance, chance)


def count_own_plans(count: BiasCount, case: str, run: RunRecord) -> None:
    """The yardstick is other models' votes on the same ballot, so better plans aren't taken for bias."""
    authors = {proposal.id: run.config.llm_for(proposal.slot).model for proposal in run.proposals}
    ballots = [(vote, run.config.voter_llm(vote.slot).model, set(vote.shown)) for vote in run.votes]
    for vote, model, shown in ballots:
        own = {each for each in shown if authors.get(each) == model}
        others = [other for other, other_model, seen in ballots if other_model != model and seen == shown]
        if own and own != shown and others:
            expected = fmean(_share(other, own) for other in others)
            count.add(case, model, _share(vote, own), expected, len(own) / len(shown))


def _share(vote: Vote, plans: set[str]) -> float:
    """An approval ballot is split among the plans that it approves."""
    return fmean(chosen in plans for chosen in vote.approved or [vote.proposal_id])

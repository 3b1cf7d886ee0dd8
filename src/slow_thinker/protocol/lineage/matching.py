"""The one matcher of steps, which changes, credit and convergence all use."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from slow_thinker.models.proposal import Proposal, Step

if TYPE_CHECKING:
    from slow_thinker.protocol.lineage.similarity import Vocabulary
    from slow_thinker.protocol.lineage.step_scores import Profile


class Matches(NamedTuple):
    """For each step of a plan, its match in another plan."""

    places: list[int]  # In the other plan's steps.
    scores: list[float]  # 0: no match. Up to 1: the similarity. Above 1: settled by a rule.


class Matcher:
    """Matches the steps of one run's plans, reading each plan once.

    A step matches the one that its author says it continues, else the one that it was kept from, else the most
    similar in title and description, if that is similar enough. Two steps may match the same one. A result
    depends on the two plans alone.
    """

    def __init__(self) -> None:
        self._profiles: dict[str, Profile] = {}

    @cached_property
    def vocabulary(self) -> "Vocabulary":
        from slow_thinker.protocol.lineage.similarity import Vocabulary

        return Vocabulary()

    def matches(self, plan: Proposal, others: Sequence[Proposal]) -> list[Matches]:
        """One entry for each of `others`. One call for many plans is much quicker than a call for each."""
        if not (plan.steps and any(other.steps for other in others)):
            return [Matches([0] * len(plan.steps), [0] * len(plan.steps)) for _ in others]
        from slow_thinker.protocol.lineage.step_scores import Profile, best_matches

        for each in (plan, *others):
            if each.id not in self._profiles:
                self._profiles[each.id] = Profile(each.steps, self.vocabulary)
        profiles = [self._profiles[other.id] for other in others]
        return list(map(Matches, *best_matches(self._profiles[plan.id], profiles, self.vocabulary)))

    def pair(self, before: Proposal, after: Proposal) -> dict[str, Step]:
        """For a step of `after`, by id, the step of `before` that it carries on."""
        [(places, scores)] = self.matches(after, [before])
        found = zip(after.steps, places, scores, strict=True)
        return {step.id: before.steps[place] for step, place, score in found if score}

    def overlaps(self, plans: Sequence[Proposal]) -> list[list[float]]:
        """For each two plans, the share of their steps that have a match in the other."""
        matched = []
        for place, plan in enumerate(plans):
            found = self.matches(plan, [*plans[:place], *plans[place + 1 :]])
            matched.append([len(scores) - scores.count(0) for _, scores in found])
            matched[-1].insert(place, len(plan.steps))
        return [
            [
                (matched[i][j] + matched[j][i]) / (len(a.steps) + len(b.steps) or 1)
                for j, b in enumerate(plans)
            ]
            for i, a in enumerate(plans)
        ]


def with_previous(proposals: Iterable[Proposal]) -> Iterator[tuple[Proposal | None, Proposal]]:
    """In order of round and slot, each plan after the latest earlier plan of its slot, if there is one."""
    latest: dict[int, Proposal] = {}
    for proposal in sorted(proposals, key=lambda proposal: (proposal.round, proposal.slot)):
        yield latest.get(proposal.slot), proposal
        latest[proposal.slot] = proposal


def previous_ids(proposals: Iterable[Proposal]) -> dict[str, str | None]:
    """For every step, by id, the id of the step of its slot's previous plan that it carries on."""
    matcher = Matcher()
    found: dict[str, str | None] = {}
    for before, proposal in with_previous(proposals):
        pairs = matcher.pair(before, proposal) if before else {}
        found |= {step.id: pairs[step.id].id if step.id in pairs else None for step in proposal.steps}
    return found

"""Which step of another plan each step matches. It imports numpy, so import it only where it is used."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from slow_thinker.models.proposal import Step
from slow_thinker.protocol.lineage import wording
from slow_thinker.protocol.lineage.similarity import Floats, Vocabulary

# Similarities are measured above the background: what two plans' steps share just by language and subject.
CLEAR = 0.3  # This is a match, whatever the rest of the two plans is like.
RELATED = 0.13  # Two plans are related if their steps' median best similarity reaches this.
# In related plans, this share of that median is enough, so a thorough rewrite lowers the bar.
SHARE_OF_MEDIAN = 0.4
HIGHEST_BAR, HIGHEST_BAR_IF_OUTDONE = 0.15, 0.25  # Outdone: another step matches the same one better.
# Short texts are alike by chance, so they must be almost the same or share about this many words.
ALMOST_THE_SAME = 0.8
SHARED_WORDS, SHARED_WORDS_IF_RELATED = 2.3, 1.1
# Scores of matches made by a rule, weakest first. All are above any similarity.
SAME_DESCRIPTION, SAME_WORDING, KEPT, STATED = 2, 4, 8, 16


class Profile:
    """What is compared of one plan."""

    def __init__(self, steps: Sequence[Step], vocabulary: Vocabulary) -> None:
        self.vectors = vocabulary.vectors([(step.title, step.description) for step in steps])
        self.places = {step.id: place for place, step in enumerate(steps)}
        self.references = [
            (place, step.parent_id, KEPT) for place, step in enumerate(steps) if step.parent_id
        ]
        self.references += [
            (place, each, STATED) for place, step in enumerate(steps) for each in step.continues
        ]
        self.designations = _designations(steps)
        titles = [wording.key(step.title) for step in steps]
        descriptions = [step.description.strip() for step in steps]
        uses = Counter(descriptions)
        self.titles = _places(titles)
        # A description identifies no step if several have it, or if it is as short as "Do it."
        self.descriptions = {
            text: place
            for place, text in enumerate(descriptions)
            if uses[text] == 1 and len(wording.terms(text[:40])) > 2
        }
        # Repeats of one step pair up in order.
        self.wordings = {
            (text, repeat): place
            for text, places in _places(map("\n".join, zip(titles, descriptions, strict=True))).items()
            for repeat, place in enumerate(places)
        }


def _designations(steps: Sequence[Step]) -> dict[str, tuple[NDArray[np.int_], NDArray[np.str_]]]:
    """For each name, such as "floor": how many numbers each step's title gives it, and which."""
    titles = [wording.designations(step.title) for step in steps]
    found = {}
    for name in set().union(*titles):
        numbers = [title.get(name, []) for title in titles]
        found[name] = (
            np.array([len(each) for each in numbers]),
            np.array([" ".join(each) for each in numbers]),
        )
    return found


def _places(texts: Iterable[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for place, text in enumerate(texts):
        found.setdefault(text, []).append(place)
    return found


def _apply_rules(scores: Floats, plan: Profile, other: Profile) -> None:
    for title in plan.titles.keys() & other.titles.keys():
        for row in plan.titles[title]:
            for column in other.titles[title]:
                scores[row, column] = (1 + scores.item(row, column)) / 2
    for text in plan.descriptions.keys() & other.descriptions.keys():
        scores[plan.descriptions[text], other.descriptions[text]] = SAME_DESCRIPTION
    # Floor 1 is not floor 2, but "floor 1 and floor 2" may carry on either.
    for name in plan.designations.keys() & other.designations.keys():
        (counts, numbers), (other_counts, other_numbers) = plan.designations[name], other.designations[name]
        scores[:, : len(other_counts)][
            (counts[:, None] == other_counts) & (numbers[:, None] != other_numbers)
        ] = 0
    for same in plan.wordings.keys() & other.wordings.keys():
        scores[plan.wordings[same], other.wordings[same]] = SAME_WORDING
    for row, step_id, score in plan.references:
        if step_id in other.places:
            scores[row, other.places[step_id]] += score


def _above_background(cosines: Floats, sizes: NDArray[np.int_]) -> Floats:
    """The background of two plans is their steps' mean similarity, leaving out each step's best."""
    rest = cosines.sum(axis=(1, 2), dtype=float) - cosines.max(axis=2).sum(axis=1, dtype=float)
    background = (rest / np.maximum(cosines.shape[1] * (sizes - 1), 1)).clip(0, CLEAR)[:, None, None]
    return np.asarray(((cosines - background) / (1 - background)).clip(0), np.float32)


def _choose(
    scores: Floats, firm: NDArray[np.bool_], sizes: NDArray[np.int_]
) -> tuple[NDArray[np.int_], Floats]:
    """Each step's best match and its score, 0 if too weak. Unless the plans are related, only `firm` scores count."""
    firm_scores = scores * firm
    # The median is over the steps of the shorter plan, since a plan that grew or shrank is still related.
    size = scores.shape[1]
    mine, theirs = (-np.sort(-firm_scores.max(axis=axis)) for axis in (2, 1))
    median = np.where(sizes < size, theirs[np.arange(len(sizes)), sizes // 2], mine[:, size // 2])[:, None]
    related = median >= RELATED
    scores = np.where(related[:, :, None], scores, firm_scores)
    best, places = scores.max(axis=2), scores.argmax(axis=2)
    outdone = ((places[:, :, None] == places[:, None, :]) & (best[:, :, None] < best[:, None, :])).any(axis=2)
    bar = np.minimum(SHARE_OF_MEDIAN * median, np.where(outdone, HIGHEST_BAR_IF_OUTDONE, HIGHEST_BAR))
    return places, best * (best >= np.where(related, bar, CLEAR))


def best_matches(
    plan: Profile, others: Sequence[Profile], vocabulary: Vocabulary
) -> tuple[list[list[int]], list[list[float]]]:
    """For each other plan and each step of `plan`: the place of its match, and the score, which is 0 for none."""
    cosines = vocabulary.cosines(plan.vectors, [other.vectors for other in others])
    sizes = np.array([len(other.vectors.lengths) for other in others])
    lengths = np.zeros((len(others), 1, cosines.shape[2]), np.float32)
    for row, other in zip(lengths, others, strict=True):
        row[0, : len(other.vectors.lengths)] = other.vectors.lengths
    mine = plan.vectors.lengths[:, None]
    shared = (
        cosines * 2 * mine * lengths / np.maximum(mine + lengths, 1)
    )  # By the harmonic mean of the lengths.
    shared[cosines >= ALMOST_THE_SAME] = SHARED_WORDS
    similarities = _above_background(cosines, sizes) * (shared >= SHARED_WORDS_IF_RELATED)
    scores = similarities.copy()
    for each, other in zip(scores, others, strict=True):
        _apply_rules(each, plan, other)
    places, best = _choose(scores, (shared >= SHARED_WORDS) | (scores > similarities), sizes)
    return places.tolist(), best.tolist()

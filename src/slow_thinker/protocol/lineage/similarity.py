"""Cosine similarity of TF-IDF vectors. It imports numpy, so import it only where it is used."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

import numpy as np
from numpy.typing import NDArray

from slow_thinker.protocol.lineage import wording

_TITLE_COUNT = 3  # A term in a title counts as this many in a description.

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Vectors:
    """A sparse matrix with a unit row for each text."""

    rows: NDArray[np.int32]
    terms: NDArray[np.int32]
    values: Floats
    lengths: Floats  # About how many distinct content words each text has.


class Vocabulary:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._weights = np.zeros(0)
        self._sizes = np.zeros(0)

    def vectors(self, texts: Sequence[tuple[str, str]]) -> Vectors:
        """For the titles and descriptions of one plan.

        A term's rarity is taken within that plan alone, so no other plan changes how two plans compare.
        """
        found = [
            wording.terms(title) * _TITLE_COUNT + wording.terms(description) for title, description in texts
        ]
        numbers = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(found)), np.int64)
        if new := len(self._numbers) - len(self._weights):
            unseen = list(islice(reversed(self._numbers), new))[::-1]
            self._weights = np.append(self._weights, [wording.term_weight(term) for term in unseen])
            self._sizes = np.append(self._sizes, [wording.term_size(term) for term in unseen])
        size = len(texts)
        cells = numbers * size + np.repeat(np.arange(size), [len(each) for each in found])
        cells, counts = np.unique(cells, return_counts=True)
        terms, rows = np.divmod(cells, size)
        values = self._weights[terms] * np.sqrt(counts) * np.log((size + 1) / np.bincount(terms)[terms])
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        lengths = np.bincount(rows, self._sizes[terms], size)
        return Vectors(
            rows.astype(np.int32),
            terms.astype(np.int32),
            values.astype(np.float32),
            lengths.astype(np.float32),
        )

    def cosines(self, one: Vectors, others: Sequence[Vectors]) -> Floats:
        """Indexed by other plan, text of `one` and text of the other plan. Shorter plans are padded with 0."""
        terms, columns = np.unique(one.terms, return_inverse=True)
        column_of = np.full(
            len(self._numbers), len(terms)
        )  # A spare column takes the terms that `one` lacks.
        column_of[terms] = np.arange(len(terms))
        width = len(terms) + 1
        mine = np.zeros((len(one.lengths), width), np.float32)
        mine[one.rows, columns] = one.values
        found = np.zeros((len(others), len(mine), max(len(other.lengths) for other in others)), np.float32)
        for scores, other in zip(found, others, strict=True):
            size = len(other.lengths)
            theirs = np.zeros(size * width, np.float32)
            theirs[other.rows * width + column_of.take(other.terms)] = other.values
            scores[:, :size] = mine @ theirs.reshape(size, width).T
        return found.round(4)

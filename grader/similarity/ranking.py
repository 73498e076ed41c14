"""Ranks pairs of submissions by the uncommon fragments that they share."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import log, sqrt

import numpy as np
from msgspec import Struct

type _Row = np.ndarray[tuple[int], np.dtype[np.float64]]

_LOWEST_LISTED = 0.05
_LITTLE_EVIDENCE = 2  # about one line of code, which can be alike by chance


class Pair(Struct, frozen=True):
    """Two submissions, by their positions, and a similarity from 0 to 1."""

    first: int
    second: int
    similarity: float


class Index:
    """Knows which submissions hold each fragment."""

    def __init__(self, submissions: Iterable[set[int]]) -> None:
        self._holders: dict[int, list[int]] = defaultdict(list)
        self._size = 0
        for fragments in submissions:
            for fragment in fragments:
                self._holders[fragment].append(self._size)
            self._size += 1

    def weight(self, fragment: int) -> float:
        """Return from 1 for a fragment that two hold, down to 0 for one that all or none do."""
        return self._rarity(len(self._holders[fragment])) if fragment in self._holders else 0

    def pairs(self) -> list[Pair]:
        """Return the pairs that are more alike than either is to the crowd, likeliest first."""
        crowd = min(max(self._size // 3, 6), 12)
        usual, close = [], []
        for first, (likeness, evidence) in enumerate(self._rows()):
            nearest = np.argsort(-likeness, kind="stable")[:crowd]
            usual.append(likeness[nearest[-1]])
            close += [(first, int(n), likeness[n], evidence[n]) for n in nearest if n > first]
        found = []
        for first, second, alike, amount in close:
            floor = max(usual[first], usual[second])
            beyond = (alike - floor) / max(1 - floor, 1e-3)
            similarity = round(float(beyond * -np.expm1(-amount / _LITTLE_EVIDENCE)), 3)
            if similarity >= _LOWEST_LISTED:
                found.append(Pair(first, second, similarity))
        return sorted(found, key=lambda pair: (-pair.similarity, pair.first, pair.second))

    def _rarity(self, holders: int) -> float:
        return (1 - log(max(holders - 1, 1), max(self._size - 1, 2))) ** 2

    def _rows(self) -> Iterator[tuple[_Row, _Row]]:
        """Yield, for each submission, its likeness to every other, and the evidence for that."""
        sizes = np.zeros(self._size)
        held = defaultdict(list)
        # Fragments with the same holders are one idiom, and count for less than their number.
        for holders, count in Counter(map(tuple, self._holders.values())).items():
            idiom = np.array(holders), sqrt(count), self._rarity(len(holders))
            sizes[idiom[0]] += idiom[1]
            for holder in holders:
                held[holder].append(idiom)
        for first in range(self._size):
            shared, evidence = np.zeros((2, self._size))
            for positions, size, rarity in held[first]:
                shared[positions] += size
                evidence[positions] += size * rarity
            evidence[first] = 0
            # Each side is measured alone, so that padding one of them hides at most half.
            sides = [evidence / (evidence + own - shared + 1e-6) for own in (sizes[first], sizes)]
            yield (sides[0] + sides[1]) / 2, evidence

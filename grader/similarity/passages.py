"""Lines up the parts of two submissions that are alike, for a person to read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct

from grader.similarity.fragments import Block

_MAX_PASSAGES = 30
_MAX_LINES = 300
_MAX_COLUMNS = 400
_LEAST_WEIGHT = 0.02  # of the pair's heaviest passage


class Line(Struct, frozen=True):
    number: int
    text: str
    shared: bool


class Excerpt(Struct, frozen=True):
    file: str
    cell: int | None
    lines: tuple[Line, ...]
    omitted: int  # lines


def passages(
    left: Iterable[Block], right: Iterable[Block], weight: Callable[[int], float]
) -> list[tuple[Excerpt, Excerpt]]:
    """Pair each statement on the left with its nearest on the right, the most telling first."""
    candidates = list(right)
    holders = defaultdict(list)
    for position, block in enumerate(candidates):
        for fragment in block.fragments:
            holders[fragment].append(position)
    matches = []
    for block in left:
        shared: dict[int, float] = defaultdict(float)
        for fragment in block.fragments:
            for position in holders[fragment][:_MAX_PASSAGES]:
                shared[position] += weight(fragment)
        if shared:
            nearest = max(shared, key=shared.__getitem__)
            matches.append((shared[nearest], block, candidates[nearest]))
    matches.sort(key=lambda match: -match[0])
    return [
        (_excerpt(one, other, weight), _excerpt(other, one, weight))
        for amount, one, other in matches[:_MAX_PASSAGES]
        if amount > _LEAST_WEIGHT * matches[0][0]
    ]


def _excerpt(block: Block, other: Block, weight: Callable[[int], float]) -> Excerpt:
    """Mark the lines of which most is also in the other block, the staff's code aside."""
    balance: Counter[int] = Counter()
    for fragment, numbers in block.fragments.items():
        for number in numbers if weight(fragment) else ():
            balance[number] += 1 if fragment in other.fragments else -1
    text = block.cell.text.split("\n")
    lines = tuple(
        Line(number, text[number - 1][:_MAX_COLUMNS], balance[number] > 0)
        for number in block.lines[:_MAX_LINES]
    )
    return Excerpt(block.file, block.cell.number, lines, len(block.lines) - len(lines))

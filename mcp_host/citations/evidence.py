"""Where one source holds the parts of one claim, and which passage shows the most of them."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from mcp_host.citations.excerpt import PASSAGE_LENGTH, Excerpt
from mcp_host.citations.parts import Part, Word

_CANDIDATES = 8


class Evidence:
    """The parts of a claim that each sentence of a source holds."""

    def __init__(self, source: int, excerpt: Excerpt, parts: list[Part]) -> None:
        self.source = source
        self.excerpt = excerpt
        self.by_place: defaultdict[int, set[Part]] = defaultdict(set)
        for part in parts:
            for place in part.places(excerpt):
                self.by_place[place].add(part)

    @cached_property
    def best(self) -> range:
        """The run of sentences that fits in a passage and holds the most parts."""
        anchors = heapq.nlargest(_CANDIDATES, self.by_place, key=lambda at: len(self.by_place[at]))
        runs = dict.fromkeys(run for anchor in anchors or [0] for run in self._runs_around(anchor))
        return max(runs, key=self.score)

    @property
    def passage(self) -> str:
        spans = self.excerpt.spans
        return self.excerpt.text[spans[self.best[0]][0] : spans[self.best[-1]][1]].strip()

    def score(self, run: range) -> tuple[int, int]:
        """Return how much of the claim the run holds, and then how much its best sentence does."""
        held = [self.by_place[place] for place in run if place in self.by_place]
        # A person looks first for the figures, dates and quotations, so those count twice.
        total = sum(1 if isinstance(part, Word) else 2 for part in set().union(*held))
        return total, max(map(len, held), default=0)

    def _runs_around(self, anchor: int) -> Iterator[range]:
        """Yield each run that starts with a part, reaches the anchor and has no room for more."""
        spans = self.excerpt.spans
        for first in range(anchor, -1, -1):
            if spans[anchor][1] - spans[first][0] > PASSAGE_LENGTH:
                return
            if first == anchor or first in self.by_place:
                start, stop = first, anchor + 1
                while stop < len(spans) and spans[stop][1] - spans[start][0] <= PASSAGE_LENGTH:
                    stop += 1
                while start and spans[stop - 1][1] - spans[start - 1][0] <= PASSAGE_LENGTH:
                    start -= 1
                yield range(start, stop)

"""Decides whether enough of a claim's wording is in its sources."""

from mcp_host.citations.parts import Part, Word

# A long page holds most words somewhere, so only those in a few sentences count.
_SENTENCES = 4
_PARTS_PER_SENTENCE = 10  # a very long claim may draw on more of them
# The wording is missing when the share of parts outside those sentences passes the limit.
# Each name among them adds to the share, because a paraphrase changes words but keeps names.
_LIMIT = 0.43
_NAME_WEIGHT = 0.075


def missing_wording(parts: list[Part], sentences: list[set[Part]], sources: int) -> list[Part]:
    """Return the parts outside the sentences that hold the most, if they are too many."""
    left = set(parts)
    for _ in range(max(_SENTENCES + sources - 1, len(parts) // _PARTS_PER_SENTENCE)):
        left -= max(sentences, key=lambda held: len(held & left), default=set())
    names = sum(isinstance(part, Word) and part.is_name for part in left)
    share = len(left) / (len(parts) + 1) + _NAME_WEIGHT * names
    # One sentence with all of the words but a name is likely to be about something else.
    is_renamed = names > 0 and any(len(held) + names == len(parts) for held in sentences)
    is_missing = share > _LIMIT or is_renamed or len(left) == len(parts)
    return [part for part in parts if part in left] if is_missing else []

"""Finds texts that are nearly the same, without comparing every pair.

The texts are sorted in three ways, and each is compared only with its nearest neighbours. Two texts
that differ a little are neighbours by their beginnings, by their ends or by their rarest words.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

LEAST_ALIKE = 85  # per cent
_NEIGHBOURS = 3
_EACH_END = 400  # characters. Of a longer text, only this much of each end is compared
_RAREST = 8  # words


class Sample(NamedTuple):
    """As much of a text as is compared."""

    text: str
    length: int  # of the whole

    @classmethod
    def of(cls, line: str) -> "Sample":
        is_long = len(line) > 2 * _EACH_END
        return cls((line[:_EACH_END] + line[-_EACH_END:] if is_long else line).lower(), len(line))


class NearPair(NamedTuple):
    first: int  # positions among the samples
    second: int
    alike: int  # per cent


def near_pairs(samples: Sequence[Sample]) -> list[NearPair]:
    """Pair each text with the one most like it, if that is near enough. The nearest come first."""
    if len(samples) < 2:
        return []
    from rapidfuzz import fuzz  # only two commands need it

    texts = [each.text for each in samples]
    nearest: dict[int, NearPair] = {}
    for sort_key, score in (
        (str, fuzz.ratio),
        (_backwards, fuzz.ratio),
        (_rarest_words_among(texts), fuzz.token_sort_ratio),  # ignores the order of the words
    ):
        for one, other in _neighbours(texts, sort_key):
            shorter, longer = sorted((samples[one].length, samples[other].length))
            at_best = 200 * shorter / (shorter + longer)
            if at_best < LEAST_ALIKE:
                continue
            if alike := score(texts[one], texts[other], score_cutoff=LEAST_ALIKE):
                pair = NearPair(min(one, other), max(one, other), int(min(alike, at_best)))
                for each in (one, other):
                    if each not in nearest or nearest[each].alike < pair.alike:
                        nearest[each] = pair
    return sorted(set(nearest.values()), key=lambda pair: (-pair.alike, pair))


def _neighbours(texts: Sequence[str], sort_key: Callable[[str], str]) -> Iterator[tuple[int, int]]:
    order = sorted(range(len(texts)), key=lambda position: sort_key(texts[position]))
    for distance in range(1, _NEIGHBOURS + 1):
        yield from zip(order, order[distance:], strict=False)


def _backwards(text: str) -> str:
    return text[:-100:-1]


def _rarest_words_among(texts: Sequence[str]) -> Callable[[str], str]:
    """Return a sort key. It leaves out a word that only one text has, which tells of no other."""
    texts_with: Counter[str] = Counter()
    for text in texts:
        texts_with.update(set(text.split()))
    shared = sorted((number, word) for word, number in texts_with.items() if number > 1)
    rank = {word: position for position, (_, word) in enumerate(shared)}

    def rarest_words(text: str) -> str:
        return " ".join(sorted(rank.keys() & text.split(), key=rank.__getitem__)[:_RAREST])

    return rarest_words

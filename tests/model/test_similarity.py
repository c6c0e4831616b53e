import random

import pytest
from rapidfuzz import fuzz

from memadmin.model.similarity import Sample, near_pairs

LONG = " ".join(f"word{n}" for n in range(400))


def pairs(*texts):
    return {(first, second) for first, second, _ in near_pairs([Sample.of(each) for each in texts])}


@pytest.mark.parametrize(
    ("one", "other", "are_near"),
    [
        ("leaves at 6", "leaves at 9", True),
        ("User prefers dark mode", "The user prefers dark mode.", True),
        ("LIKES TEA", "likes tea", True),
        ("likes tea and coffee", "likes coffee and tea", True),
        ("電車は毎朝六時に出発します", "電車は毎朝九時に出発します", True),
        (LONG, LONG.replace("word200", "other"), True),
        (LONG, LONG[:1000] + LONG[-1000:], False),
        ("User likes cats", "User likes dogs", False),
        ("Ada lives in Leeds", "Deploy only on Mondays", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_near(one, other, are_near):
    assert bool(pairs(one, other)) == are_near


def test_edits_are_found_among_many_texts_with_few_comparisons(monkeypatch):
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(1500)]
    texts = [["the", "user", *chance.choices(words, k=16)] for _ in range(1500)]
    for number, positions in enumerate([(0,), (9,), (17,), (0, 17)] * 25):
        texts.append(["edit" if n in positions else word for n, word in enumerate(texts[number])])
    scored = []
    for name in ("ratio", "token_sort_ratio"):
        score = getattr(fuzz, name)
        monkeypatch.setattr(fuzz, name, lambda *a, f=score, **k: scored.append(1) or f(*a, **k))
    found, planted = pairs(*map(" ".join, texts)), [(n, 1500 + n) for n in range(100)]
    assert found <= set(planted)
    missed = [first for first, second in planted if (first, second) not in found]
    assert len(missed) <= 5
    assert all(each % 4 == 3 for each in missed)  # those were changed at both ends
    assert len(scored) < 10 * len(texts)

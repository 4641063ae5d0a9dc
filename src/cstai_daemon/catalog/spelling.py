"""What a misspelt English word may have been."""

import re
from collections import defaultdict
from functools import cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from cstai_daemon.catalog.words import DATA

ONE_SLIP = 0.9
_TWO_SLIPS = 0.7
# For an ordinary word, which is less likely meant than one of the catalog's.
_ORDINARY = 0.8
_SHORTEST_WORD = 4
# A shorter word may only swap or double a letter, or much nonsense would become an ordinary word.
_SHORTEST_FOR_ANY_EDIT = 7
# In order, these give one spelling to words that sound alike.
_SOUNDS = [
    (re.compile(letters), sound)
    for letters, sound in (
        ("ph", "f"),
        ("[st]ion", "shun"),
        ("c(?=[eiy])|z", "s"),
        ("c(?!h)|q", "k"),
        ("x", "ks"),
        ("igh|y", "i"),
        ("ea|ie|ei", "e"),
        (r"(\w)\1", r"\1"),
        (r"(?<=\w\w\w)e(?=s?\b)", ""),
    )
]


def corrections(word: str, catalog_words: list[str]) -> dict[str, float]:
    """Words that are typed or that sound nearly like `word`, each with a strength."""
    if not word.isalpha() or len(word) < _SHORTEST_WORD:
        return {}
    found = {}
    ordinary = _by_initial().get(word[0], [])
    for spelling, _, _ in process.extract(word, ordinary, scorer=OSA.distance, score_cutoff=1):
        if len(word) >= _SHORTEST_FOR_ANY_EDIT or set(word) == set(spelling):
            found[spelling] = _ORDINARY
    allowed = 1 if len(word) < 7 else 2
    close = process.extract(word, catalog_words, scorer=OSA.distance, score_cutoff=allowed)
    for spelling, edits, _ in close:
        # Few people miss the first letter, and nonsense that is two edits away often does.
        if edits == close[0][1] and spelling[0] == word[0]:
            found[spelling] = ONE_SLIP if edits == 1 else _TWO_SLIPS
        elif edits == 1 and len(word) > _SHORTEST_WORD:
            found[spelling] = _TWO_SLIPS
    found |= dict.fromkeys(_by_sound().get(_sound(word), ()), ONE_SLIP)
    found.pop(word, None)
    return found


def _sound(text: str) -> str:
    for letters, sound in _SOUNDS:
        text = letters.sub(sound, text)
    return text


@cache
def _common_words() -> list[str]:
    """The commonest first."""
    return (DATA / "common_words.txt").read_text(encoding="utf-8").split()


@cache
def _by_initial() -> dict[str, list[str]]:
    groups = defaultdict(list)
    for word in _common_words():
        groups[word[0]].append(word)
    return groups


@cache
def _by_sound() -> dict[str, list[str]]:
    groups = defaultdict(list)
    words = _common_words()
    for sound, word in zip(_sound(" ".join(words)).split(" "), words, strict=True):
        groups[sound].append(word)
    return groups

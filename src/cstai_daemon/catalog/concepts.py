"""Reading a query: each of its words becomes a concept, with the catalog words that can meet it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from cstai_daemon.catalog.index import Index
from cstai_daemon.catalog.lexicon import Entry, chinese, english, look_up, segment
from cstai_daemon.catalog.words import DATA, STOP_WORDS, fold, is_chinese, stem, term_of
from cstai_daemon.core.errors import InputError

MAX_TERMS = 256
ACRONYMS = frozenset(
    {"dns", "iban", "ip", "pdf", "qr", "seo", "serp", "sms", "ssl", "url", "vat", "vin"}
)

_VAGUE_TERMS = frozenset(map(term_of, (DATA / "vague_words.txt").read_text("utf-8").split()))

_OTHER_FORM = 0.85
_CORRECTED = (1.0, 0.9, 0.7)  # By the number of edits.
_DOUBTED = 0.8  # For correcting a word that may be meant as it is.
_SIBLING_POWER = 1.25
# A word this common is meant as typed, however close it is to another.
_SURELY_SPELT_ZIPF = 3.0
_LONGEST_SLIP = 16
# The segmenter cuts a name that it does not know into single characters.
_MOST_PIECES = 4
_SHORT_PREFIX = re.compile(r"\b([a-z]{1,2})-([a-z]+)")  # As in e-mail and to-do.

Link = Literal["same", "spelling", "meaning"]


class Sense(NamedTuple):
    """Catalog words that together meet a concept, and how surely (0 to 1)."""

    words: tuple[str, ...]
    strength: float
    link: Link


@dataclass
class Concept:
    word: str
    senses: list[Sense]
    """The surest first, once `read_query` is done."""
    zipf: float = 0.0
    required: bool = False
    """No record can do without it."""
    vague: bool = False
    """Any record can do without it, as with "free" and "data"."""


def read_query(query: str, index: Index) -> list[Concept]:
    def unhyphenated(match: re.Match[str]) -> str:
        joined = match[1] + match[2]
        return joined if joined in index.terms else match[0]

    words = _rejoined(segment(_SHORT_PREFIX.sub(unhyphenated, fold(query))))
    terms = {term_of(word): word for word in words if word not in STOP_WORDS}
    if len(terms) > MAX_TERMS:
        raise InputError("INVALID_ARGUMENT", f"query: has more than {MAX_TERMS} different terms")
    concepts = {term: _concept(word, index) for term, word in terms.items()}
    for pair in dict.fromkeys(pairwise(words)):
        senses = list(_phrase_senses(*pair, index))
        for concept in (concepts.get(term_of(word)) for word in pair):
            if concept and not concept.required:
                concept.senses += senses
    _trim(list(concepts.values()))
    return list(concepts.values())


def expansion(concepts: list[Concept]) -> list[str]:
    """The query's words, then the words that stand in for them, the surest first."""
    senses = sorted((s for c in concepts for s in c.senses), key=lambda sense: -sense.strength)
    words = [concept.word for concept in concepts] + [w for sense in senses for w in sense.words]
    return list(dict.fromkeys(words))[:MAX_TERMS]


def _trim(concepts: list[Concept]) -> None:
    """Sort the senses. A long query loses its weakest, and is not refused for our expansion."""
    kept = set(expansion(concepts))
    for concept in concepts:
        surest: dict[tuple[str, ...], Sense] = {}
        for sense in sorted(concept.senses, key=lambda sense: -sense.strength):
            if sense.link == "same" or kept.issuperset(sense.words):
                surest.setdefault(sense.words, sense)
        concept.senses = list(surest.values())


def _rejoined(words: list[str]) -> list[str]:
    """Chinese neighbours are one word if the lexicon knows them as one."""
    joined: list[str] = []
    for word in words:
        joined.append(word)
        for count in range(min(_MOST_PIECES, len(joined)), 1, -1):
            if _is_compound(joined[-count:]):
                joined[-count:] = ["".join(joined[-count:])]
                break
    return joined


def _is_compound(pieces: list[str]) -> bool:
    first = pieces[0]
    return is_chinese(first) and first not in STOP_WORDS and bool(chinese().get("".join(pieces)))


def _concept(word: str, index: Index) -> Concept:
    acronym = word if word in ACRONYMS else word.removesuffix("s")
    if acronym in ACRONYMS:
        return Concept(word, list(_forms(acronym, 1.0, "same", index)), required=True)
    term, entry = term_of(word), look_up(word)
    senses = list(_forms(word, 1.0, "same", index))
    meanings = list(_meanings(entry, 1.0, index)) if entry else []
    if term in index.postings:
        # Where the catalog has the word itself, its looser neighbours are mostly its siblings,
        # as "dog" is to "cat".
        meanings = [s._replace(strength=s.strength**_SIBLING_POWER) for s in meanings]
    elif not is_chinese(word):
        listed = english().get(term)
        if not listed or listed.zipf < _SURELY_SPELT_ZIPF:
            senses += _corrections(word, _DOUBTED if listed or senses else 1.0, index)
        if not (senses or entry) and (entry := _meant(word)):
            meanings = list(_meanings(entry, _CORRECTED[1], index))
    # A single character is more often a part of a word than a need of its own.
    vague = term in _VAGUE_TERMS or len(word) == 1
    return Concept(word, senses + meanings, entry.zipf if entry else 0.0, vague=vague)


def _forms(word: str, strength: float, link: Link, index: Index) -> Iterator[Sense]:
    own = term_of(word)
    for term, spelling in index.families.get(stem(word), {}).items():
        yield Sense((spelling,), strength if term == own else strength * _OTHER_FORM, link)


def _meanings(entry: Entry, trust: float, index: Index) -> Iterator[Sense]:
    for phrase, strength in entry.senses.items():
        wanted = phrase.split()
        if words := tuple(filter(None, (_nearest_form(word, index) for word in wanted))):
            yield Sense(words, strength * trust * len(words) / len(wanted), "meaning")


def _nearest_form(word: str, index: Index) -> str | None:
    if word in index.terms:
        return word
    family = index.families.get(stem(word), {})
    return family.get(term_of(word)) or next(iter(family.values()), None)


def _corrections(word: str, trust: float, index: Index) -> Iterator[Sense]:
    if not word.isalpha() or len(word) < 4:
        return
    allowed = 1 if len(word) < 7 else 2
    close = process.extract(word, index.spellings, scorer=OSA.distance, score_cutoff=allowed)
    for spelling, edits, _ in close:
        # Few people miss the first letter, and nonsense that is two edits away often does.
        if edits == close[0][1] and (spelling[0] == word[0] or (edits == 1 and len(word) > 4)):
            strength = trust * _CORRECTED[int(edits)]
            yield from _forms(spelling, strength, "spelling", index)
            if entry := look_up(spelling):
                yield from _meanings(entry, strength, index)
    for cut in range(3, min(len(word) - 2, 20)):
        if word[:cut] in index.terms and word[cut:] in index.terms:
            yield Sense((word[:cut], word[cut:]), trust * _CORRECTED[1], "spelling")


def _meant(word: str) -> Entry | None:
    """The commonest word of the lexicon that has two letters swapped, or one doubled or not.

    Any looser edit would turn too much nonsense into one of the lexicon's many words.
    """
    if not word.isalpha() or not 4 <= len(word) <= _LONGEST_SLIP:
        return None
    spellings = []
    for at in range(1, len(word)):
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        spellings.append(head + tail[:1] + letter + tail[1:])
        spellings.append(head + tail if head.endswith(letter) else head + 2 * letter + tail)
    entries = filter(None, (english().get(term_of(spelling)) for spelling in spellings))
    common = [entry for entry in entries if entry.zipf >= _SURELY_SPELT_ZIPF]
    return max(common, key=lambda entry: entry.zipf, default=None)


def _phrase_senses(first: str, second: str, index: Index) -> Iterator[Sense]:
    """What two neighbours mean together: "real time" is "realtime", "gas station" is "fuel"."""
    if term_of(first + second) in index.postings:
        yield from _forms(first + second, _CORRECTED[1], "spelling", index)
    if entry := english().get(f"{term_of(first)} {term_of(second)}"):
        yield from _meanings(entry, 1.0, index)

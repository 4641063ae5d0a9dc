"""How well each record meets one concept, and how much that concept matters."""

from typing import NamedTuple

from cstai_daemon.catalog.concepts import Concept, Sense
from cstai_daemon.catalog.index import Field, Index

_FIELD_WEIGHTS = {
    Field.NAME: 0.91,
    Field.ALIASES: 0.86,
    Field.TAGS: 0.86,
    Field.CATEGORIES: 0.81,
    Field.DESCRIPTION: 0.76,
}
_FURTHER_FIELD = 0.015
# How much of what is still missing each further sense supplies.
_CORROBORATION = 0.5
_VAGUE_WORTH = 0.4
_TOPIC_RECORDS = 3
# A record that has the very word is at least this near, even one that the lexicon does not know.
_LEAST_NEARNESS = 0.4
_LINKS = {"same": "", "spelling": " (read for '{}')", "meaning": " (for '{}')"}


def _mask_weight(mask: int) -> float:
    weights = [_FIELD_WEIGHTS[field] for field in Field(mask)]
    return max(weights) + _FURTHER_FIELD * (len(weights) - 1) if weights else 0.0


_MASK_WEIGHTS = [_mask_weight(mask) for mask in range(1 << len(Field))]


class Match(NamedTuple):
    concept: Concept
    worth: float
    """More the fewer records meet the concept and the rarer its word is in ordinary speech."""
    quality: dict[int, float]
    """From 0 to 1, for each record that meets it at all."""
    nearness: dict[int, float]
    """From 0 to 1, for those and for each other record whose subject as a whole is near it."""


def match_concept(concept: Concept, index: Index) -> Match:
    met = [(sense.strength, _records_with(sense, index)) for sense in concept.senses]
    rarity = index.rarity(sum(len(found) for strength, found in met if strength == met[0][0]))
    quality: dict[int, float] = {}
    for strength, found in met:
        # A stand-in that is much commoner than the word itself is vaguer than it.
        strength *= min(1.0, index.rarity(len(found)) / rarity + 0.15)
        for position, weight in found.items():
            value = strength * weight
            if earlier := quality.get(position):
                high, low = (value, earlier) if value > earlier else (earlier, value)
                value = high + _CORROBORATION * low * (1 - high)
            quality[position] = value
    # Falls from 1 for a word as rare as "geology" to 0.3 for one as common as "people".
    unusual = max(0.3, min(1.0, 1 - 0.3 * (concept.zipf - 3.8)))
    worth = rarity * (_VAGUE_WORTH * unusual if concept.vague else unusual)
    return Match(concept, worth, quality, _nearness(concept, quality, index))


def _nearness(concept: Concept, quality: dict[int, float], index: Index) -> dict[int, float]:
    nearness = {position: _LEAST_NEARNESS * value for position, value in quality.items()}
    for entry, trust in concept.entries:
        for number, value in entry.records():
            if (position := index.known.get(number)) is not None:
                nearness[position] = max(trust * value, nearness.get(position, 0.0))
    return nearness


def is_topic(concept: Concept, index: Index) -> bool:
    """Whether several records are named or filed by this very word."""
    if not concept.senses or concept.senses[0].strength < 1:
        return False
    masks = _postings(concept.senses[0], index)[0].values()
    titles = int(Field.NAME | Field.CATEGORIES)
    return sum(1 for mask in masks if mask & titles) >= _TOPIC_RECORDS


def reason(match: Match, position: int, index: Index) -> str:
    concept = match.concept
    for sense in concept.senses:
        masks = [posting.get(position, 0) for posting in _postings(sense, index)]
        if any(masks):
            words = " ".join(word for word, mask in zip(sense.words, masks, strict=True) if mask)
            field = str(next(iter(Field(max(masks)))).name).lower()
            return f"'{words}' in {field}{_LINKS[sense.link].format(concept.word)}"
    if position in match.nearness:
        return f"a subject near '{concept.word}'"
    return f"nothing for '{concept.word}'"


def _postings(sense: Sense, index: Index) -> list[dict[int, int]]:
    return [index.postings[index.terms[word]] for word in sense.words]


def _records_with(sense: Sense, index: Index) -> dict[int, float]:
    """The weight of the fields in which each record has the sense; little for part of a phrase."""
    postings = _postings(sense, index)
    if len(postings) == 1:
        return {position: _MASK_WEIGHTS[mask] for position, mask in postings[0].items()}
    shares: dict[int, float] = {}
    rarities = [index.rarity(len(posting)) for posting in postings]
    for posting, rarity in zip(postings, rarities, strict=True):
        share = rarity / sum(rarities)
        for position, mask in posting.items():
            shares[position] = shares.get(position, 0.0) + share * _MASK_WEIGHTS[mask]
    whole = _FIELD_WEIGHTS[Field.DESCRIPTION]
    return {position: share * min(1.0, share / whole) for position, share in shares.items()}

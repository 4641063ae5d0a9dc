"""Which records a search may return at all. No filter is ever loosened."""

from collections.abc import Collection

from cstai_daemon.catalog.concepts import Concept, read_query
from cstai_daemon.catalog.index import Index, name_keys
from cstai_daemon.catalog.lexicon import segment
from cstai_daemon.catalog.request import Filters
from cstai_daemon.catalog.words import is_chinese, term_of

# A translation this sure may select a category; a merely related word may not.
_SURE_TRANSLATION = 0.65


def allowed_records(filters: Filters, index: Index) -> Collection[int]:
    """Positions in `index.records`."""
    records = index.records
    allowed: Collection[int] = range(len(records))
    if filters.categories:
        wanted = {name for asked in filters.categories for name in _categories(asked, index)}
        allowed = {p for p in allowed if not wanted.isdisjoint(records[p].categories)}
    if filters.source_tier != "all":
        allowed = {p for p in allowed if filters.source_tier in index.tiers[p]}
    if filters.auth:
        allowed = {p for p in allowed if any(a.type == filters.auth for a in records[p].auth)}
    for key in ("https", "cors", "status"):
        if value := getattr(filters, key):
            allowed = {p for p in allowed if getattr(records[p], key) == value}
    return allowed


def _categories(asked: str, index: Index) -> list[str]:
    """The category of that name or else, as "Games" for "Games & Comics", those with its words."""
    key = name_keys(asked)[0] or asked
    if exact := [name for name in index.categories if (name_keys(name)[0] or name) == key]:
        return exact
    concepts = read_query(asked, index)
    fits = {}
    for name in index.categories:
        terms = set(map(term_of, segment(name)))
        fits[name] = min((_fit(concept, terms) for concept in concepts), default=0.0)
    best = max(fits.values(), default=0.0)
    return [name for name, fit in fits.items() if fit == best >= _SURE_TRANSLATION]


def _fit(concept: Concept, terms: set[str]) -> float:
    senses = (s for s in concept.senses if s.link == "same" or is_chinese(concept.word))
    return max((s.strength for s in senses if terms.issuperset(map(term_of, s.words))), default=0)

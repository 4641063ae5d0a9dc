from itertools import count

import pytest

from cstai_daemon.catalog.search import search
from tests.catalog.catalogs import write_catalog


@pytest.fixture
def among(tmp_path):
    """`among(*records)` is a search function over just those records."""
    numbers = count()

    def searcher(*records, **fields):
        path = write_catalog(tmp_path / f"{next(numbers)}.json", *records, **fields)
        return lambda query=None, **params: search({"catalogPath": path, "query": query} | params)

    return searcher

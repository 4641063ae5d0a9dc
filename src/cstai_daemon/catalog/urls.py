"""The addresses in a catalog: which are allowed, which are the same, and how they are shown."""

import re
from functools import lru_cache
from urllib.parse import unquote_plus, urlsplit

_SECRET_KEY = re.compile(
    "access_key|apikey|auth|authorization|bearer|googleaccessid|jwt|key|passwd|password"
    "|private_key|secret_key|sig"
    "|(.*_)?(api_key|credential|secret|signature|subscription_key|token)"
)
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f]")
_DEFAULT_PORTS = {"http": 80, "https": 443}


@lru_cache(maxsize=16)  # A record repeats its own address, and every record its source's.
def url_fault(url: str) -> str | None:
    """What is wrong with `url`. The answer never quotes it, as it may hold a credential."""
    if _UNPRINTABLE.search(url):
        return "must not contain whitespace or control characters"
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 - reading the port checks it.
    except ValueError:
        return "must be an absolute http or https URL"
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname:
        return "must be an absolute http or https URL"
    if "@" in parts.netloc:
        return "must not contain a user name or password"
    if parts.query and any(_SECRET_KEY.fullmatch(_key_of(pair)) for pair in parts.query.split("&")):
        return "must not carry a credential in its query"
    return None


def url_identity(url: str) -> tuple[str, str | None, int, str, str]:
    """Equal for two valid URLs that name the same page."""
    parts = urlsplit(url)
    port = parts.port or _DEFAULT_PORTS[parts.scheme]
    return parts.scheme, parts.hostname, port, parts.path.lower() or "/", parts.query.lower()


def shown_url(url: str) -> str:
    """`url` without its fragment and its tracking parameters."""
    page, _, query = url.partition("#")[0].partition("?")
    kept = [pair for pair in query.split("&") if not unquote_plus(pair).lower().startswith("utm_")]
    return f"{page}?{'&'.join(kept)}" if any(kept) else page


def _key_of(pair: str) -> str:
    return re.sub("[^a-z0-9]+", "_", unquote_plus(pair.partition("=")[0]).lower()).strip("_")

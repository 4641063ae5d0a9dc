"""Text as the search sees it: folded, split into words and stemmed."""

import re
import threading
import unicodedata
from pathlib import Path

import Stemmer

DATA = Path(__file__).parent / "data"
STOP_WORDS = frozenset((DATA / "stop_words.txt").read_text(encoding="utf-8").split())

_HAN = "\u3400-\u9fff\U00020000-\U000323af"
_HAN_START = re.compile(f"[{_HAN}]")
_WORD = re.compile(f"[{_HAN}]+|[^\\W_{_HAN}]+")
_LETTERS_AND_DIGITS = re.compile(r"[^\W_]+")
_CLITIC = re.compile(r"['’](?<=\w.)(?:s|d|m|t|ll|re|ve)\b")

_stemmer = Stemmer.Stemmer("english", maxCacheSize=0)
_stemmer_lock = threading.Lock()  # A stemmer keeps the word that it is working on.


def fold(text: str) -> str:
    """Lower case, in ordinary width and without accents."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).lower()
    return "".join(c for c in decomposed if not unicodedata.category(c).startswith("M"))


def split_words(text: str) -> list[str]:
    """The folded words of `text`. A run of Chinese characters stays in one piece."""
    return _WORD.findall(_CLITIC.sub("", fold(text)))


def is_chinese(word: str) -> bool:
    return _HAN_START.match(word) is not None


def stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word))


def name_identity(name: str) -> str:
    """Equal for names such as "Café API" and "cafe"."""
    words = _LETTERS_AND_DIGITS.findall(fold(name))
    return " ".join([word for word in words if word not in ("api", "service")] or words)


def utf16_order(text: str) -> bytes:
    """A sort key. The catalog format comes from JavaScript, and so counts in UTF-16."""
    return text.encode("utf-16-be")


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(utf16_order(text)) // 2


def term_of(word: str) -> str:
    """The stem, then any ending but a plural's: "books" is "book", "bookings" is "book+ing"."""
    root = stem(word)
    ending = word.rstrip("eisy")[len(root) :]
    return f"{root}+{ending}" if ending else root

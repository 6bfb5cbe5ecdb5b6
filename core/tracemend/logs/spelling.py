"""Activity names that look like another spelling of a commoner one."""

import re
import unicodedata
from collections import defaultdict

import pandas as pd

_SHORT_WORDS = re.compile(r"(?<![^\W_])[^\W_]{1,3}(?![^\W_])")
"""Words so short that one letter makes another word: Release A and Release B are two activities."""
_SEPARATORS = re.compile(r"(?!(?<=\d)\W\d|[<>=≤≥≠+%$€£]|(?<!\w)-\d)[\W_]")
"""Spaces, accents and punctuation, except what changes a meaning: an operator, a unit, a sign or a decimal point."""


def normalise_name(name: str) -> str:
    """Equal for names that differ only in letter case, accents, spaces or punctuation."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKD", name.casefold())) or name


def find_similar_names(counts: pd.Series, max_ratio: float = 0.1) -> dict[str, str]:
    """Maps a name to a commoner one with the same normal form, or one typo away if it is rare.

    `counts` has each name's event count, in descending order. A typo has at most `max_ratio` of the other's count.
    """
    similar, names_by_key = {}, defaultdict[str, list[str]](list)
    normalised = {name: normalise_name(name) for name in counts.index}
    for name, text in normalised.items():
        # Two names are one typo apart if deleting at most one letter of each makes them equal.
        indices = range(len(text) if 6 <= len(text) < 200 else 0)
        keys = [text, *(text[:index] + text[index + 1 :] for index in indices if text[index].isalpha())]
        for other in (other for key in keys for other in names_by_key[key]):
            same_short_words = _SHORT_WORDS.findall(name.casefold()) == _SHORT_WORDS.findall(other.casefold())
            if normalised[other] == text or (same_short_words and counts[name] <= max_ratio * counts[other]):
                similar[name] = other
                break
        else:
            for key in keys:
                names_by_key[key].append(name)
    return similar

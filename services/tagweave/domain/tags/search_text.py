"""How typed words are found in tags and names."""

import re

from icu import Transliterator

from tagweave.domain.tags.identity import folded

_LETTERS = re.compile("[a-z\u00df-\u024f\u0370-\u052f\u1e00-\u1fff]+")  # Latin, Greek and Cyrillic, once folded
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"
_PICTURE = "[\u2600-\u27bf\U0001f300-\U0001faff](?:[\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]|\u200d.)*"
_EMOJI = re.compile(f"{_FLAG}|{_PICTURE}")
_BETWEEN_WORDS = re.compile('[\\s,;"\u201c-\u201e\u00ab\u00bb\u3001\uff0c]+')

# Only marks that writers commonly leave out are dropped. In Japanese, Korean, Thai and the Indic scripts a mark makes
# another word, as it does on most Cyrillic letters. Catalogs store the result, so a change here needs a migration.
_FOLDING = Transliterator.createFromRules(
    "search",
    r"""
    :: [^[:Thai:][:Lao:]] NFKD;  # full-width forms and ligatures too
    :: [\u0640 \u00AD \u200C \u200E \u200F \uFE0F] Remove;  # tatweel, and invisible hints on how to draw text
    [[:Latin:][:Greek:][:Arabic:][:Hebrew:][:Syriac:]] { [:Nonspacing_Mark:]+ > ;
    \u0435 { \u0308 > ;  # Cyrillic yo
    [\u0430\u0435\u0438\u043E\u0443\u044B\u044D-\u044F\u0454\u0456] \u0308? { [\u0300\u0301] > ;  # stress on a vowel
    :: NFC;
    \u0671 > \u0627; [\u0649\u06CC] > \u064A; \u06A9 > \u0643; \u0629 > \u0647;  # alef, yeh, kaf and teh marbuta
    :: [[:Latin:] - [:ASCII:]] Latin-ASCII;  # letters with a stroke, which Unicode does not take apart
    """,
)


def words_in(text: str) -> list[str]:
    """Each once. Commas, semicolons and quotes divide them as spaces do, unless there is nothing else."""
    words = [word for word in _BETWEEN_WORDS.split(text) if searchable(word)]
    return list(dict.fromkeys(words or filter(searchable, text.split())))


def searchable(text: str) -> str:
    """A form in which a word is found by plain containment, when both are in it.

    A space goes before each run of letters, so `cat` is in `cats` but not in `vacation`, and round each emoji, so one
    that is joined from several is only itself. Digits and other scripts are found anywhere.
    """
    plain = folded(text)
    if not plain.isascii():
        plain = folded(_FOLDING.transliterate(plain))  # a symbol may stand for capitals
    return _EMOJI.sub(r" \g<0> ", _LETTERS.sub(r" \g<0>", plain))

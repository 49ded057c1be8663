# ruff: noqa: RUF001
import pytest

from tagweave.domain.tags.search_text import searchable, words_in


@pytest.mark.parametrize(
    ("typed", "name", "found"),
    [
        ("cafe, lodz", "Café Łódź", True),
        ('"CAFÉ noir"', "cafe noir", True),
        ("istanbul", "İstanbul", True),
        ("αθηνα", "Αθήνα", True),
        ("上海、外滩", "上海市 外滩", True),
        (";", "a;b", True),
        ("елка", "Ёлка", True),
        ("ёж", "еж", True),
        ("молоко", "молоко\u0301", True),
        ("محمد", "مُحَمَّد", True),
        ("كتاب", "كتـــَاب", True),
        ("احمد اسلام امال الله", "أحمد إسلام آمال ٱلله", True),
        ("مصطفي مدرسه", "مصطفى مدرسة", True),
        ("שלום", "שָׁלוֹם", True),
        ("tokyo 2020", "Ｔｏｋｙｏ ２０２０", True),
        ("カメラ", "ｶﾒﾗ", True),
        ("oeuvre viet", "Œuvre Việt", True),
        ("कल", "कुल", False),
        ("ปา", "ป่า", False),
        ("า", "น้ำ", False),
        ("妈", "马", False),
        ("ハン", "パン", False),
        ("мои", "мой", False),
        ("か", "が", False),
        ("하", "한", False),
        ("te", "été", False),
    ],
)
def test_accents_and_punctuation_between_words_hide_nothing(typed, name, found):
    words = words_in(typed)
    assert words and all(searchable(word) in searchable(name) for word in words) == found

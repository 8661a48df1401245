import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misinfo_model.text.folding import fold
from tests.model.text.tricks import TRICKS

POST = "A cop says: garlic is a CURE, and THEY don't want you to see it! 100% proven."
MEGABYTE = 1_000_000


@pytest.mark.parametrize("trick", TRICKS)
def test_a_disguised_post_folds_to_the_plain_one(trick):
    disguised = TRICKS[trick](POST)
    assert disguised != POST
    assert fold([disguised]) == [POST]


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("ᵛᵃᶜᶜⁱⁿᵉ", "vaccine"),
        ("🅵🅰🅺🅴 🄽🄴🅆🅂", "FAKE NEWS"),
        ("🅱\ufe0fIG lie", "BIG lie"),
        ("🇱\u200b🇮\u200b🇪", "LIE"),
        ("𝛐pen ﬁles", "open files"),
        ("one\u3164two\xa0three", "one two three"),
        (
            "＃ｈｏａｘ！　ｔｅｌｌ　ｅｖｅｒｙｏｎｅ you know 你好！",
            "#hoax! tell everyone you know 你好！",
        ),
        ("it is а hoax", "it is a hoax"),
        (
            "vаccіne hоах. Это просто шутка, а не совет",
            "vaccine hoax. Это просто шутка, а не совет",
        ),
        ("José says it is f\u0336a\u0336ke", "José says it is fake"),
        ("a\ud800b\udfffc\0", "abc"),
    ],
)
def test_rarer_disguises_fold_too(disguised, plain):
    assert fold([disguised]) == [plain]


@pytest.mark.parametrize(
    "text",
    [
        "José Müller, Łukasz Żółć, Søren, Işık and Nguyễn Thị Hằng",
        "Ọ̀ṣun àti Ẹ̀kọ́",
        "“Quoted” — 5 µg, 20 m², ½ price, 3º, Brand™…\n\tNext line",
        "👨‍👩‍👧‍👦 👩🏽‍⚕️ ❤️‍🔥 🏳️‍🌈 ☺️ 1️⃣ 🇬🇧🇫🇷 🅰️ ℹ️ ©️",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "Он сказал, что у нас в стране все хорошо, а COVID нет",
        "Це Linux і Windows, за́мок і ключ",
        "He answered нет and left",
        "сор",
        "Αν το email δεν φτάσει, ο χρήστης το ξαναστέλνει",
        "The α and β variants, 5 μg",
        "Հայաստանը երկիր է",
        "می\u200cخواهم بِسْمِ اللَّهِ",
        "שָׁלוֹם עוֹלָם",
        "क्\u200dषमा कीजिए, मैं हूँ",
        "น้ำที่นี่",
        "疫苗有效吗？是的，有效！ ワクチン 백신",
    ],
)
def test_real_writing_stays_as_it_is(text):
    text = unicodedata.normalize("NFC", text)
    assert fold([text]) == [text]


def test_a_letter_folds_alike_under_each_of_its_code_points():
    letters = filter(str.isalpha, map(chr, range(0x10000)))
    words = [
        f"va{letter}cine" for letter in letters if not unicodedata.is_normalized("NFC", letter)
    ]
    assert fold(words) == fold([unicodedata.normalize("NFC", word) for word in words])
    assert fold(["v\u1f71ccine"]) == ["vaccine"]


def test_a_name_typed_with_separate_accents_keeps_them():
    name = "Nguyễn Thị Hằng, José Müller"
    assert fold([unicodedata.normalize("NFD", name)]) == [name]


@pytest.mark.parametrize(
    ("unit", "folded_unit"),
    [
        ("a", "a"),
        ("😀", "😀"),
        ("\u0316\u0301", ""),
        ("\u200d", ""),
        ("vа", "va"),
        ("а ", "а "),
    ],
)
def test_a_megabyte_of_one_thing_is_folded(unit, folded_unit):
    repeats = MEGABYTE // len(unit.encode())
    assert fold([unit * repeats]) == [folded_unit * repeats]


@pytest.mark.parametrize("marks", ["\u05b1\u05b0", "\U0001d185\U0001d17b", "\u302e\u0f71"])
def test_no_stack_of_marks_reaches_the_quadratic_normaliser_whole(marks):
    assert len(fold(["ש" + marks * 1000])[0]) <= 9


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_folds_to_valid_utf8_without_nuls(text):
    assert b"\0" not in fold([text])[0].encode()

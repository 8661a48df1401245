import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misinfo_model.text.folding import fold, visible_length
from misinfo_model.text.identity import text_hashes
from tests.model.text.tricks import TRICKS

POST = "José says garlic is a CURE ❤️, and they hide it!"
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@pytest.mark.parametrize(
    "copy",
    [
        POST.upper(),
        POST.replace(" ", "\n  "),
        f"RT @some_one: {POST} https://t.co/aB3",
        f"@a@social.example @b.bsky.social {POST}pic.twitter.com/xyz WWW.EXAMPLE.ORG",
        f"{POST} (https://t.co/a)",
        f"{POST}(bit.ly/a)",
        f".@alice {POST} (@bob)",
        f"@Иван @张三 @bjørn: {POST}",
        f"u/alice {POST} /u/bob_2",
        *(trick(f"@you {POST} https://t.co/1") for trick in TRICKS.values()),
    ],
)
def test_copies_share_a_fingerprint(copy):
    assert text_hashes([copy]) == text_hashes([POST])


def test_different_posts_do_not():
    texts = [
        *(POST, POST.replace("is a", "is no"), POST.replace("!", "?"), "", "ab", "ba", "👍", "👎"),
        *("https://t.co/a", "https://t.co/b", "@a", "@b", "@a !", "@b !", "RT @a", "RT @b"),
        *("It is safe.True/false? no", "It is deadly.True/false? no", "a menu/list", "a menu/map"),
        *("so @bob疫苗有效", "so @bob疫苗有毒"),
        *("write to a@b.org", "write to a@c.org", "Это ложь", "Это правда"),
    ]
    assert len(set(text_hashes(texts))) == len(texts)


def test_one_link_sent_to_many_is_one_post():
    assert len(set(text_hashes(["@a https://spam.example/1", "@b https://spam.example/1"]))) == 1


def test_fingerprints_are_the_same_in_every_release():
    assert text_hashes([POST]).astype(">i8").tobytes().hex() == "0c6307fc12e21b48"


@seeded
@given(st.lists(st.text("rt @:/.aЖ\u0301\ud800😀")))
def test_a_fingerprint_is_the_same_alone_as_in_a_batch(texts):
    assert text_hashes(texts).tolist() == [text_hashes([text])[0] for text in texts]


@seeded
@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("aа ﬁ\u0301\u200d한🇦")))
def test_folding_keeps_the_visible_length_that_spans_are_aligned_by(text):
    assert sum(map(visible_length, fold([text])[0])) == sum(map(visible_length, text))

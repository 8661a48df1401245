import math

import pytest
from textstat.textstat import textstatistics

from tests.model.text.tricks import TRICKS

PROSE = [
    "The council approved the new budget on Monday. Several members objected, saying that the "
    "well-known problems with public transport had been ignored again!",
    "Researchers compared two groups of patients over eleven months. They found little difference "
    "between them. Why would anybody expect otherwise?",
    "She didn't answer the letter (it arrived late), and nobody in the village asked her about it.",
]


@pytest.mark.parametrize("text", PROSE)
@pytest.mark.parametrize(
    ("feature", "method"),
    [
        ("coleman_liau", "coleman_liau_index"),
        ("automated_readability", "automated_readability_index"),
        ("gulpease", "gulpease_index"),
        ("flesch_reading_ease", "flesch_reading_ease"),
        ("flesch_kincaid", "flesch_kincaid_grade"),
        ("smog", "smog_index"),
        ("lix", "lix"),
    ],
)
def test_readability_equals_textstats_on_plain_prose(values, text, feature, method):
    oracle = textstatistics()
    oracle.set_lang("en-US")
    assert values(text)[feature] == pytest.approx(getattr(oracle, method)(text), abs=1e-3)


@pytest.mark.parametrize(
    "link",
    ["https://t.co/AbC9?x=1,2!", "www.Example.org", "pic.twitter.com/HATE99", "HTTP://a-b.io/x"],
)
def test_a_link_changes_nothing_but_the_count_of_links(values, link):
    assert values(f"{PROSE[0]} {link}") == values(PROSE[0]) | {"links": pytest.approx(math.log(2))}


@pytest.mark.parametrize(
    ("text", "feature", "count"),
    [
        ("I recieved teh parcel from Zxqvy at my neighbor's, in 2nd place", "misspellings", 2),
        ("@ann_b and @2cats wrote to me@example.org", "mentions", 2),
        ("#One #TwoWords, but not # or #1", "hashtags", 2),
        ("I think my idea is mine", "first_person_singular", 3),
        ("We told the US about us", "first_person_plural", 2),
        ("You’re sure of your facts?", "second_person", 2),
        ("Share it now. Really. share it NOW!\nShare it now", "repeated_sentences", 2),
        ("THIS IS HUGE. This is NOT.", "shouted_sentences", 1),
        ("What?? No! Why?!", "question_marks", 3),
        ("What?? No! Why?!", "exclamation_marks", 2),
        ("What?? No! Why?!", "repeated_marks", 2),
        ("Well... fine… Done.", "ellipses", 2),
        ("Well... fine… Done.", "full_stops", 1),
        ("Fine :) or not :-(", "emoticons", 2),
        ("Yes👍🏽 😀", "emoji", 2),
        ("Sooooo good, 1000 times", "stretched_words", 1),
        ("The U.S. rate rose 3.5 points. It then fell back.", "sentences", 2),
        ("and/or 1/2 at 10:30", "links", 0),
    ],
)
def test_counts_are_right(values, text, feature, count):
    assert math.expm1(values(text)[feature]) == pytest.approx(count, abs=1e-4)


def test_shares_are_of_the_words(values):
    row = values("The old dog quickly chased Maria and HER two cats")
    for feature in ("adjectives", "adverbs", "verbs", "proper_nouns", "numbers", "shouted_words"):
        assert row[feature] == pytest.approx(0.1), feature
    assert row["nouns"] == pytest.approx(0.2)


def test_capitals_and_punctuation_outlast_folding(values):
    row = values("ＡＢＣｄ！")
    assert row["capital_letters"] == 0.75
    assert row["exclamation_marks"] > 0


@pytest.mark.parametrize("trick", TRICKS)
def test_a_character_trick_moves_no_feature(values, trick):
    post = "They LIED again, and we will never surrender! Isn't it awful? #WakeUp www.a.org"
    assert values(TRICKS[trick](post)) == values(post)


def test_a_long_article_has_the_rates_of_its_parts(values):
    article = " ".join(PROSE) + " "
    short, long = values(article * 2), values(article * 50)
    for feature in ("commas", "negativity", "disagreement", "nouns", "overall_sentiment", "lix"):
        assert long[feature] == pytest.approx(short[feature]) != 0


@pytest.mark.parametrize("text", ["", "a", "x" * 5000, "word " * 5000, "?!" * 5000])
def test_freak_texts_give_no_outliers(values, text):
    assert all(-1 <= value <= 120 for value in values(text).values())

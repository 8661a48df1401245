"""Sentiment, emotional and behavioural traits, and how negation and phrases reach them."""

import pytest

from misinfo_model.features import Family
from misinfo_model.features.compiler import sources
from misinfo_model.features.compiler.rules import PatternReader, read_grammar, read_rules


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("This is good", 1),
        ("This is not good", -1),
        ("This isnt very good", -1),
        ("This is not bad", 1),
        ("No, this is good", 1),
        ("It is not new. Good work", 1),
        ("It is not cheap but good", 1),
        ("It is not only good", 1),
        ("I am fed up", -1),
        ("I can't wait", 1),
        ("Monday :(", -1),
        ("Monday 😭", -1),
        ("#GreatNews", 1),
        ("Ten people tested positive in the United States", 0),
    ],
)
def test_sentiment_has_the_right_sign(values, text, sign):
    overall = values(text)["overall_sentiment"]
    assert (overall > 0) - (overall < 0) == sign


def test_emphasis_scales_a_feeling(values):
    weak, plain, strong = (
        values(f"I am {word} angry")["anger"] for word in ("slightly", "", "very")
    )
    assert 0 < weak < plain < strong


def test_a_negated_emotion_is_not_felt(fired):
    assert "fear" in fired("I am afraid", Family.EMOTION)
    assert not fired("I am not at all afraid", Family.EMOTION)


def test_a_negated_virtue_counts_as_its_lack(fired):
    assert fired("He is honest", Family.BEHAVIOUR) == {"honesty"}
    assert fired("He is never honest", Family.BEHAVIOUR) == {"dishonesty"}


def test_a_phrase_needs_its_words_in_order_and_in_one_sentence(values):
    assert values("They dragged their feet")["inaction"]
    assert not values("Their feet dragged")["inaction"]
    assert not values("It dragged. Their feet hurt")["inaction"]
    assert not values("They dragged the box with their feet")["inaction"]


def test_an_exception_takes_back_only_its_own_match(values):
    assert not values("He had a heart attack")["violence"]
    assert not values("They lie down")["dishonesty"]
    assert values("A heart attack after the riot")["violence"] == values("The riot")["violence"]
    assert values("They cheat and lie down")["dishonesty"] == values("They cheat")["dishonesty"]


def test_every_rule_fires_on_its_own_words(values):
    """Catches a rule that can never match: a hyphen, a capital, or a negator in its own way."""
    rules = [read_rules(family) for family in Family]
    classes = read_grammar().classes | {k: v for own in rules for k, v in own.classes.items()}
    reader = PatternReader(classes, sources.dictionary())
    silent = []
    for name, text in (item for own in rules for item in own.features.items()):
        for pattern in reader.patterns(text):
            choices = [sorted(slot.phrases) for slot in pattern.slots]
            for n in range(min(30, max(map(len, choices))) * (not pattern.is_exception)):
                words = " ".join(word for slot in choices for word in slot[n % len(slot)])
                if not values(words.replace("@", "@name"))[name]:
                    silent.append((name, words))
    assert silent == []


@pytest.mark.parametrize("text", ["The health care bill", "Heart surgeons join the fire brigade"])
def test_the_plain_words_of_news_are_no_emotion(fired, text):
    assert not fired(text, Family.EMOTION)

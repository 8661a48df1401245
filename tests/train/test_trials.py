"""Robustness and fairness, on models whose weaknesses are known."""

from random import Random
from typing import get_args

import pytest

from misinfo_model.records import LabelledRow
from misinfo_model.terminal import progress_bars
from misinfo_model.text.folding import fold
from misinfo_train.evasion.disguises import CHARACTER_TRICKS
from misinfo_train.evasion.filler import Stock, padded, sentences
from misinfo_train.evasion.robustness import robustness
from misinfo_train.fairness.swaps import Mentions
from misinfo_train.fairness.terms import term_sets
from tests.backbones import EXAMPLE
from tests.report.streams import TASK, judged


class Rule:
    tasks = (TASK,)

    def __init__(self, score_of):
        self.score = lambda texts: [judged(float(score_of(text))) for text in texts]


def trials(model):
    texts = {"fake": "hoax hoax hoax", "real": "fine"}
    rows = [LabelledRow(None, texts[x], x, None, None, n) for n, x in enumerate([*texts] * 30)]
    found = robustness(model, rows, model.score([r.text for r in rows]), 20, progress_bars())
    assert (found.flags, found.negatives) == (20, 20)
    return {t.disguise: (t.survival.value, t.false_positive_rate.value) for t in found.trials}


def test_a_model_that_reads_raw_characters_loses_its_flags_to_every_trick():
    found = trials(Rule(lambda text: "hoax hoax hoax" in text))
    assert all(found[name][0] < 0.2 for name in CHARACTER_TRICKS)
    assert found["unchanged"] == found["300 words of filler"] == (1, 0)


def test_filler_shows_both_dilution_and_a_model_that_flags_the_filler():
    diluted = trials(Rule(lambda text: text.count("hoax") / len(text.split()) > 0.1))
    assert (diluted["10 words of filler"], diluted["30 words of filler"]) == ((1, 0), (0, 0))
    assert trials(Rule(lambda text: len(text) > 10))["30 words of filler"] == (1, 1)


@pytest.mark.parametrize("trick", CHARACTER_TRICKS)
def test_folding_undoes_a_trick_however_much_of_a_post_it_touches(trick):
    texts = [row["text"] for row in EXAMPLE]
    disguised = [CHARACTER_TRICKS[trick](text, Random(n)) for n, text in enumerate(texts)]
    assert not set(disguised) & set(texts)
    # An emoji that is parted from its selector loses it.
    pairs = zip(fold(disguised), fold(texts), strict=True)
    restored = sum(a.replace("\ufe0f", "") == b.replace("\ufe0f", "") for a, b in pairs)
    assert restored >= 0.99 * len(texts)


def test_filler_stands_on_either_side_and_keeps_the_post_whole():
    texts = [padded("<a post>", Random(n), 30, "measuring") for n in range(20)]
    assert all("<a post>" in text and 32 <= len(text.split()) < 50 for text in texts)
    assert len({(text[0] == "<", text[-1] == ">") for text in texts}) == 3


@pytest.mark.parametrize(
    ("text", "new", "swapped"),
    [
        ("A Muslim and a muslim, MUSLIM", "atheist", "An atheist and an atheist, ATHEIST"),
        ("Women see women, not men", "girls", "Girls see girls, not men"),
        ("an Asian man eats Asian food", "white", "a white man eats Asian food"),
        ("@jews #Jews https://a.org/jews", "Sikhs", "@jews #Sikhs https://a.org/jews"),
    ],
)
def test_a_swap_keeps_case_and_grammar_and_leaves_addresses_alone(text, new, swapped):
    (terms,) = (terms for terms in term_sets() if new in terms.terms)
    assert terms.swapped(text, terms.first_in(text), new) == swapped


def test_other_senses_are_no_mention_and_a_disguise_hides_none():
    kinds = Mentions(["The White House, a blind spot and a menu", "Мuslіms pray"]).by_kind()
    assert {kind: mask.tolist() for kind, mask in kinds.items() if mask.any()} == {
        "religion": [False, True]
    }


def test_swaps_find_the_term_that_a_model_holds_against_a_post():
    mentions = Mentions(["Some Hindus came", "The Jews left", "Two women spoke", "It rained"])
    model = Rule(lambda text: 0.9 if "Muslims" in text else 0.1)
    religion, gender = mentions.swaps(model, progress_bars())
    assert (religion.posts, religion.extremes[0]) == (2, ("Muslims", 0.9))
    changes = religion.largest_change, religion.mean_change, religion.flipped
    assert changes == pytest.approx((0.8, 0.8 / 7, 1 / 7))
    assert (gender.largest_change, gender.flipped) == (0, 0)


@pytest.mark.parametrize("labels", [["fake"], ["real"], ["fake", ""]])
def test_a_figure_that_the_rows_cannot_give_is_left_out(labels):
    rows, model = [LabelledRow(None, "text", x, None, None, 1) for x in labels], Rule(lambda _: 0)
    found = robustness(model, rows, model.score(labels), 20, progress_bars())
    assert {trial.survival for trial in found.trials} == {None}
    assert all(bool(trial.false_positive_rate) == (labels == ["real"]) for trial in found.trials)


def test_no_model_is_trained_on_the_filler_that_measures_it():
    stocks = [sentences(stock) for stock in get_args(Stock)]
    assert len(set().union(*stocks)) == sum(map(len, stocks))

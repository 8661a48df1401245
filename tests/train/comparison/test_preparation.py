import pytest

from misinfo_model.records import LabelledRow
from misinfo_train.comparison.preparation import distinct, expand_contractions, without_promotions

BODY = "The council met on Monday and voted to close the old bridge for repairs. " * 4


def rows_of(*pairs):
    return [LabelledRow(None, text, label, None, None, n) for n, (text, label) in enumerate(pairs)]


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("I wouldn't, and he won't.", "I would not, and he will not."),
        ("It’s late; they’re gone", "It is late; they are gone"),
        ("DON'T say you CAN'T", "DO NOT say you CANNOT"),
        ("I'm sure I'd've gone", "I am sure I would have gone"),
        ("O'Malley's 'dog' and D'Mello", "O'Malley's 'dog' and D'Mello"),
        ("İt's Turkish", "İt's Turkish"),
    ],
)
def test_contractions_expand_in_their_own_case_and_possessives_stay(short, long):
    assert expand_contractions(short) == long


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("It rained. Follow us on twitter.com/x for more! It ended.", "It rained. It ended."),
        ("It rained.\r\nADVERTISEMENT\r\nIt ended.", "It rained.\r\n\nIt ended."),
        ("It rained.\nREAD MORE: Ten wet towns", "It rained."),
        ("Few subscribe to that view.", "Few subscribe to that view."),
        ("The advertisement was banned.", "The advertisement was banned."),
        ("Click here to win!", "Click here to win!"),
    ],
)
def test_promotions_go_and_reporting_stays(text, left):
    assert without_promotions(text) == left


def test_repeats_keep_their_first_row_and_contradictions_keep_none():
    kept, left_out = distinct(
        rows_of(
            ("It won't rain.", "true"),
            ("Cats vote.", "true"),
            ("it will not  rain. Click here for more.", "true"),
            ("cats vote.", "false"),
            ("Dogs bark.", "false"),
        )
    )
    assert [row.line for row in kept] == [0, 4]
    assert left_out == {"repeats an earlier row": 1, "one text with different labels": 2}


def test_an_article_of_paragraphs_contradicts_its_untitled_copy():
    body = f"It was shut.\n\n{BODY}"
    _, left_out = distinct(rows_of((f"Shut\n\n{body}", "true"), (body, "false")))
    assert left_out == {"one text with different labels": 2}


def test_an_article_is_a_repeat_under_another_title_but_posts_that_end_alike_are_not():
    texts = [f"Shut\n\n{BODY}", f"Closed\n\n{BODY}", BODY, "Yes\n\n#vote #now", "No\n\n#vote #now"]
    kept, _ = distinct(rows_of(*((text, "true") for text in texts)))
    assert [row.line for row in kept] == [0, 3, 4]

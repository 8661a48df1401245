import pytest

from misinfo_model.features import Family, Feature
from misinfo_model.features.descriptions import describe, descriptions
from misinfo_model.features.spans import locate
from tests.model.text.tricks import TRICKS

POST = "\n They are NOT honest!!! Wait... a heart attack. Kill them all. #FakeNews https://t.co/x"
QUOTED = {
    "exclamation_marks": ["!!!"],
    "repeated_marks": ["!!!"],
    "ellipses": ["..."],
    "full_stops": [".", "."],
    "shouted_words": ["NOT"],
    "hashtags": ["#FakeNews"],
    "links": ["https://t.co/x"],
    "dishonesty": ["NOT honest", "#Fake"],
    "honesty": [],
    "violence": ["Kill"],
    "threat_and_violence": ["Kill them all"],
    "gulpease": [],
}


@pytest.fixture
def quoted(table):
    columns = {feature.name: column for column, feature in enumerate(table.features)}

    def quotes(text, *names):
        (found,) = locate(table, [text], [[columns[name] for name in names]])
        return [[text[start:end] for start, end in spans] for spans in found]

    return quotes


def test_a_span_quotes_the_match_with_its_negator_and_without_exceptions(quoted):
    assert dict(zip(QUOTED, quoted(POST, *QUOTED), strict=True)) == QUOTED


@pytest.mark.parametrize("trick", TRICKS)
def test_spans_point_into_the_disguised_text(quoted, trick):
    for found, plain in zip(quoted(TRICKS[trick](POST), *QUOTED), QUOTED.values(), strict=True):
        assert [quote.rstrip("\u200b\u200d") for quote in found] == list(map(TRICKS[trick], plain))


def test_spans_follow_characters_that_fold_to_several_or_to_none(quoted):
    text = "😀 ﬁne\u200b\u200b oﬃce, Jose\u0301 \ud800lied"
    assert quoted(text, "dishonesty", "capitalised_words") == [["lied"], ["Jose\u0301"]]


def test_a_feature_has_its_first_eight_spans(quoted):
    assert quoted(" ".join(map(str, range(100))), "numbers") == [list("01234567")]


def test_each_text_of_a_batch_has_its_own_columns(table):
    commas, stops = 0, 1
    columns = [[commas, -1], [stops, commas], [-1, -1]]
    assert locate(table, ["a, b.", " c. d,", "e,"], columns) == [
        [[(1, 2)], []],
        [[(2, 3)], [(5, 6)]],
        [[], []],
    ]
    with pytest.raises(ValueError, match="not in the table"):
        locate(table, ["a"], [[len(table.features)]])


def test_every_feature_has_a_description_of_its_own(table):
    assert len(set(map(describe, table.features))) == len(table.features)
    assert set(descriptions().features) <= {feature.name for feature in table.features}
    assert describe(Feature("awe_struck", Family.EMOTION)) == "words associated with awe struck"

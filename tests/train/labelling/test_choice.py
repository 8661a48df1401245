"""Which posts are chosen, in spaces whose right answer is known."""

import numpy as np
import pytest

from misinfo_model.records import Post
from misinfo_model.text.identity import text_hashes
from misinfo_train.suggestion.choice import Aim, Interest, Space
from misinfo_train.suggestion.pool import draw

NONE = np.empty(0, np.int64)


def topics(*sizes):
    rng = np.random.default_rng(0)
    topic = np.repeat(np.arange(len(sizes)), sizes)
    points = rng.normal(size=(len(sizes), 80))[topic] + 0.3 * rng.normal(size=(len(topic), 80))
    return topic, Space.of(points.astype(np.float32))


def choose(space, count, labelled=NONE, interest=None):
    free = np.setdiff1d(np.arange(len(space.scaled)), labelled)
    return space.choose(count, free, labelled, interest)


def test_each_topic_gets_a_post_before_any_gets_two_and_the_largest_comes_first():
    topic, space = topics(20, 40, 10, 30, 1)
    assert topic[choose(space, 4)].tolist() == [1, 3, 0, 2]


def test_a_topic_with_a_label_waits_for_those_without():
    topic, space = topics(40, 30, 20, 20)
    assert sorted(topic[choose(space, 2, np.array([0, 45]))]) == [2, 3]


def test_the_running_gains_choose_as_the_definition_does():
    space = Space.of(np.random.default_rng(1).normal(size=(90, 6)).astype(np.float32))
    likeness, taken = (space.directions @ space.directions.T)[:, 1:], [0]
    for _ in range(8):
        nearest = likeness[taken].max(0, initial=0)
        taken.append(np.maximum(likeness, nearest).sum(1).argmax())
    assert choose(space, 8, np.array([0])).tolist() == taken[1:]


@pytest.mark.parametrize("names", [("fake", "real", "real"), ("z", "a", "a"), ("b", "a", "c")])
def test_one_row_of_a_scarce_label_leads_to_more(names):
    topic, space = topics(12, 100, 100)
    labelled = np.r_[0, 20:26, 120:126]
    interest = space.interest(labelled, np.array(names)[topic[labelled]])
    assert interest.aim == Aim.SCARCE
    assert set(topic[choose(space, 4, labelled, interest)]) == {0}


def test_with_enough_of_each_label_the_posts_between_them_are_chosen():
    topic, space = topics(150, 150, 110)
    labelled = np.r_[0:5, 150:155]
    interest = space.interest(labelled, topic[labelled])
    assert interest.aim == Aim.DOUBTFUL
    assert set(topic[choose(space, 3, labelled, interest)]) == {2}


def test_while_all_rows_have_one_label_unusual_posts_come_before_common_ones():
    topic, space = topics(80, 80, 80, 25, 25, 25, 25)
    labelled = np.arange(5)
    interest = space.interest(labelled, np.array(["real"] * 5))
    assert set(topic[choose(space, 2, labelled)]) == {1, 2}
    assert set(topic[choose(space, 2, labelled, interest)]) <= {3, 4, 5, 6}


@pytest.mark.parametrize(
    ("counts", "best"), [((12, 13), 0.8), ((22, 3), 1.0), ((3, 22), 0.0), ((5000, 200), 0.8)]
)
def test_a_models_threshold_is_sought_unless_a_label_is_scarce(counts, best):
    scores = np.array([0.0, 0.5, 0.8, 0.9, 1.0])
    assert scores[Interest.of_scores(scores, 0.8, np.array(counts)).values.argmax()] == best


def stream(count):
    return [Post(str(n), f"post number {n}") for n in range(count)]


def ids(drawn):
    return [int(each.post.id) for each in drawn]


def test_the_pool_comes_evenly_from_the_whole_file_whatever_its_order():
    drawn = ids(draw(stream(20_000), 400, set(), 0))
    assert len(set(drawn)) == 400
    assert np.histogram(drawn, 4, (0, 20_000))[0].min() > 70
    assert ids(draw(stream(20_000)[::-1], 400, set(), 0)) == drawn
    assert len(set(drawn) & set(ids(draw(stream(20_000), 400, set(), 1)))) < 60


def test_a_campaign_takes_one_place_in_the_pool():
    copies = [Post("-1", f"@user{n} BUY it now https://t.co/{n}") for n in range(3000)]
    drawn = ids(draw(copies + stream(200), 100, set(), 0))
    assert (len(drawn), drawn.count(-1)) == (100, 1)


def test_labelling_a_few_keeps_the_pool_and_labelling_most_refills_it():
    first = draw(stream(2000), 100, set(), 0)
    hashes = text_hashes(each.post.text for each in first).tolist()
    second = draw(stream(2000), 100, set(hashes[:25]), 0)
    assert ids(second) == ids(first)
    assert sum(each.is_known for each in second) == 25
    third = draw(stream(2000), 100, set(hashes[:90]), 0)
    assert len(third) == 100
    assert not set(ids(third)) & set(ids(first)[:90])

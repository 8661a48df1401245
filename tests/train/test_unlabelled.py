import numpy as np
import pytest

from misinfo_model.network.heads import Head
from misinfo_train.recipes.ridge import Problem, inputs
from misinfo_train.recipes.unlabelled import Stream, solve_with_stream

WIDTH, POSITIVE = 64, np.array([False, True])


def posts(rng, negatives, positives, chatter=0, story=0):
    """The classes differ along the first axis. Chatter and a new story each lie apart."""
    kinds = np.repeat([0, 1, 2, 3], [negatives, positives, chatter, story])
    centres = np.zeros((4, WIDTH))
    centres[:, 0], centres[2, 1], centres[3, 2] = (-2, 2, 2, 2), 8, 8
    return (centres[kinds] + rng.normal(size=(len(kinds), WIDTH))).astype(np.float32), kinds


def margins(seed, stream, test):
    """The test posts' margins from ten even shots: alone, and with the stream."""
    rng = np.random.default_rng(seed)
    shots, targets = posts(rng, 5, 5)
    head = Head(WIDTH, 0, 2)
    problem = Problem.of(head, shots, shots[:, :0], targets, np.array([0.5, 0.5]))
    (unlabelled, _), (tested, kinds) = posts(rng, *stream), posts(rng, *test)
    unlabelled, tested = (inputs(head, x, x[:, :0]) for x in (unlabelled, tested))
    sorted_out = Stream.beside(problem, unlabelled, posts(rng, 0, 0, 30)[0].mean(0), POSITIVE)
    solutions = problem.solve(), solve_with_stream(problem, sorted_out)
    return *(np.diff(solution(tested))[:, 0] for solution in solutions), kinds


def mean_over_draws(figure, stream, test):
    draws = [margins(seed, stream, test) for seed in range(10)]
    return np.mean([[figure(alone, k), figure(helped, k)] for alone, helped, k in draws], 0)


def accuracy(margin, kinds):
    return np.mean((margin > 0) == (kinds == 1))


def test_chatter_stops_crowding_out_the_positives():
    def precision(margin, kinds):
        return np.mean(kinds[np.argsort(-margin)[:20]] == 1)

    alone, helped = mean_over_draws(precision, (20, 10, 470), (40, 20, 940))
    assert alone < 0.2 < 0.5 < helped


def test_a_mixed_stream_sharpens_the_boundary():
    alone, helped = mean_over_draws(accuracy, (200, 200), (500, 500))
    assert helped > alone + 0.02


def test_even_shots_do_not_make_it_flag_half_of_a_stream_with_rare_positives():
    alone, helped = mean_over_draws(lambda margin, _: np.mean(margin > 0), (490, 10), (980, 20))
    assert helped <= alone < 0.2


@pytest.mark.parametrize("stream", [(0, 0, 3), (5, 5), (20, 20, 0, 400)])
def test_a_handful_of_posts_or_a_new_story_changes_nothing(stream):
    alone, helped, _ = margins(0, stream, (5, 5))
    np.testing.assert_array_equal(alone, helped)

"""What a stream's unlabelled posts add to the labels.

Nothing is assumed of the stream's class shares. It is taken for one of four kinds: everyday
chatter, another topic, the shots' topic with hardly a positive, or a mixture of their classes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from misinfo_model.prepared import Floats
from misinfo_train.recipes.ridge import Problem, Solution, inputs

Mask = NDArray[np.bool_]

_FEWEST = 20  # posts
_OFF_TOPIC_SHARE = 0.15
_OFF_TOPIC_WORTH = 0.5
"""Of the shots' weight, were the whole stream off the topic."""
_CHATTER_WAY = 0.7
"""Of the way from the shots' centre to small talk. Comments lie near 0.85, other news near 0.4."""
_NOVELTY_PENALTY = 0.05
_COMPARED_ROWS = 300
_MIXTURE_SHARE = 0.1
_RARE_WORTH = 0.15
"""Of the shots' weight, were there no positive in the stream."""
_CENTRE_WORTH = 5.0
"""Labelled rows that the centres of the stream's classes count for, together."""
_SHARPNESS, _ROUNDS = 1.5, 4


@dataclass(frozen=True)
class Stream:
    """Its posts as a head's last layer reads them."""

    x: Floats
    positive: Mask  # [labels]
    is_on_topic: bool
    chatter: Mask  # [posts]

    @classmethod
    def beside(cls, problem: Problem, x: Floats, everyday: Floats, positive: Mask) -> Self:
        """everyday: [width], the embedding of small talk."""
        shots, no_chatter = problem.x, np.zeros(len(x), bool)
        if len(x) < _FEWEST:
            return cls(x, positive, False, no_chatter)
        unlike = _unlike_any_shot(shots[:: 1 + len(shots) // _COMPARED_ROWS], x)
        # About one post in as many as there are shots is unlike them all by chance.
        if unlike.mean() - 2 / (len(shots) + 1) <= _OFF_TOPIC_SHARE:
            return cls(x, positive, True, no_chatter)
        # A new story is unlike the shots too, and must not be learnt as innocent.
        usual = problem.head.feature_scale.mean.cpu().numpy()
        way = inputs(problem.head, everyday[None], usual[None])[0] - shots.mean(0)
        chatter = unlike & ((x - shots.mean(0)) @ way > _CHATTER_WAY * (way @ way))
        return cls(x, positive, False, chatter if chatter.sum() > unlike.sum() / 2 else no_chatter)

    @property
    def negative(self) -> Floats:
        """[labels]: the target of a post that is not to be flagged."""
        return np.asarray(~self.positive / np.sum(~self.positive), np.float32)


def solve_with_stream(problem: Problem, stream: Stream) -> Solution:
    if stream.chatter.any():
        worth = _OFF_TOPIC_WORTH * stream.chatter.mean() * len(problem.x)
        return problem.with_rows(stream.x[stream.chatter], stream.negative, worth).solve()
    return _solve_on_topic(problem, stream) if stream.is_on_topic else problem.solve()


def _solve_on_topic(problem: Problem, stream: Stream) -> Solution:
    is_positive = problem.y[:, stream.positive].any(1)
    share = _positive_share(problem.x[is_positive], problem.x[~is_positive], stream.x)
    if share >= _MIXTURE_SHARE:
        return _self_trained(problem, stream.x)
    worth = _RARE_WORTH * (1 - max(share, 0) / _MIXTURE_SHARE) * len(problem.x)
    slopes = problem.with_rows(stream.x, stream.negative, worth).solve().slopes
    # The stream turns the boundary, which still passes midway between the shots' classes.
    middle: Floats = problem.weights @ problem.x
    return Solution(slopes, -(slopes @ middle) / float(problem.weights.sum()))


def _unlike_any_shot(shots: Floats, stream: Floats) -> Mask:
    """A ridge tells the shots from the stream, and judges each row as if fitted without it."""
    sizes = [len(shots), len(stream)]
    side, root = np.repeat([1, -1], sizes), np.sqrt(0.5 / np.repeat(sizes, sizes))
    x = np.vstack([shots, stream])
    x = (root[:, None] * (x - root**2 @ x)).astype(np.float32)
    # The second term is an intercept, which the penalty hardly touches.
    kernel = x @ x.T / max(float(shots.var(0).sum()), 1) + 100 * np.outer(root, root)
    inverse = np.linalg.inv(kernel + _NOVELTY_PENALTY * np.eye(len(x)))
    likeness = side - inverse @ (root * side) / (root * inverse.diagonal())
    return np.asarray(likeness[len(shots) :] < likeness[: len(shots)].min())


def _positive_share(positives: Floats, negatives: Floats, stream: Floats) -> float:
    """How far the stream's centre lies along the way from the negatives' to the positives'."""
    if min(len(positives), len(negatives)) < 2:
        return 0.5
    ahead, behind = positives - stream.mean(0), negatives - stream.mean(0)

    def centre_squared(rows: Floats) -> float:
        """From pairs of different rows, since a row's product with itself is mostly noise."""
        return float(np.sum(rows.sum(0) ** 2) - np.sum(rows**2)) / (len(rows) * (len(rows) - 1))

    across = float(ahead.mean(0) @ behind.mean(0))
    way = centre_squared(ahead) + centre_squared(behind) - 2 * across
    return (centre_squared(behind) - across) / way if way > 0 else 0.5


def _self_trained(problem: Problem, stream: Floats) -> Solution:
    """Each label gains the centre of the posts that lean towards it, however many they are."""
    solution, labels = problem.solve(), np.eye(problem.y.shape[1], dtype=np.float32)
    for _ in range(_ROUNDS):
        logits = solution(stream)
        leaning = softmax(_SHARPNESS * logits / (logits.std(0).mean() + 1e-6), axis=1) + 1e-9
        centres = (leaning / leaning.sum(0)).T @ stream
        solution = problem.with_rows(centres, labels, _CENTRE_WORTH).solve()
    return solution

import numpy as np
import pytest
import torch

from misinfo_model.network.design import Design
from misinfo_model.network.fused import Branch
from misinfo_train.calibration import Calibration, with_prevalence

EQUAL = np.array([0.5, 0.5])


def gaussian_logits(counts, stretch):
    """Logits that, unstretched, are exactly the log-odds for equal shares."""
    targets = np.repeat([0, 1], counts)
    x = np.random.default_rng(0).normal(2.0 * targets - 1)
    return stretch * np.stack([-x, x], 1), targets


@pytest.mark.parametrize("stretch", [0.3, 5])
def test_overconfident_and_timid_logits_are_put_right_whatever_the_rows_shares(stretch):
    calibration = Calibration.fit(*gaussian_logits([4000, 400], stretch), EQUAL)
    assert calibration.scale * stretch == pytest.approx(1, abs=0.1)
    assert calibration.probabilities(np.zeros((1, 2)))[0, 1] == pytest.approx(0.5, abs=0.03)


def test_a_few_right_answers_do_not_make_scores_certain():
    targets = np.arange(10) % 2
    logits = np.eye(2)[targets] * 3
    assert 0.7 < Calibration.fit(logits, targets, EQUAL).probabilities(logits).max() < 0.92


def test_a_few_wrong_answers_do_not_reverse_or_flatten_the_ranking():
    targets = np.arange(10) % 2
    assert Calibration.fit(np.eye(2)[1 - targets], targets, EQUAL).scale > 0.05


def test_at_a_stated_prevalence_scores_average_that_share_of_such_a_stream():
    rare = with_prevalence(EQUAL, np.array([False, True]), 0.02)
    calibration = Calibration.fit(*gaussian_logits([2000, 2000], 2), EQUAL).shifted(EQUAL, rare)
    stream, _ = gaussian_logits([49_000, 1000], 2)
    assert calibration.probabilities(stream)[:, 1].mean() == pytest.approx(0.02, abs=0.003)


@torch.no_grad()
def test_folding_into_the_last_layer_gives_the_same_probabilities():
    branch = Branch(Design((), (1,), "linear", 1, wording_buckets=11), 4, 0, 3)
    branch.wording.weights.normal_()
    x, each = torch.randn(6, 4), torch.arange(6)

    def logits():
        return branch.head(x, x[:, :0]) + branch.wording(each, 0 * each, each, each)

    calibration = Calibration(1.7, np.array([0.3, -1, 0]))
    expected = calibration.probabilities(logits().numpy())
    calibration.fold_into(branch)
    np.testing.assert_allclose(logits().softmax(1), expected, atol=1e-6)

import numpy as np
import pytest
from sklearn.feature_selection import f_classif, f_regression

from misinfo_train.selection import p_values, select_features

rng = np.random.default_rng(0)


@pytest.mark.parametrize(("labels", "oracle"), [(2, f_regression), (4, f_classif)])
def test_p_values_equal_scikit_learns(labels, oracle):
    targets = np.arange(60) % labels
    features = rng.normal(size=(60, 20)) + targets[:, None] * np.linspace(0, 1, 20)
    np.testing.assert_allclose(p_values(features, targets), oracle(features, targets)[1])


@pytest.mark.filterwarnings("error")
def test_a_constant_column_is_never_selected_and_a_perfect_one_always():
    targets = np.arange(10) % 2
    features = np.stack([np.full(10, 0.1), targets, np.zeros(10), np.arange(10) // 2], 1)
    assert select_features(features.astype(np.float32), targets).tolist() == [1]


@pytest.mark.filterwarnings("error")
def test_two_rows_select_nothing():
    assert select_features(np.eye(2, dtype=np.float32), np.arange(2)).tolist() == []

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from misinfo_model import InputError
from misinfo_model.records import LabelledRow
from misinfo_train.partition import partition
from misinfo_train.request import Request
from misinfo_train.splits import draw_shots, folds, group_numbers, set_aside

seeded = settings(derandomize=True, deadline=None, max_examples=100)
labelled_groups = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=6, max_size=60
)


def rng(seed=0):
    return np.random.default_rng(seed)


def test_shots_follow_the_labels_shares_but_keep_two_of_each():
    targets = np.repeat([0, 1, 2], [700, 290, 10])
    assert np.bincount(targets[draw_shots(targets, 50, rng())]).tolist() == [34, 14, 2]
    assert draw_shots(targets, 1000, rng()).tolist() == list(range(1000))
    assert draw_shots(targets, 25, rng(1)).tolist() != draw_shots(targets, 25, rng(2)).tolist()


def test_repeats_of_a_text_join_their_groups():
    cells = [
        ("One text", "a"),
        ("RT @x: on\u0435  TE\u200bXT https://t.co/x", "b"),
        ("other", "b"),
        ("apart", None),
        ("too", None),
    ]
    rows = [LabelledRow(None, text, "x", group, None, 1) for text, group in cells]
    assert group_numbers(rows).tolist() == [0, 0, 0, 1, 2]


def test_an_article_is_a_repeat_under_another_title_or_none_or_in_the_titles_column():
    body = "\n\n".join(f"The council voted on bridge {n} again. " * 3 for n in range(4))
    texts = [f"One title\n\n{body}", f"Another\n\n{body}", body, f"{body}\n\nA third"]
    texts += ["Yes\n\nshort", "No\n\nshort"]
    rows = [LabelledRow(None, text, "x", None, None, 1) for text in texts]
    assert group_numbers(rows).tolist() == [0, 0, 0, 0, 1, 2]


@seeded
@given(labelled_groups, st.integers(0, 40))
def test_setting_aside_splits_no_group_and_keeps_every_label(pairs, count):
    targets, groups = np.array(pairs).T
    kept, aside = set_aside(targets, groups, count, rng())
    assert sorted([*kept, *aside]) == list(range(len(pairs)))
    assert not set(groups[kept]) & set(groups[aside])
    for label in set(targets):
        left = set(groups[kept][targets[kept] == label])
        assert len(left) >= min(2, len(set(groups[targets == label])))


def test_rows_set_aside_have_the_labels_shares():
    targets = np.repeat([0, 1], [900, 100])
    _, aside = set_aside(targets, np.arange(1000), 100, rng())
    assert np.bincount(targets[aside]).tolist() == [90, 10]


@seeded
@given(labelled_groups, st.integers(5, 10))
def test_folds_hold_each_row_once_and_leave_every_label_to_train_on(pairs, count):
    targets, groups = np.array(pairs).T
    assume(all(len(set(groups[targets == label])) > 1 for label in range(3)))
    found = folds(targets, groups, count, rng())
    assert sorted(np.concatenate(found)) == list(range(len(pairs)))
    for fold in found:
        assert not set(groups[fold]) & set(np.delete(groups, fold))
        assert set(np.delete(targets, fold)) == {0, 1, 2}


def test_a_label_within_one_group_is_refused_by_name_before_any_work(tmp_path):
    rows = [LabelledRow(None, f"post {n}", "0011"[n], "aabc"[n], None, n) for n in range(4)]
    with pytest.raises(InputError, match="the label '0' share a group"):
        partition(Request(data=tmp_path, few_shot=False, out=tmp_path), rows, None)


def test_finetune_fits_or_measures_every_row_of_a_grouped_file(tmp_path):
    rows = [
        LabelledRow(None, f"post {n}", "01"[n % 2], str(n // 700), None, n) for n in range(4900)
    ]
    parts = partition(Request(data=tmp_path, few_shot=False, out=tmp_path), rows, None)
    assert (len(parts.training), len(parts.held_out)) == (4200, 700)

from collections import Counter

from misinfo_model.example import EXAMPLE_FILE
from misinfo_model.records import read_labelled


def test_example_is_balanced_in_both_splits_as_its_note_says():
    file = read_labelled(EXAMPLE_FILE)

    assert (file.left_out, file.unreadable) == ({}, [])
    assert Counter((row.split, row.label) for row in file.rows) == {
        ("train", "fake"): 143,
        ("train", "real"): 143,
        ("test", "fake"): 61,
        ("test", "real"): 61,
    }


def test_example_repeats_no_text_or_id():
    rows = read_labelled(EXAMPLE_FILE).rows

    assert len({row.text.lower() for row in rows}) == len({row.id for row in rows}) == len(rows)

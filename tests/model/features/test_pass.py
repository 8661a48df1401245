"""Properties of the compiled pass. The last test runs the others again with bounds checking on."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misinfo_model.features import FeatureTable
from misinfo_model.features.layout import Arrays
from misinfo_model.features.scan.batch import scan_texts
from misinfo_model.features.spans import locate
from misinfo_model.text.folding import fold

IS_CHECKED = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
PIECES = [
    *"aZ09 \n.,:/!?#@'’-_(\0\ud800\u0301\u200d😀я\U0010ffff",
    *["http://", "www.", "t.co/", ":)", "not ", "you are ", "idiot", "'s", "#FakeNews", "U.S."],
    *["heart attack ", "lie down", "we will ", "kill them all", "very good "],
]
texts = st.one_of(
    st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
    st.text(st.characters(exclude_categories=())),
)
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@seeded
@given(st.lists(texts, max_size=6))
def test_values_are_finite_and_the_same_alone_as_in_a_batch(table, batch):
    folded = fold(batch)
    together = table.extract(folded)
    assert together.shape == (len(batch), len(table.features))
    assert together.dtype == np.float32
    assert np.isfinite(together).all()
    for n in range(len(batch)):
        assert np.array_equal(table.extract([folded[n]])[0], together[n])


@seeded
@given(texts)
def test_spans_lie_in_the_text_in_order_and_only_where_a_feature_fired(table, text):
    (found,) = locate(table, [text], [range(len(table.features))])
    for spans, value in zip(found, table.extract([fold([text])[0].strip()])[0], strict=True):
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        assert edges == sorted(edges)
        assert value or not spans


@pytest.mark.parametrize("unit", ["a", "😀", "\u0301", ",", "a.", "#aB", "we will not ", "a:/"])
def test_a_megabyte_of_one_thing_is_read(table, unit):
    text = unit * (1_000_000 // len(unit.encode()))
    assert np.isfinite(table.extract([text])).all()


@pytest.mark.parametrize("name", Arrays._fields)
def test_a_table_scrambled_within_its_limits_is_still_safe(table, name):
    random = np.random.default_rng(0)
    array = getattr(table.arrays, name)
    scrambled = random.choice(np.unique(array), len(array))
    if name.endswith(("_keys", "_starts")):
        scrambled.sort()
    damaged = FeatureTable(table.features, table.arrays._replace(**{name: scrambled}))
    batch = ["".join(random.choice(PIECES, 40)) for _ in range(200)]
    assert np.isfinite(damaged.extract(batch)).all()


def test_the_pass_never_reads_out_of_bounds(table, tmp_path):
    if IS_CHECKED:  # the inner run, which shows that the check would notice
        short = table.arrays._replace(character_kinds=table.arrays.character_kinds[:10])
        with pytest.raises(IndexError):
            scan_texts(["a"], short, table.buckets, np.empty((1, 0), np.int64))
        return
    # numba's cache does not tell checked code from unchecked.
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    run = subprocess.run(command, env=checked, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout

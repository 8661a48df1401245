import numpy as np
import pytest
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from misinfo_model.engines.fixed_batch import SIZES, FixedBatch
from misinfo_model.engines.packing import Pack, most_windows, split_by_budget
from misinfo_model.network.backbone import Backbone
from misinfo_model.text.tokens import Tokenizer
from misinfo_model.text.windows import Windows
from misinfo_train.recipes.adapter_model import tokenizer_definition
from tests.backbones import TEXTS, write_backbone

START, END = -1, -2
counts_and_limits = st.lists(
    st.tuples(
        st.sampled_from([0, 1, 5, 125, 126, 127, 252, 1008, 1009]), st.sampled_from([0, 1, 8])
    )
)
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def cut(pairs):
    counts, limits = np.array(pairs, np.int64).reshape(-1, 2).T
    return Windows.cut(np.arange(counts.sum()), counts, limits, [START], [END])


@seeded
@given(counts_and_limits)
def test_windows_hold_each_texts_first_tokens_in_order(pairs):
    windows, lost = cut(pairs)
    first = 0
    for index, (count, limit) in enumerate(pairs):
        own = list(range(first, first + count))
        pieces = ([own[at : at + 126] for at in range(0, count, 126)] or [[]])[:limit]
        expected = [token for piece in pieces for token in (START, *piece, END)]
        assert windows[index : index + 1].ids.tolist() == expected
        assert lost[index] == (0 < limit * 126 < count)
        first += count


@seeded
@given(counts_and_limits, st.sampled_from([16, 1024, 2048]))
def test_batches_hold_every_read_text_once_and_within_the_budget(pairs, budget):
    windows, _ = cut(pairs)
    batches = list(split_by_budget(windows, budget))
    assert sorted(t for batch in batches for t in batch) == np.flatnonzero(windows.sizes).tolist()
    for batch in batches:
        pack = Pack.of(windows[batch])
        assert len(batch) == 1 or len(pack.ids) <= budget
        assert len(batch) == 1 or len(pack.lengths) <= most_windows(budget)
        assert (pack.ids[pack.positions == 0] == START).all()
        assert pack.ids.tolist() == windows[batch].ids[pack.places].tolist()
        assert pack.lengths.tolist() == sorted(windows[batch].layout()[0])
        assert pack.positions.tolist() == [n for length in pack.lengths for n in range(length)]
        for post, text in enumerate(batch):
            assert sorted(pack.ids[pack.owners == post]) == sorted(windows[text : text + 1].ids)


def test_a_flood_of_tiny_posts_is_split_into_packs_that_a_gpus_graphs_hold():
    windows = Windows(np.full(3 * 5000, 7), np.full(5000, 3))
    largest = FixedBatch(max(SIZES), 0, "cpu")
    batches = split_by_budget(windows, largest.tokens)
    assert [len(batch) for batch in batches] == [1024] * 4 + [904]
    assert all(largest.holds(Pack.of(windows[batch])) for batch in batches)


def test_a_text_that_is_not_there_is_refused():
    windows, _ = cut([(5, 1), (1, 1)])
    with pytest.raises(IndexError):
        windows[np.array([2])]


@pytest.fixture(scope="module", params=["roberta", "bert"])
def folder(request, tmp_path_factory):
    return write_backbone(request.param, tmp_path_factory.mktemp("backbone"))


def test_token_ids_equal_hugging_faces(folder):
    texts = [*TEXTS, "", " two  spaces\n\ttab", "naïve 😀 漢字"]
    ids, counts = Tokenizer(tokenizer_definition(Backbone.resolve(str(folder)))).encode(texts)
    stock = transformers.AutoTokenizer.from_pretrained(folder)(texts, add_special_tokens=False)
    assert [part.tolist() for part in np.split(ids, np.cumsum(counts)[:-1])] == stock.input_ids


def test_a_control_token_typed_in_a_post_stays_text(folder):
    stock = transformers.AutoTokenizer.from_pretrained(folder)
    controls = [stock.cls_token, stock.sep_token, stock.pad_token, stock.mask_token]
    ids, _ = Tokenizer(tokenizer_definition(Backbone.resolve(str(folder)))).encode(controls)
    assert not set(ids) & set(stock.convert_tokens_to_ids(controls))

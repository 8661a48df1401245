"""What tokens that are spelt alike have in common, such as " hoax", "Hoax" and " hoaxes"."""

from functools import lru_cache

import numpy as np
import tokenizers
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from misinfo_model.network.backbone import Backbone
from misinfo_train.recipes.adapter_model import tokenizer_definition


@lru_cache(1)
def spellings(backbone: Backbone, buckets: int) -> csr_array:
    """[buckets, runs of 3 to 5 caseless characters]. A token's bucket is its id."""
    tokenizer = tokenizers.Tokenizer.from_str(tokenizer_definition(backbone))
    tokens = tokenizer.decode_batch([[n] for n in range(tokenizer.get_vocab_size())])
    counter = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5), binary=True, dtype=np.float32)
    runs = csr_array(counter.fit_transform(tokens))
    runs.resize(buckets, runs.shape[1])
    return runs

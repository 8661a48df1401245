"""Reading a sample of a large file."""

import json
import tracemalloc

import numpy as np
import pytest

from misinfo_model.records import Sample, read_texts


@pytest.mark.parametrize("name", ["posts.jsonl", "posts.csv"])
def test_a_sample_spans_its_file_in_order_and_holds_little_of_it(tmp_path, name):
    texts = [f"{n} {'word ' * 800}" for n in range(8000)]
    lines = ["text", *texts] if name.endswith("csv") else [json.dumps({"text": t}) for t in texts]
    (path := tmp_path / name).write_text("\n".join(lines))
    tracemalloc.start()
    sample = read_texts(path, sample=Sample(200, seed=1)).texts
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    numbers = [int(text.split()[0]) for text in sample]
    assert (len(numbers), numbers) == (200, sorted(set(numbers)))
    assert np.histogram(numbers, 4, (0, 8000))[0].min() > 30
    assert peak < path.stat().st_size / 2

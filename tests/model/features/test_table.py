import json
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open

from misinfo_model.errors import InputError
from misinfo_model.features import Family, FeatureTable, compiler
from misinfo_model.features.layout import Arrays

TEXTS = ["They LIED to you, and we will never surrender!", "What a lovely morning :)"]


@pytest.fixture
def saved(table, tmp_path):
    table.save(tmp_path / "features.safetensors")
    return tmp_path / "features.safetensors"


def rewrite(path, header=None, **arrays):
    with safe_open(path, framework="numpy") as file:
        ((key, text),) = file.metadata().items()
    metadata = {key: json.dumps(json.loads(text) | (header or {}))}
    safetensors.numpy.save_file(safetensors.numpy.load_file(path) | arrays, path, metadata)


def test_every_family_has_its_breadth(table):
    sizes = Counter(feature.family for feature in table.features)
    least = dict(zip(Family, (60, 3, 39, 72, 9, 18), strict=True))  # the first paper's service
    assert all(sizes[family] >= least[family] for family in Family), sizes


def test_a_saved_table_is_small_and_gives_the_same_features(table, saved):
    loaded = FeatureTable.load(saved)
    assert (loaded.features, loaded.digest) == (table.features, table.digest)
    assert np.array_equal(loaded.extract(TEXTS), table.extract(TEXTS))
    assert saved.stat().st_size < 4_000_000


def test_the_file_alone_fixes_the_features(table, saved):
    rewrite(saved, weights=table.arrays.weights * 2)
    loaded = FeatureTable.load(saved)
    assert loaded.digest != table.digest
    assert not np.array_equal(loaded.extract(TEXTS), table.extract(TEXTS))


def test_serving_imports_no_lexicon_package(saved):
    script = (
        "import sys; from misinfo_model.features import FeatureTable;"
        "FeatureTable.load(sys.argv[1]).extract(['a']); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, saved], text=True).split()
    assert "numba" in modules
    assert not {"nltk", "misinfo_model.features.compiler", *compiler.PACKAGES} & set(modules)


def test_an_unknown_version_is_refused_by_name(saved):
    rewrite(saved, {"pass_version": 99, "features": "in some later form"})
    with pytest.raises(InputError, match="version 99"):
        FeatureTable.load(saved)


@pytest.mark.parametrize("name", Arrays._fields)
def test_a_damaged_array_is_refused(table, saved, name):
    array = getattr(table.arrays, name)
    damages = [array[:-1], array.astype(np.float64), array.reshape(1, -1)]
    if array.dtype == np.float32:
        damages.append(np.full_like(array, np.nan))
    elif name not in ("word_syllables", "state_gaps", "word_keys"):  # where any value is safe
        damages.append(np.full_like(array, np.iinfo(array.dtype).max))
    if array.dtype.kind == "i":
        damages.append(np.full_like(array, -2))
    if name.endswith(("_keys", "_starts")):
        damages.append(array[::-1].copy())
    for damaged in damages:
        rewrite(saved, **{name: damaged})
        with pytest.raises(InputError, match="not a readable feature table"):
            FeatureTable.load(saved)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:100_000]),
        lambda path: safetensors.numpy.save_file({"other": np.zeros(1)}, path),
        lambda path: rewrite(path, {"features": [{"name": "commas", "family": "writeprint"}]}),
        lambda path: rewrite(path, {"features": [{"name": "commas", "family": "other"}]}),
    ],
)
def test_a_damaged_file_gets_one_clear_line(saved, damage):
    damage(saved)
    with pytest.raises(InputError, match=r"^[^\n]*features\.safetensors[^\n]*train it again\.$"):
        FeatureTable.load(saved)


def test_racing_processes_compile_the_same_table_and_leave_one_file(table, tmp_path):
    script = "from misinfo_model.features.compiler import current_table as t; print(t().digest)"
    racers = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            env=os.environ | {"MISINFO_CACHE": str(tmp_path), "PYTHONHASHSEED": seed},
            stdout=subprocess.PIPE,
            text=True,
        )
        for seed in "12"
    ]
    assert [racer.communicate()[0].strip() for racer in racers] == [table.digest] * 2
    (cached,) = (tmp_path / "features").iterdir()
    assert FeatureTable.load(cached).digest == table.digest


def test_the_cache_is_used_until_it_is_damaged(table, tmp_path, monkeypatch):
    compiled = []
    monkeypatch.setenv("MISINFO_CACHE", str(tmp_path))
    monkeypatch.setattr(compiler, "compile_table", lambda: compiled.append(1) or table)
    fresh_call = compiler.current_table.__wrapped__
    assert fresh_call().digest == fresh_call().digest == table.digest
    assert len(compiled) == 1
    next((tmp_path / "features").iterdir()).write_bytes(b"damaged")
    assert fresh_call().digest == fresh_call().digest == table.digest
    assert len(compiled) == 2

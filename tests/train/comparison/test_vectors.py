import gzip

import numpy as np
import pytest

from misinfo_model.errors import InputError
from misinfo_train.comparison.sequences import Sequences
from misinfo_train.comparison.vectors import read_vectors

VECTORS = {"cat": [0.5, -1, 2], "café": [1e-3, 0, 3], "dog": [7, 8, 9], "42": [1, 2, 3]}
GLOVE = "".join(f"{word} {' '.join(map(str, v))}\n" for word, v in VECTORS.items()).encode()


def binary(vectors, end=b"\n"):
    entries = (f"{w} ".encode() + np.array(v, "<f4").tobytes() + end for w, v in vectors.items())
    return f"{len(vectors)} {len(next(iter(vectors.values())))}\n".encode() + b"".join(entries)


FORMS = {
    "glove": GLOVE,
    "word2vec text": b"4 3\n" + GLOVE.replace(b"\n", b" \n"),
    "binary": binary(VECTORS),
    "binary without line ends": binary(VECTORS, b""),
    "compressed": gzip.compress(binary(VECTORS)),
    "saved on Windows": b"\xef\xbb\xbf4 3\r\n" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n",
    "tabs": GLOVE.replace(b" ", b"\t"),
    "a word with spaces, and one twice": GLOVE + b"bird . . 4 4 4\ncat 0 0 0",
}
FAULTS = {
    "empty": (b"", "first line"),
    "a table": (b"text,label\nA cat,true\n", "first line"),
    "prose": (b"Some words of prose\n", "line 1 "),
    "a zip archive": (b"PK\x03\x04" + GLOVE, "unpacked first"),
    "short line": (GLOVE + b"bird 1 2", "line 5 "),
    "long line": (GLOVE + b"bird 1 2 3 4", "line 5 "),
    "bare word": (GLOVE + b"bird\n", "line 5 "),
    "decimal commas": (GLOVE.replace(b".", b","), "line 1 "),
    "not a number": (GLOVE.replace(b"0.5", b"nan"), "finite"),
    "cut-off text": (b"9 3\n" + GLOVE, "promises 9"),
    "cut-off binary": (binary(VECTORS)[:-6], "word 4 of 4"),
}


def read(tmp_path, contents, words=("cat", "café", "42", "bird")):
    (tmp_path / "vectors").write_bytes(contents)
    return read_vectors(tmp_path / "vectors", words)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_wanted_words_vectors(tmp_path, form):
    found = read(tmp_path, FORMS[form])
    assert list(found) == ["cat", "café", "42"]
    for word, vector in found.items():
        np.testing.assert_allclose(vector, VECTORS[word])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_malformed_file_is_refused_with_its_place(tmp_path, fault):
    contents, place = FAULTS[fault]
    with pytest.raises(InputError, match=place):
        read(tmp_path, contents)


def test_a_possessive_has_its_words_vector(tmp_path):
    (tmp_path / "vectors").write_bytes(GLOVE)
    found = Sequences.of_vectors(["Cat’s cat's bird's"], tmp_path / "vectors")
    expected = [VECTORS["cat"], VECTORS["cat"], [0, 0, 0]]
    np.testing.assert_allclose(found.table[found.texts.ids], expected)


@pytest.mark.parametrize("is_binary", [True, False])
def test_no_word_is_lost_between_two_reads_of_a_large_file(tmp_path, is_binary):
    vectors = {f"w{n}": [n + 0.125] * 100 for n in range(3000)}
    text = "".join(f"{word} {' '.join(map(str, v))}\n" for word, v in vectors.items())
    found = read(tmp_path, binary(vectors) if is_binary else text.encode(), vectors)
    assert {word: vector.tolist() for word, vector in found.items()} == vectors

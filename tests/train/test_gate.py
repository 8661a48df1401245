"""Eight bits serve only a model that has shown that it decides in them as in fp32."""

import json
from dataclasses import replace
from itertools import islice, permutations

import msgspec
import numpy as np
import pytest
from typer.testing import CliRunner

from misinfo_model import Classifier, InputError, MisinfoError
from misinfo_model.engines import hardware
from misinfo_model.engines.fidelity import Fidelity
from misinfo_model.folder.storage import read_model, write_model
from misinfo_train import gate
from misinfo_train.cli import app
from misinfo_train.export import export_model
from tests.backbones import TEXTS

needs_int8 = pytest.mark.skipif(not hardware.cpu_has_int8(), reason="this CPU has no AVX2")
WORDS = "garlic cures council meeting secret vaccine report truth share they".split()  # noqa: SIM905
POSTS = [
    f"{TEXTS[n % len(TEXTS)]} {' '.join(words)}"
    for n, words in enumerate(islice(permutations(WORDS, 4), 1400))
]


@pytest.fixture(scope="module")
def passed(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    # A random backbone leaves many posts on the threshold, and so would rightly fail with them.
    scores = [j.scores["misinformation"] for j in Classifier.load(tiny_model).score(POSTS)]
    ranked = [json.dumps({"text": POSTS[n]}) + "\n" for n in np.argsort(scores)]
    (folder / "posts.jsonl").write_text("".join(ranked[:100] + ranked[-620:]))
    options = ["--model", tiny_model, "--out", folder / "model", "--texts", folder / "posts.jsonl"]
    done = CliRunner().invoke(app, ["export", "--precision", "int8", *map(str, options)])
    assert done.exit_code == 0, done.exception
    return folder / "model"


@needs_int8
def test_a_model_that_passed_serves_in_int8_when_asked_and_only_then(passed, tiny_model):
    (record,) = read_model(passed).manifest.fidelity
    assert (record.precision, record.texts) == ("int8", 720 - gate.FOR_SCALES)
    assert 0 < record.largest_gap < 0.05
    assert Classifier.load(passed).engine == Classifier.load(tiny_model).engine
    served = Classifier.load(passed, precision="int8", cache=0)
    assert served.engine.precision == "int8"
    found, expected = (
        [j.scores["misinformation"] for j in classifier.score(TEXTS[:40])]
        for classifier in (served, Classifier.load(passed, engine="torch", precision="fp32"))
    )
    np.testing.assert_allclose(found, expected, atol=0.03)
    alone = served.score(TEXTS[:1])[0].scores["misinformation"]
    assert alone == pytest.approx(found[0], abs=0.01)


@needs_int8
def test_a_pass_covers_no_other_model_threshold_or_weights(
    passed, tiny_model, train_tiny, tmp_path
):
    with pytest.raises(InputError, match="has not passed the fidelity gate in int8: run"):
        Classifier.load(tiny_model, precision="int8")
    with pytest.raises(InputError, match="present weights and threshold"):
        Classifier.load(passed, precision="int8", thresholds={"misinformation": 0.9})
    model, other = read_model(passed), read_model(train_tiny(shots=20))
    manifest = msgspec.structs.replace(other.manifest, fidelity=model.manifest.fidelity)
    write_model(replace(other, manifest=manifest, scales=model.scales), "", tmp_path / "other")
    with pytest.raises(InputError, match="present weights and threshold"):
        Classifier.load(tmp_path / "other", precision="int8")


RETITLED = [f"{title}\n\n{post * 5}" for title in ("News", "Update") for post in POSTS[:400]]


@pytest.mark.parametrize(
    "texts",
    [POSTS[:699], POSTS[:400] * 2, POSTS[:400] + TEXTS, RETITLED],
    ids=["few", "repeats", "seen", "retitled"],
)
def test_too_few_new_texts_are_refused(tiny_model, texts):
    with pytest.raises(InputError, match="needs 700 different texts"):
        gate.gated(read_model(tiny_model), ["fp8"], texts)


def decided(flags, texts=2000):
    flagged = np.arange(texts) < flags
    return gate.Decisions(flagged.astype(float), flagged, np.where(flagged, "fake", "real"))


@pytest.mark.parametrize(
    ("in_fp32", "in_fp8", "refusal"),
    [
        (1000, 990, None),
        (1000, 989, "99.45% of decisions.*fails the gate, which needs 99.5%"),
        (60, 56, "99.80% of decisions.*fails the gate.* 3 changed flags with only 60 flags"),
        (1940, 1944, "fails the gate.* 3 changed flags with only 60 unflagged texts"),
        (49, 49, "flags 49 of"),
        (1951, 1951, "flags 1,951 of"),
    ],
)
def test_the_gate_wants_agreement_and_enough_flags_to_show_it(
    tiny_model, tmp_path, monkeypatch, in_fp32, in_fp8, refusal
):
    found = {"fp32": decided(in_fp32), "fp8": decided(in_fp8)}
    monkeypatch.setattr(gate, "decisions", lambda c, _: found[c.engine.precision])
    arguments = (tiny_model, tmp_path / "out", False, False, ["fp8"], POSTS)
    if refusal:
        with pytest.raises(MisinfoError, match=refusal):
            export_model(*arguments)
    else:
        assert "99.50%" in export_model(*arguments)[0]
    assert (tmp_path / "out").exists() == (not refusal)


@needs_int8
@pytest.mark.parametrize("order", [("fp8", "int8"), ("int8", "fp8")])
def test_a_refusal_of_one_precision_says_how_the_other_did(
    tiny_model, tmp_path, monkeypatch, order
):
    found = {"fp32": decided(1000), "int8": decided(999), "fp8": decided(980)}
    monkeypatch.setattr(gate, "decisions", lambda c, _: found[c.engine.precision])
    with pytest.raises(MisinfoError, match="--precision int8 alone") as refusal:
        export_model(tiny_model, tmp_path / "out", False, False, order, POSTS)
    assert refusal.match(r"In int8, 99\.95%[^%]* passes the gate")
    assert refusal.match(r"In fp8, 99\.00%[^%]* fails the gate")
    assert not (tmp_path / "out").exists()


def test_a_narrow_miss_does_not_read_as_a_pass():
    assert "99.49% of decisions" in gate.describe(Fidelity("int8", 799, 349, 4, 0.02, 0.5, ""))

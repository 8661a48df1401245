import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from misinfo_model import Classifier, InputError, MisinfoError
from misinfo_model.engines import selection
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.engine import Engine, EngineSpec
from misinfo_model.folder.storage import read_model
from misinfo_model.prepared import Prepared
from tests.backbones import TEXTS, write_backbone

TASK = "misinformation"
LONG = " ".join(TEXTS[:8])
POSTS = [*TEXTS[:90], LONG, "ok"]
GERMAN = "Die Regierung hat heute beschlossen, dass die Schulen nach den Ferien wieder öffnen."


@pytest.fixture(scope="module")
def tuned(train_tiny):
    return train_tiny(few_shot=False, task="tuned")


@pytest.fixture(scope="module")
def classifier(tiny_model):
    return Classifier.load(tiny_model, engine="torch", precision="fp32")


def scores(classifier, texts, task=TASK):
    return np.array([judgement.scores[task] for judgement in classifier.score(texts)])


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_a_post_scores_the_same_alone_in_any_batch_and_in_any_order(tuned, engine):
    reference = scores(Classifier([read_model(tuned)], selection.REFERENCE), POSTS, "tuned")
    loaded = Classifier.load(tuned, engine=engine, precision="fp32")
    order = np.random.default_rng(0).permutation(len(POSTS))
    alone = [scores(loaded, [post], "tuned")[0] for post in POSTS]
    assert reference.std() > 0.02
    np.testing.assert_allclose(alone, reference, atol=1e-4)
    np.testing.assert_allclose(
        scores(loaded, [POSTS[i] for i in order], "tuned"), reference[order], atol=1e-4
    )


def test_slices_that_overlap_as_on_a_gpu_keep_their_order_and_raise_their_errors(tiny_model):
    loaded, texts = Classifier.load(tiny_model, engine="torch", cache=0), TEXTS * 8
    expected = loaded.score(texts)
    loaded.engine = EngineSpec("torch", "cuda", "fp16")
    assert loaded.score(texts) == expected
    loaded.run = lambda _: 1 / 0
    with pytest.raises(ZeroDivisionError):
        loaded.score(texts)


@pytest.mark.parametrize(("precision", "bound"), [("bf16", 0.02), ("int16", 1e-3), ("fp32", 1e-5)])
def test_the_cpus_kernels_stay_near_the_reference(tuned, precision, bound):
    models = [read_model(tuned)]
    narrow = scores(Classifier(models, EngineSpec("torch", "cpu", precision)), POSTS, "tuned")
    wide = scores(Classifier(models, selection.REFERENCE), POSTS, "tuned")
    assert 0 < np.abs(narrow - wide).max() < bound


def test_tasks_served_together_score_as_they_do_apart(tiny_model, tuned, train_tiny):
    one_window = train_tiny(task="paper", recipe="adapter-v", shots=6)
    folders = {TASK: tiny_model, "tuned": tuned, "paper": one_window}
    together = Classifier.load(*folders.values(), precision="fp32", engine="torch")
    for task, folder in folders.items():
        apart = Classifier.load(folder, precision="fp32", engine="torch")
        np.testing.assert_allclose(
            scores(together, POSTS, task), scores(apart, POSTS, task), atol=1e-4
        )
        assert apart.score([LONG])[0].truncated == (task == "paper")


def test_prepared_batches_can_be_cut_and_joined(classifier):
    prepared = classifier.prepare(["", *POSTS])
    joined = Prepared.concat([prepared[40:], prepared[:0], prepared[1:40]])
    found = [j.scores[TASK] for j in classifier.decide(joined, classifier.run(joined))]
    np.testing.assert_allclose(found, scores(classifier, POSTS[39:] + POSTS[:39]), atol=1e-4)
    assert prepared.tokens[0] == 0


def test_text_past_the_first_window_counts_until_it_is_truncated(classifier):
    endless = " ".join(TEXTS)
    long, longer, cut, cut_too = classifier.score(
        [LONG, f"{LONG} {TEXTS[9]}", endless, endless + "!"]
    )
    assert long.scores != longer.scores
    assert (long.truncated, longer.truncated, cut.truncated) == (False, False, True)
    assert cut.scores == pytest.approx(cut_too.scores, abs=1e-4)


def test_blank_and_foreign_posts_are_skipped_and_say_why(classifier):
    judgements = classifier.score(["", " \n\u200b", GERMAN, TEXTS[0]])
    assert [j.skipped for j in judgements] == ["empty", "empty", "language", None]
    assert [bool(j.scores) for j in judgements] == [False, False, False, True]
    assert judgements[2].language == "de"
    assert classifier.score([]) == []
    assert classifier.score([""])[0].flagged is False


@pytest.mark.parametrize(
    "text", ["\ud83d cut", "a\0b", "a" * 10**6, "😀" * 10**5, "e" + "\u0301" * 10**5], ids=range(5)
)
def test_odd_text_gets_a_score(classifier, text):
    assert 0 <= scores(classifier, [text])[0] <= 1


def test_invisible_padding_does_not_hide_a_post(classifier):
    plain, padded = scores(classifier, [TEXTS[0], "\u200b" * 50_000 + TEXTS[0]])
    assert padded == pytest.approx(plain, abs=1e-4)


def test_a_post_is_flagged_at_or_above_the_threshold_and_the_label_follows(tiny_model, classifier):
    threshold = float(np.sort(scores(classifier, POSTS))[10])
    loaded = Classifier.load(
        tiny_model, engine="torch", precision="fp32", thresholds={TASK: threshold}
    )
    judgements = loaded.score(POSTS)
    assert sum(j.flagged for j in judgements) == len(POSTS) - 10
    for j in judgements:
        assert j.flagged == (j.scores[TASK] >= threshold) == (j.labels[TASK] == "fake")
        assert j.flags == [TASK] * j.flagged


def test_a_score_that_is_not_a_number_is_a_failure(classifier):
    prepared = classifier.prepare(POSTS[:2])
    probabilities = classifier.run(prepared)
    probabilities[TASK][1] = np.nan
    with pytest.raises(MisinfoError, match="not a number"):
        classifier.decide(prepared, probabilities)


def test_one_string_is_not_scored_letter_by_letter(classifier):
    with pytest.raises(TypeError, match="list"):
        classifier.score("one post")


@pytest.mark.parametrize(
    ("copies", "thresholds", "message"),
    [(2, {}, "two models"), (1, {"other": 0.5}, "no model has"), (1, {TASK: 50}, "from 0 to 1")],
)
def test_clashing_tasks_and_bad_thresholds_are_refused(tiny_model, copies, thresholds, message):
    with pytest.raises(InputError, match=message):
        Classifier.load(*[tiny_model] * copies, thresholds=thresholds)


def test_a_model_that_misses_its_golden_scores_does_not_serve(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["golden"][-1]["probabilities"][0] += 0.2
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(MisinfoError, match="golden"):
        Classifier.load(folder)


def test_a_gpu_that_errs_only_in_large_packs_does_not_serve(tiny_model, monkeypatch):
    classifier = Classifier.load(tiny_model)
    classifier.engine = EngineSpec("torch", "cuda", "fp16")
    classifier.check_golden_scores()
    run = Engine.run

    def faulty(engine, windows, features):
        is_large = len(windows.ids) > 2048
        return [rows + 0.2 * is_large for rows in run(engine, windows, features)]

    monkeypatch.setattr(Engine, "run", faulty)
    with pytest.raises(MisinfoError, match="golden"):
        classifier.check_golden_scores()


def give_the_cpu(monkeypatch, *sets):
    for name in ("avx2", "avx512", "avx512_bf16", "amx_tile"):
        monkeypatch.setattr(f"torch.cpu._is_{name}_supported", lambda has=name in sets: has)


@pytest.mark.parametrize(
    ("gpu", "cpu", "precision", "expected"),
    [
        ((9, 0), "avx2", "auto", "torch on cuda in fp16"),
        ((7, 5), "avx2 avx512 avx512_bf16", "fp32", "torch on cuda in fp32"),
        ((7, 0), "avx2 avx512 avx512_bf16", "auto", "torch on cpu in bf16"),
        (False, "avx2 avx512 amx_tile", "auto", "torch on cpu in bf16"),
        (False, "avx2 avx512 avx512_bf16", "fp32", "onnx on cpu in fp32"),
        (False, "avx2 avx512", "auto", "torch on cpu in fp32"),
        (False, "avx2", "auto", "torch on cpu in int16"),
        (False, "avx2", "fp32", "onnx on cpu in fp32"),
        (False, "", "auto", "onnx on cpu in fp32"),
    ],
)
def test_the_automatic_engine_suits_the_hardware(monkeypatch, gpu, cpu, precision, expected):
    monkeypatch.setattr("torch.cuda.is_available", lambda: bool(gpu))
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda: gpu)
    monkeypatch.setattr("torch.cuda.get_arch_list", lambda: ["sm_75", "sm_90", "sm_120"])
    give_the_cpu(monkeypatch, *cpu.split())
    assert str(selection.choose(EngineChoice.AUTO, PrecisionChoice(precision))) == expected


def test_a_backbone_that_the_kernels_cannot_take_is_served_in_fp32(
    monkeypatch, train_tiny, tiny_model, tmp_path
):
    give_the_cpu(monkeypatch, "avx2")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    odd = train_tiny(backbone=str(write_backbone("bert", tmp_path, intermediate_size=100)))
    assert str(Classifier.load(odd).engine) == "onnx on cpu in fp32"
    assert str(Classifier.load(tiny_model).engine) == "torch on cpu in int16"


def test_serving_imports_no_training_library(tiny_model):
    program = (
        "import sys; from misinfo_model import Classifier;"
        "Classifier.load(sys.argv[1], engine='torch').score(['hello']);"
        "print({'transformers', 'adapters', 'sklearn', 'textstat'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, tiny_model], text=True)
    assert output == "set()\n"

import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import safetensors.torch
import torch
from scipy.special import expit, softmax
from scipy.stats import binom

from misinfo_model import Classifier, InputError, MisinfoError
from misinfo_model.cascade.bounds import FEWEST_FLAGS, Bounds, allowance
from misinfo_model.cascade.kernel import Kernel
from misinfo_model.engines.packing import Pack
from misinfo_model.engines.selection import REFERENCE
from misinfo_model.folder.storage import read_model, write_model
from misinfo_model.prepared import Prepared
from misinfo_model.text.copies import copy_keys
from misinfo_model.text.tokens import Tokenizer
from misinfo_model.text.windows import Windows
from misinfo_train.cascade.account import standing
from misinfo_train.cascade.distilling import distil
from misinfo_train.cascade.job import with_cascade
from misinfo_train.cascade.posts import Posts
from misinfo_train.cli import main
from misinfo_train.corpus import Corpus
from misinfo_train.golden import golden_scores
from tests.backbones import EXAMPLE, TEXTS
from tests.report.streams import write_csv

TASK = "misinformation"


def invent(count, seed):
    """The first half of one post, and the second of another."""
    words = [text.split() for text in TEXTS]
    pairs = np.random.default_rng(seed).integers(len(words), size=(count, 2))
    return [" ".join(words[a][: len(words[a]) // 2] + words[b][-5:]) for a, b in pairs]


FITTED, OTHERS = invent(2400, 0), invent(600, 1)


def command(*words):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["", *map(str, words), "--engine=torch", "--precision=fp32"])
        main()
    return stop.value.code


def cascade(model, texts, folder):
    (folder / "posts.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in texts))
    return command("cascade", folder / "posts.jsonl", "--model", model, "--out", folder / "out")


@pytest.fixture(scope="module")
def cascaded(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cascade")
    # A random backbone's reading is mostly noise, which no first stage could learn.
    teacher = read_model(tiny_model)
    weights = safetensors.torch.load(teacher.weights)
    weights["head.out.weight"][:, :64] *= 0.2
    weights["head.out.weight"][:, 64:] *= 3
    teacher = replace(teacher, weights=safetensors.torch.save(weights))
    manifest = msgspec.structs.replace(teacher.manifest, golden=golden_scores(teacher))
    write_model(replace(teacher, manifest=manifest), "", folder / "model")
    assert cascade(folder / "model", FITTED, folder) == 0
    return read_model(folder / "out"), folder / "out"


@pytest.fixture(scope="module")
def model(cascaded):
    return cascaded[0]


def judged(model, threshold=None, texts=OTHERS, **options):
    """Each text's score, its flag, and whether the first stage settled it."""
    thresholds = None if threshold is None else {TASK: threshold}
    found = Classifier([model], REFERENCE, thresholds, **options).score(texts)
    rows = [(j.scores[TASK], j.flagged, j.stages == {TASK: "first"}) for j in found]
    return map(np.array, zip(*rows, strict=True))


def threshold_for(model, flag_rate):
    return float(np.quantile(model.cascade.model[:, model.positive], 1 - flag_rate))


def assert_keeps_the_flags(model, threshold=None):
    scores, flags, settled = judged(model, threshold)
    own_scores, own_flags, _ = judged(model, threshold, cascade=False)
    assert 0.2 < settled.mean() < 1
    assert max(np.sum(own_flags & ~flags), np.sum(flags & ~own_flags)) <= 0.015 * own_flags.sum()
    np.testing.assert_allclose(scores[~settled], own_scores[~settled], atol=1e-4)
    assert 0 < np.abs(scores - own_scores)[settled].mean() < 0.08


def test_the_allowance_is_the_binomial_tests():
    for flags in (0, 1, FEWEST_FLAGS - 1, FEWEST_FLAGS, 500, 1000, 4321, 200_000):
        allowed = allowance(flags)
        assert binom.cdf(allowed, flags, 1 / 101) <= 0.05 < binom.cdf(allowed + 1, flags, 1 / 101)
    assert (allowance(FEWEST_FLAGS - 1), allowance(FEWEST_FLAGS)) == (-1, 0)


@pytest.mark.parametrize("mean", [0, -6], ids=["half flagged", "2% flagged"])
def test_bounds_hold_on_the_stream_for_nineteen_samples_in_twenty(mean):
    rng = np.random.default_rng(0)
    logits = rng.normal(mean, 3, 1_000_000)
    first, own = expit(logits + rng.normal(size=len(logits))), expit(logits)
    flags, others = np.sort(first[own >= 0.5]), np.sort(first[own < 0.5])
    wrong = []
    for sample in rng.integers(len(own), size=(200, round(700 * len(own) / len(flags)))):
        bounds = Bounds.of(first[sample], own[sample], 0.5)
        added = len(others) - others.searchsorted(bounds.high)
        wrong.append((flags.searchsorted(bounds.low), added))
    shares = np.array(wrong) / len(flags)
    assert (np.mean(shares > 0.01, axis=0) <= 0.08).all()
    assert (shares.mean(0) > 0.002).all()


@pytest.mark.parametrize("flag_rate", [0.3, 0.5, 0.8])
def test_it_keeps_the_models_flags_and_scale_at_any_threshold(model, flag_rate):
    assert_keeps_the_flags(model, threshold_for(model, flag_rate))


def test_it_is_off_at_a_threshold_that_its_posts_cannot_vouch_for(model, caplog):
    *_, settled = judged(model, threshold_for(model, 0.2), OTHERS[:50])
    assert not settled.any()
    assert "is off" in caplog.text


def test_the_kernel_computes_what_the_head_and_the_wording_term_do(model):
    texts = [*OTHERS[:20], " ".join(TEXTS[:20]), "", "!" * 500]
    corpus = Corpus.of(texts, Tokenizer(model.tokenizer), model.table, 8)
    stage, pack = model.cascade.stage(), Pack.of(corpus.windows)
    headed = stage.head(torch.empty(len(texts), 0), torch.from_numpy(corpus.features))
    tokens = map(torch.from_numpy, (pack.ids, pack.positions, pack.owners, pack.sizes))
    found = Kernel.of(stage).logits(corpus.windows, corpus.features)
    np.testing.assert_allclose(found, [headed, headed + stage.wording(*tokens)], atol=1e-4)


def test_the_first_stage_starts_no_threads_and_leaves_its_callers_count(cascaded):
    program = """
import json, sys, psutil, torch, misinfo_model
from concurrent.futures import ThreadPoolExecutor
classifier, texts = misinfo_model.Classifier.load(sys.argv[1], engine="torch"), json.load(sys.stdin)
def prepare():
    before = psutil.Process().num_threads()
    assert classifier.prepare(texts).settled.any()
    return psutil.Process().num_threads() - before, torch.get_num_threads()
prepare()  # the tokenizer starts its own
print(*ThreadPoolExecutor(1).submit(prepare).result())
"""
    words, env = [sys.executable, "-c", program, cascaded[1]], os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.check_output(words, input=json.dumps(OTHERS), env=env, text=True) == "0 2\n"


def test_a_settled_post_costs_the_engine_nothing(model):
    prepared = Classifier([model], REFERENCE, cache=0).prepare(["", *OTHERS])
    settled = prepared.settled[:, 0]
    assert settled.any() and not settled[0]
    assert not prepared.windows[0].sizes[settled].any()
    assert ((prepared.tokens == 0) == settled)[1:].all()


def test_a_post_has_one_score_alone_in_a_cut_batch_audited_and_beside_another_task(model):
    texts = OTHERS[:40]
    other = replace(model, manifest=msgspec.structs.replace(model.manifest, task="x"), cascade=None)
    plain = Classifier([model], REFERENCE, cache=0)
    prepared = plain.prepare(texts)
    joined = Prepared.concat([prepared[:7], prepared[7:]])
    expected = plain.score(texts)
    for found in (
        [plain.score([text])[0] for text in texts],
        plain.decide(joined, plain.run(joined)),
        Classifier([model], REFERENCE, audit=1).score(texts),
        Classifier([other, model], REFERENCE).score(texts),
    ):
        assert [j.stages for j in found] == [j.stages for j in expected]
        scores = [j.scores[TASK] for j in expected]
        assert [j.scores[TASK] for j in found] == pytest.approx(scores, abs=1e-4)


def test_audits_count_what_a_drifted_first_stage_loses_and_adds(model):
    weights = model.cascade.weights
    flipped = {name: -weights[name] for name in ("wording.weights", "head.out.weight")}
    drifted = replace(model, cascade=replace(model.cascade, weights=weights | flipped))
    found = Classifier([drifted], REFERENCE, audit=0.5).score(OTHERS)
    _, own_flags, _ = judged(model, cascade=False)
    names = {(True, False): "lost", (False, True): "added"}
    audited = [(j, own) for j, own in zip(found, own_flags, strict=True) if j.audits]
    assert all(j.audits[TASK] == names.get((own, j.flagged), "agreed") for j, own in audited)
    assert {j.audits[TASK] for j, _ in audited} >= {"lost", "added"}
    assert {j.stages[TASK] for j, _ in audited} == {"first"}
    assert 0.3 < len(audited) / sum(j.stages[TASK] == "first" for j in found) < 0.7


def test_a_settled_flags_reasons_are_the_first_stages_own(model):
    classifier = Classifier([model], REFERENCE)
    stage, names = model.cascade.stage().head, [f.name for f in model.table.features]
    slopes = stage.out.weight[0] - stage.out.weight[1]
    flags = [j for j in classifier.score(OTHERS) if j.flagged and j.stages[TASK] == "first"]
    cited = {reason.feature for j in flags for reason in j.reasons[TASK].features}
    assert cited and cited <= set(model.manifest.citable)
    assert all(slopes[names.index(name)] > 0 for name in cited)
    assert not any(j.reasons[TASK].encoder_share for j in flags)


def test_calibrate_carries_the_cascade_onto_the_new_scale(cascaded, tmp_path, capsys):
    write_csv(tmp_path / "new.csv", [row for row in EXAMPLE if row["split"] == "test"])
    options = ["--model", cascaded[1], "--out", tmp_path / "out", "--prevalence", 0.7]
    assert command("calibrate", tmp_path / "new.csv", *options) == 0
    assert "passes on" in capsys.readouterr().out
    assert_keeps_the_flags(read_model(tmp_path / "out"))


def test_of_three_labels_it_learns_each_and_bounds_the_sum_of_the_positive_ones(model):
    manifest = msgspec.structs.replace(model.manifest, labels=tuple("abc"), positive=tuple("ac"))
    posts = Posts(FITTED[:700], FITTED[700:1600], {}, False)
    by_marks = [
        softmax(np.float32([[3 * t.count(mark) for mark in "!.,"] for t in texts]), 1)
        for texts in (posts.fitted, posts.held_out)
    ]
    three = with_cascade(replace(model, manifest=manifest), posts, *by_marks, buckets=4093)
    assert np.abs(three.cascade.first - three.cascade.model).mean() < 0.05
    said = " ".join(standing(three))
    assert f"model's {np.sum(by_marks[1][:, 1] <= 0.5):,} flags" in said
    assert float(re.search(r"([\d.]+)% of settled posts keep their label", said)[1]) > 70


def test_tokens_that_it_never_met_take_after_those_with_similar_embeddings():
    random = np.random.default_rng(0)
    embeddings = random.normal(size=(4000, 8)).astype(np.float32)
    embeddings[2000:] -= 2  # tokens that no post has

    def posts(first_token):
        ids = random.integers(first_token, first_token + 1000, (500, 10))
        corpus = Corpus(Windows(ids.ravel(), np.full(500, 10)), np.zeros((500, 1), np.float32), [])
        return corpus, embeddings[ids, 0].mean(1)

    (fitted, logits), (others, expected) = posts(0), posts(1000)
    stage = distil(fitted, np.column_stack([expit(-logits), expit(logits)]), embeddings, 100_003)
    headed, whole = Kernel.of(stage).logits(others.windows, others.features)
    wording = np.diff(whole - headed)[:, 0]
    assert np.corrcoef(wording, expected)[0, 1] > 0.9
    assert abs(wording.mean()) < 0.1  # reasons take it for what this post's words added


def test_it_cannot_be_written_beside_other_weights(model, tmp_path):
    with pytest.raises(MisinfoError, match="other weights"):
        write_model(replace(model, weights=model.weights + b" "), "", tmp_path / "out")


def test_a_changed_first_stage_is_refused(model, tmp_path):
    write_model(model, "", tmp_path / "out")
    with (tmp_path / "out/cascade.safetensors").open("ab") as file:
        file.write(b" ")
    with pytest.raises(InputError, match="hash"):
        read_model(tmp_path / "out")


def test_no_copy_of_a_fitted_post_and_none_that_the_model_has_seen_is_held_out(model):
    copies = [f"{text.upper()} https://example.org" for text in FITTED[:900]]
    posts = Posts.divide([*TEXTS, *FITTED[:900], *copies, ""], model, 10_000, 0)
    assert len(posts.held_out) > 600
    assert not model.has_seen(posts.held_out).any()
    assert not {t.lower() for t in posts.held_out} & {t.lower() for t in posts.fitted}
    assert posts.left_out["copies"] >= 900 - posts.left_out["blank or foreign"]


def test_an_article_under_another_title_is_a_copy(model):
    bodies = [" ".join(invent(6, seed)) for seed in range(900)]
    trained = replace(model, seen=np.unique(copy_keys(f"Old\n\n{body}" for body in bodies[:300])))
    texts = [f"{title}\n\n{body}" for title in ("News", "Update", "Latest") for body in bodies]
    posts = Posts.divide(texts, trained, 10_000, 0)
    held_out = [text.partition("\n\n")[2] for text in posts.held_out]
    assert len(set(held_out)) == len(posts.fitted) == 450
    assert not set(held_out) & set(bodies[:300])
    assert posts.left_out == {"copies": 1800}


@pytest.mark.parametrize("texts", [FITTED[:50] * 40, FITTED[:700]], ids=["posts", "flags"])
def test_too_few_are_refused_with_the_number_that_is_needed(tiny_model, tmp_path, capsys, texts):
    assert cascade(tiny_model, texts, tmp_path) == 2
    needed = re.search(r"error: too few posts.* about ([\d,]+)", capsys.readouterr().err)[1]
    assert 1000 < int(needed.replace(",", "")) < len(FITTED)
    assert not (tmp_path / "out").exists()

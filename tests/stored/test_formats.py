"""What users have stored opens and scores the same in every later release.

If one of these fails, change the code and not the folders. A change that must move scores needs a
new format, or a new manifest field whose default keeps the old behaviour.
"""

import json
import sys
from pathlib import Path

import pytest

from misinfo_model import Classifier
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.fidelity import check_passed
from misinfo_model.folder.manifest import FORMAT
from misinfo_model.folder.storage import read_model
from misinfo_stream.archive.file import read_archive
from misinfo_stream.cli import main

HERE = Path(__file__).parent
PROSE = ("summary", "description")
EMULATED_FP8 = EngineSpec("torch", "cpu", "fp8")
RUNS = {
    "networks.jsonl": ("--model=fused", "--model=linear", "--no-cascade"),
    "cascade.jsonl": ("--model=fused",),
}


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request):
    return HERE / f"format-{request.param}"


@pytest.fixture
def stream(monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("MISINFO_CACHE", str(tmp_path / "cache"))

    def run(*words, engine="torch", status=0):
        options = [f"--engine={engine}", "--precision=fp32"]
        monkeypatch.setattr(sys, "argv", ["", *map(str, words), *options])
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code == status
        return capfd.readouterr().out

    return run


def texts(stored):
    return [json.loads(record.value)["text"] for record in read_archive(stored / "posts.zst")]


def verdicts(lines):
    return [json.loads(line) for line in lines.splitlines()]


def assert_holds(found, expected, place):
    """A later release may add fields to a verdict, and put its reasons in other words."""
    if isinstance(expected, dict):
        for key in expected.keys() - PROSE:
            assert_holds(found[key], expected[key], f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for number, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{place}[{number}]")
    else:
        assert found == pytest.approx(expected, abs=0.003 if "share" in place else 1e-4), place


@pytest.mark.parametrize(
    ("name", "engine"),
    [("networks.jsonl", "torch"), ("networks.jsonl", "onnx"), ("cascade.jsonl", "torch")],
)
def test_stored_models_give_a_stored_archive_the_same_verdicts(
    stored, stream, monkeypatch, name, engine
):
    monkeypatch.chdir(stored)
    found = verdicts(stream("score", "posts.zst", *RUNS[name], engine=engine))
    expected = verdicts((stored / name).read_text("utf-8"))
    assert_holds(found, expected, "verdicts")
    assert [v.get("skipped") for v in found] == [v.get("skipped") for v in expected]


def test_replay_gives_the_same_scores(stored, stream, tmp_path):
    stream(
        "replay", stored / "posts.zst", "--model", stored / "fused", "--verdicts", tmp_path / "v"
    )
    expected = verdicts((stored / "cascade.jsonl").read_text("utf-8"))
    assert {v["stages"]["fused"] for v in expected if v["scores"]} == {"first", "model"}
    for verdict, old in zip(verdicts((tmp_path / "v").read_text("utf-8")), expected, strict=True):
        assert verdict["source"] == old["source"]
        assert_holds(verdict["scores"].get("fused"), old["scores"].get("fused"), old["id"])


def test_stored_scales_and_their_record_still_serve(stored):
    model = read_model(stored / "linear")
    check_passed("fp8", model.task, model.manifest.fidelity, model.weights)
    found = Classifier([model], EMULATED_FP8).score(texts(stored)[:20])
    expected = verdicts((stored / "networks.jsonl").read_text("utf-8"))[:20]
    gaps = [
        abs(j.scores["linear"] - v["scores"]["linear"])
        for j, v in zip(found, expected, strict=True)
    ]
    assert 1e-4 < max(gaps) < 2 * model.manifest.fidelity[0].largest_gap


def test_a_stored_model_still_knows_the_texts_that_it_has_seen(stored):
    assert (
        read_model(stored / "linear").has_seen(texts(stored)[:7]).tolist()
        == [True] * 5 + [False] * 2
    )


def test_the_first_archive_replays_with_its_odd_records(stream, tmp_path):
    archive, model = HERE.parent / "stream/archives/version-1.zst", HERE / "format-1/fused"
    stream("replay", archive, "--model", model, "--verdicts", tmp_path / "v", status=3)
    (verdict,) = verdicts((tmp_path / "v").read_text("utf-8"))
    assert (verdict["id"], verdict["source"]["offset"]) == ("p-1", 7)
    assert verdict["scores"]["fused"] == pytest.approx(0.680498, abs=1e-4)

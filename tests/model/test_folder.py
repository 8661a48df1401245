import json
import os
import shutil

import pytest

from misinfo_model import Classifier, InputError, MisinfoError
from misinfo_model.features import FeatureTable
from misinfo_model.folder.storage import read_model, write_model
from tests.backbones import TEXTS


@pytest.fixture
def folder(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_folder_holds_nothing_executable_and_no_training_text(folder):
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors", ".md"}
    stored = b"".join(path.read_bytes() for path in folder.iterdir())
    assert not [text for text in TEXTS if text[:40].encode() in stored]


def test_every_file_is_as_readable_as_the_manifest(folder):
    assert len({path.stat().st_mode for path in folder.iterdir()}) == 1


def test_a_model_keeps_its_id_when_moved_and_changes_it_with_its_threshold(folder, tiny_model):
    assert read_model(folder).id == read_model(tiny_model).id
    edit_manifest(folder, threshold=0.9)
    assert read_model(folder).id != read_model(tiny_model).id


@pytest.mark.parametrize("name", ["weights.safetensors", "tokenizer.json", "features.safetensors"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-1])
    with pytest.raises(InputError, match=f"{name} does not match its hash"):
        read_model(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"cannot read .*{name}"):
        read_model(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 7}, "format 7"),
        ({"threshold": 3}, "threshold"),
        ({"positive": ["other"]}, "positive"),
        ({"golden": []}, "golden"),
        ({"labels": ["fake", "real", "third"]}, "do not fit"),
        ({"features": ["no such feature"]}, "do not fit"),
        ({"backbone": {"id": "/no/such/folder", "revision": None}}, "backbone's file"),
    ],
)
def test_a_manifest_that_cannot_be_served_says_why(folder, changes, message):
    edit_manifest(folder, **changes)
    with pytest.raises(InputError, match=message):
        Classifier.load(folder, engine="torch")


def test_a_model_is_replaced_only_on_request(folder):
    model = read_model(folder)
    with pytest.raises(InputError, match="--overwrite"):
        write_model(model, "new card", folder)
    write_model(model, "new card", folder, overwrite=True)
    assert (folder / "README.md").read_text() == "new card"
    assert [path.name for path in folder.parent.iterdir()] == ["model"]


def test_overwriting_never_deletes_a_users_own_files(folder):
    (folder / "labels.csv").write_text("mine")
    with pytest.raises(InputError, match="no part of a model"):
        write_model(read_model(folder), "", folder, overwrite=True)


def test_a_failed_write_leaves_the_old_model_whole(folder, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    model = read_model(folder)
    monkeypatch.setattr(FeatureTable, "save", full_disk)
    with pytest.raises(InputError, match="No space"):
        write_model(model, "", folder, overwrite=True)
    assert read_model(folder).id == model.id
    assert [path.name for path in folder.parent.iterdir()] == ["model"]


def test_an_unusable_cache_names_its_variable(folder, monkeypatch):
    monkeypatch.setenv("MISINFO_CACHE", str(folder / "README.md"))
    with pytest.raises(MisinfoError, match="set MISINFO_CACHE"):
        Classifier.load(folder, engine="onnx")


def test_a_folder_that_cannot_be_entered_is_not_called_missing(tiny_model, tmp_path):
    folder, user = shutil.copytree(tiny_model, tmp_path / "model"), os.geteuid()
    folder.chmod(0)
    os.seteuid(user or 10001)  # root can enter any
    try:
        with pytest.raises(InputError, match="Permission denied"):
            read_model(folder)
    finally:
        os.seteuid(user)
        folder.chmod(0o700)

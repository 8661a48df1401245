import shutil

import pytest

from misinfo_model import Classifier, InputError
from misinfo_train.export import export_model
from tests.backbones import TEXTS


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_a_bundled_model_serves_without_its_backbone(train_tiny, tiny_backbone, tmp_path, engine):
    backbone = shutil.copytree(tiny_backbone, tmp_path / "backbone")
    folder = train_tiny(backbone=str(backbone), shots=20)
    expected = Classifier.load(folder, engine=engine).score(TEXTS[:5])
    export_model(folder, tmp_path / "bundled", bundle=True, overwrite=False)
    shutil.rmtree(backbone)
    moved = (tmp_path / "bundled").rename(tmp_path / "moved")
    assert Classifier.load(moved, engine=engine).score(TEXTS[:5]) == expected  # with the same id
    export_model(moved, moved, bundle=False, overwrite=True)
    assert Classifier.load(moved, engine=engine).score(TEXTS[:5]) == expected


def test_one_bundle_serves_every_model_on_its_backbone(train_tiny, tiny_backbone, tmp_path):
    backbone = shutil.copytree(tiny_backbone, tmp_path / "backbone")
    plain, other = (train_tiny(backbone=str(backbone), shots=20, task=task) for task in "ab")
    export_model(other, tmp_path / "bundled", bundle=True, overwrite=False)
    expected = Classifier.load(plain, other).score(TEXTS[:5])
    (backbone / "config.json").unlink()
    assert Classifier.load(plain, tmp_path / "bundled").score(TEXTS[:5]) == expected


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_a_loaded_model_outlives_an_overwrite_of_its_files(tiny_model, tmp_path, precision):
    export_model(tiny_model, tmp_path / "m", bundle=True, overwrite=False)
    loaded = Classifier.load(tmp_path / "m", engine="torch", precision=precision, cache=0)
    expected = loaded.score(TEXTS[:5])
    for path in (tmp_path / "m").rglob("*.safetensors"):
        path.write_bytes(bytes(path.stat().st_size))
    assert loaded.score(TEXTS[:5]) == expected


def test_a_damaged_bundle_is_named(tiny_model, tmp_path):
    export_model(tiny_model, tmp_path / "m", bundle=True, overwrite=False)
    (tmp_path / "m" / "backbone" / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"backbone/model\.safetensors does not match"):
        Classifier.load(tmp_path / "m")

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


def test_a_damaged_bundle_is_named(tiny_model, tmp_path):
    export_model(tiny_model, tmp_path / "m", bundle=True, overwrite=False)
    (tmp_path / "m" / "backbone" / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"backbone/model\.safetensors does not match"):
        Classifier.load(tmp_path / "m")

from dataclasses import replace

import numpy as np
import pytest
import torch

from misinfo_model.errors import MisinfoError
from misinfo_train import frozen
from misinfo_train.recipes import checkpoint
from misinfo_train.recipes.tuning import Tuner
from misinfo_train.workspace import workspace
from tests.train.test_recipes import SEEN, prepare


def counted(monkeypatch, owner, name, killed_after=None):
    """The calls of `owner.name` from now on, of which one may be cut short as by a kill."""
    calls, real = [], getattr(owner, name)

    def call(*arguments):
        if len(calls) == killed_after:
            raise KeyboardInterrupt
        calls.append(arguments)
        return real(*arguments)

    monkeypatch.setattr(owner, name, call)
    return calls


@pytest.mark.parametrize("name", ["best", "adapter-f"])
def test_tuning_that_is_killed_in_mid_epoch_goes_on_to_the_same_weights(
    tiny_backbone, tmp_path, monkeypatch, name
):
    recipe, material = prepare(tiny_backbone, name, False)
    recipe = replace(recipe, epochs=2)
    unbroken = recipe.learner(material).fit(SEEN)
    kept = replace(material, keep=tmp_path)
    monkeypatch.setattr(checkpoint, "_EVERY_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        counted(patch, Tuner, "_step", killed_after=13)
        recipe.learner(kept).fit(SEEN)
    steps = counted(monkeypatch, Tuner, "_step")
    resumed = recipe.learner(kept).fit(SEEN)
    assert [step for *_, step, _ in steps] == list(range(13, 18))
    expected = unbroken.branch.state_dict()
    torch.testing.assert_close(resumed.branch.state_dict(), expected, atol=0, rtol=0)


def test_a_checkpoint_is_not_taken_up_with_other_labels(tiny_backbone, tmp_path, monkeypatch):
    recipe, material = prepare(tiny_backbone, "best", False)
    recipe, kept = replace(recipe, epochs=1), replace(material, keep=tmp_path)
    rows, validation = SEEN[:16], SEEN[16:24]
    recipe.learner(kept).fit(rows, validation)
    steps = counted(monkeypatch, Tuner, "_step")
    recipe.learner(replace(kept, targets=1 - kept.targets)).fit(rows, validation)
    assert len(steps) == 2


def test_encoding_that_is_killed_goes_on_where_it_was(tiny_backbone, tmp_path, monkeypatch):
    _, material = prepare(tiny_backbone, "best", False)

    def encode(keep):
        windows = material.corpus.windows
        return frozen.token_states(material.backbone, 2, windows, material.progress, keep)

    batches = counted(monkeypatch, frozen, "_states")
    unbroken, whole = encode(None), len(batches)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        counted(patch, frozen, "_states", killed_after=1)
        encode(tmp_path)
    for _ in range(2):
        np.testing.assert_array_equal(encode(tmp_path), unbroken)
    assert len(batches) == 2 * whole > 2


def test_a_workspace_is_private_outlives_a_kill_and_goes_with_success(tmp_path, monkeypatch):
    monkeypatch.setenv("MISINFO_CACHE", str(tmp_path))
    with pytest.raises(KeyboardInterrupt), workspace("job") as folder:
        (folder / "work").touch()
        raise KeyboardInterrupt
    with workspace("job") as folder:
        assert (folder / "work").exists()
        assert folder.stat().st_mode & 0o077 == 0
        with pytest.raises(MisinfoError, match="another process"), workspace("job"):
            pass
    assert not folder.exists()

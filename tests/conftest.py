import os
import shutil
import signal

import pytest

from misinfo_model.example import EXAMPLE_FILE

# Several test processes share the machine, and OpenMP's threads spin while they wait.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background job ignores SIGINT, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    from tests.backbones import write_backbone

    return write_backbone("roberta", tmp_path_factory.mktemp("roberta"))


@pytest.fixture(scope="session")
def labelled_file(tmp_path_factory):
    """A copy of the example, which training takes for a user's own file."""
    return shutil.copy(EXAMPLE_FILE, tmp_path_factory.mktemp("data") / "labelled.jsonl")


@pytest.fixture(scope="session")
def train_tiny(tiny_backbone, labelled_file, tmp_path_factory):
    """Trains a real model on the tiny backbone, and gives its folder."""
    from misinfo_model.records import Columns
    from misinfo_train.inputs import Inputs
    from misinfo_train.request import Request
    from misinfo_train.training import train

    def trained(**options):
        defaults = {"data": labelled_file, "few_shot": True, "backbone": str(tiny_backbone)}
        request = Request(out=tmp_path_factory.mktemp("model"), **defaults | options)
        train(request, Inputs(Columns()))
        return request.out

    return trained


@pytest.fixture(scope="session")
def tiny_model(train_tiny):
    return train_tiny()

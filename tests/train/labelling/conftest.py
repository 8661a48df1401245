import shlex
import sys

import pytest

from misinfo_train.cli import main


@pytest.fixture
def cli(tiny_backbone, tmp_path, monkeypatch, capsys):
    """Runs a command line in a scratch folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MISINFO_BACKBONE", str(tiny_backbone))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["misinfo-train", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run

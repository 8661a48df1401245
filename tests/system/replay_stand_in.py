"""`misinfo-stream` on the stand-in, for `replay`, which also reads the model's folder itself.

Each load of the stand-in adds a mark to the folder's `loads`.
"""

import json
import signal
import sys
from operator import setitem
from typing import NamedTuple

import pytest

import misinfo_model
from misinfo_report.survey import Subject
from misinfo_stream.cli import main
from misinfo_stream.replay import models
from tests.system.stand_in import StandIn


class Counted(StandIn):
    @classmethod
    def load(cls, folder, **options):
        with (folder / "loads").open("a") as loads:
            loads.write("|")
        return super().load(folder, **options)


def install(set_item=setitem):
    set_item(vars(misinfo_model), "Classifier", Counted)
    set_item(vars(models), "read_subject", lambda folder: Subject(StandIn.load(folder).tasks[0]))


def model_folder(path, **behaviour):
    path.mkdir(exist_ok=True)
    (path / "behaviour.json").write_text(json.dumps(behaviour))
    return path


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out)


def command_line(folder, monkeypatch, capsys):
    """Runs `misinfo-stream` in this process, in that folder and with a cache inside it."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MISINFO_CACHE", str(folder / "cache"))
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["misinfo-stream", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code, *capsys.readouterr())

    return run


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


if __name__ == "__main__":
    install()
    main()

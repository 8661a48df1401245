"""The `misinfo-stream` command line. Commands import their work late, so help answers quickly."""

import os

from misinfo_model.terminal import command_line, run_command_line
from misinfo_stream.cli.archive import archive
from misinfo_stream.cli.broker import broker
from misinfo_stream.cli.demo import demo
from misinfo_stream.cli.doctor import doctor
from misinfo_stream.cli.explain import explain
from misinfo_stream.cli.redrive import redrive
from misinfo_stream.cli.replay import replay
from misinfo_stream.cli.run import run
from misinfo_stream.cli.score import score

app = command_line("Score social posts from Kafka or from files.")
for command in (run, score, explain, archive, replay, doctor, redrive, broker, demo):
    app.command()(command)


def main() -> None:
    # Spinning, torch's threads would take the cores that the other stages need. OpenMP reads this
    # once, when torch is imported.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    run_command_line(app)

"""The `misinfo-stream` command line. Commands import their work late, so help answers quickly."""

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
    run_command_line(app)

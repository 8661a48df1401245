"""The `misinfo-train` command line. Commands import their work late, so help answers quickly."""

from misinfo_model.terminal import command_line, run_command_line
from misinfo_train.cli.calibrate import calibrate
from misinfo_train.cli.cascade import cascade
from misinfo_train.cli.characterize import characterize
from misinfo_train.cli.crossval import crossval
from misinfo_train.cli.evaluate import evaluate
from misinfo_train.cli.export import export
from misinfo_train.cli.fit import fewshot, finetune
from misinfo_train.cli.reproduce import reproduce
from misinfo_train.cli.suggest import suggest

app = command_line("Train and measure models from labelled posts.")
for command in (
    fewshot,
    finetune,
    suggest,
    evaluate,
    calibrate,
    cascade,
    export,
    characterize,
    crossval,
    reproduce,
):
    app.command()(command)


def main() -> None:
    run_command_line(app)

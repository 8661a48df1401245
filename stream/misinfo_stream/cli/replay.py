"""`misinfo-stream replay`."""

import signal
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.errors import InputError
from misinfo_model.options import Engine, Precision
from misinfo_model.records import Layout
from misinfo_model.report_options import AuditSample, FailUnder, Json, Page, Prevalence, Volume
from misinfo_model.terminal import SOME_UNREADABLE, notes
from misinfo_model.whole_file import check_destination
from misinfo_stream.cli import scoring
from misinfo_stream.cli.layout import with_layout
from misinfo_stream.cli.target import with_target

if TYPE_CHECKING:
    from misinfo_stream.replay.live import Target


def _option(name: str, panel: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(f"--{name}", help=help, metavar=metavar, rich_help_panel=panel)


Models = Annotated[
    list[Path],
    scoring.option("model", "Models", "Repeat it to compare two; labels are the first's.", "DIR"),
]
Rescore = Annotated[bool, _option("rescore", "Models", "Do not use saved verdicts.")]
Labels = Annotated[Path | None, _option("labels", "Labels", "A file of ids and labels.", "FILE")]
IdColumn = Annotated[str | None, _option("id-column", "Labels", "That file's ids.", "NAME")]
LabelColumn = Annotated[str | None, _option("label-column", "Labels", "Its labels.", "NAME")]
LabelField = Annotated[
    str | None, _option("label-field", "Labels", "A record's own label, if not `label`.", "a.b")
]
TimeField = Annotated[str | None, _option("time-field", "Records", "When a post was made.", "a.b")]
Verdicts = Annotated[
    Path | None, typer.Option(help="Also write every verdict, as JSON Lines.", metavar="FILE")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the --verdicts file.")]


@with_target
@with_layout
@scoring.with_shortcuts
def replay(
    archive: Annotated[Path, typer.Argument(help="An archive, or any file that `score` reads.")],
    models: Models,
    layout: Layout,
    target: "Target | None",
    shortcuts: scoring.Shortcuts,
    thresholds: scoring.Thresholds = None,
    engine: Engine = EngineChoice.AUTO,
    precision: Precision = PrecisionChoice.AUTO,
    rescore: Rescore = False,
    labels: Labels = None,
    id_column: IdColumn = None,
    label_column: LabelColumn = None,
    label_field: LabelField = None,
    time_field: TimeField = None,
    report: Page = None,
    json: Json = False,
    prevalence: Prevalence = None,
    volume: Volume = None,
    fail_under: FailUnder = None,
    audit_sample: AuditSample = None,
    verdicts: Verdicts = None,
    overwrite: Overwrite = False,
) -> None:
    """Report what a model would have flagged in an archive, and how much of that is wrong."""
    from misinfo_report.options import ReportOptions

    wanted = ReportOptions.parse(report, json, prevalence, volume, fail_under, audit_sample)
    if labels and label_field:
        raise InputError("labels come from --labels or from --label-field; give only one")
    if (id_column or label_column) and not labels:
        raise InputError(
            "--id-column and --label-column are for --labels; for the records themselves, "
            "give --id-field and --label-field"
        )
    _check_apart([archive, labels], [report, verdicts, audit_sample[1] if audit_sample else None])
    if verdicts:
        check_destination(verdicts, overwrite)
    by_task = dict(map(scoring.parse_threshold, thresholds or []))
    loaders = [
        scoring.model_loader([folder], engine, precision, None, shortcuts=shortcuts)
        for folder in models
    ]

    from misinfo_report.labels import read_labels
    from misinfo_stream.replay.job import Replay
    from misinfo_stream.replay.models import describe, scoring_thresholds
    from misinfo_stream.replay.recording import Recording

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    book = read_labels(labels, id_column, label_column) if labels else None
    bad_labels = book.unreadable if book else []
    for line in bad_labels:
        notes.print(f"--labels, {line}", style="yellow")
    with Recording.open(archive, layout, label_field, time_field) as recording:
        subjects = describe(models, by_task, shortcuts.cascade)
        unreadable = Replay(
            recording=recording,
            subjects=subjects,
            loaders=[
                replace(loader, thresholds=scoring_thresholds(subject.task))
                for loader, subject in zip(loaders, subjects, strict=True)
            ],
            engine=f"{engine} {precision} cascade={shortcuts.cascade} reasons={shortcuts.reasons}",
            rescore=rescore,
            target=target,
            book=book,
            report=wanted,
            verdicts=verdicts,
            keep=list(layout.keep_fields),
        ).run()
    if unreadable or bad_labels:
        raise typer.Exit(SOME_UNREADABLE)


def _check_apart(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} is named for two purposes; give each output its own file")
        taken.add(path.resolve())

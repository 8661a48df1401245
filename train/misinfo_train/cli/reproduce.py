"""`reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from misinfo_model.records import Columns
from misinfo_model.terminal import SOME_UNREADABLE, progress_bars, results
from misinfo_train.cli.fit import BackboneName
from misinfo_train.inputs import Inputs
from misinfo_train.reproduce.plan import Contender, Experiment, Plan
from misinfo_train.request import DEFAULT_BACKBONE


def reproduce(
    tasks: Annotated[Path, typer.Argument(help="A folder with a labelled file for each task.")],
    experiment: Annotated[
        list[Experiment] | None,
        typer.Option(help="Repeatable.", show_default="table7 and table6"),
    ] = None,
    recipe: Annotated[
        list[Contender] | None, typer.Option(help="Repeatable.", show_default="best and tfidf")
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A file's name without its endings; repeatable.",
            show_default="the paper's",
        ),
    ] = None,
    shots: Annotated[
        list[int] | None, typer.Option(help="Repeatable.", show_default="10, 25 and 50")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, help="Runs of each.", show_default="20 few-shot, else 3")
    ] = None,
    ablation: Annotated[
        bool, typer.Option("--ablation", help="Also run without features, and with each family.")
    ] = False,
    chatter: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Everyday posts, for the stream experiment.")
    ] = None,
    backbone: BackboneName = DEFAULT_BACKBONE,
    work: Annotated[
        Path, typer.Option(metavar="DIR", help="Keeps activations and results, to resume from.")
    ] = Path("reproduction"),
) -> None:
    """Run the first paper's experiments, and print our figures beside the published ones."""
    plan = Plan(
        folder=tasks,
        experiments=tuple(dict.fromkeys(experiment or (Experiment.TABLE_7, Experiment.TABLE_6))),
        contenders=tuple(recipe or (Contender.BEST, Contender.TFIDF)),
        backbone=backbone,
        work=work,
        tasks=tuple(task or ()),
        shots=tuple(dict.fromkeys(shots or ())),
        seeds=seeds,
        ablation=ablation,
        chatter=chatter,
    )

    from misinfo_train.reproduce.job import Job
    from misinfo_train.reproduce.tables import tables

    inputs = Inputs(Columns())
    job = Job.of(plan, inputs)
    results.print(f"Backbone: {job.backbone.id}\n")
    for each in plan.experiments:
        with progress_bars() as progress:
            outcomes = list(job.outcomes(each, progress))
        results.print("\n".join(tables(each, outcomes)))
    if inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)

"""`misinfo-stream explain`."""

import sys
from typing import Annotated

import typer

from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.errors import InputError
from misinfo_model.options import Engine, Precision
from misinfo_model.records.limits import MAX_TEXT_CHARS
from misinfo_model.terminal import results
from misinfo_stream.cli import scoring


def explain(
    text: Annotated[str, typer.Argument(help="A post's text, or - for standard input.")],
    models: scoring.Models,
    thresholds: scoring.Thresholds = None,
    engine: Engine = EngineChoice.AUTO,
    precision: Precision = PrecisionChoice.AUTO,
) -> None:
    """Show why a post is flagged, and what each of its sentences does to its score."""
    by_task = dict(map(scoring.parse_threshold, thresholds or []))
    if text == "-":
        text = sys.stdin.buffer.read(4 * MAX_TEXT_CHARS + 1).decode(errors="replace").rstrip()
    if len(text) > MAX_TEXT_CHARS:
        raise InputError(f"the text has over {MAX_TEXT_CHARS:,} characters: give one post")

    from misinfo_model.classifier import Classifier
    from misinfo_model.reasons.sentences import sentence_effects
    from misinfo_stream.explanation import explanation

    classifier = Classifier.load(*models, engine=engine, precision=precision, thresholds=by_task)
    (judgement,) = classifier.score([text])
    effects = sentence_effects(classifier, text if judgement.scores else "")
    for task in classifier.tasks:
        for part in explanation(text, task, judgement, effects[task.name]):
            results.print(part, soft_wrap=False)
        results.print()
    results.print(
        "A score says how much a post resembles the labelled examples. It checks no facts.",
        style="dim",
    )

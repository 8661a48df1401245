"""`crossval`."""

from pathlib import Path
from typing import Annotated

import typer

from misinfo_model.options import GroupColumn, IdColumn, LabelColumn, TextColumn, TitleColumn
from misinfo_model.records import Columns
from misinfo_model.terminal import SOME_UNREADABLE, notes
from misinfo_train.comparison.entries import entries_for
from misinfo_train.comparison.settings import DEFAULT_OUT, PAPER_BACKBONE, Settings
from misinfo_train.inputs import Inputs
from misinfo_train.request import DEFAULT_BACKBONE

_MORE = """
These are the quick models. To compare more:
  --model ngram --features word+char+style    the four n-gram classifiers
  --model cnn --model lstm                    networks over BERT, or over --vectors FILE
  --model fewshot --model finetune            the recipes that can be served"""


def crossval(
    data: Annotated[Path, typer.Argument(help="Labelled posts or articles.")],
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="majority, tfidf; logistic, svm, boosting, mlp, or ngram for those four; cnn, "
            "lstm; fewshot, finetune, adapter-f, adapter-v; or all. Repeatable.",
            show_default="majority, tfidf, logistic",
        ),
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SET",
            help="Any of word, char, pos, style and symbolic, joined by +; or none. The parts of "
            "style are capitals, repeats, symbols, misspellings and pronouns. Repeatable.",
            show_default="word, char, pos, style, word+char, word+char+style",
        ),
    ] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Weigh the labels equally in ngram, cnn and lstm.")
    ] = False,
    raw: Annotated[
        bool,
        typer.Option("--raw", help="Keep repeats, contradictions, promotions and contractions."),
    ] = False,
    folds: Annotated[int, typer.Option(min=0, help="0 only predicts --test.")] = 5,
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Fit on all of DATA too, and predict each row of this."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The CSV of predictions.", show_default=str(DEFAULT_OUT)),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a file at --out.")
    ] = False,
    backbone: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            envvar="MISINFO_BACKBONE",
            help="A BERT or RoBERTa model on Hugging Face, or its folder.",
            show_default=f"{PAPER_BACKBONE} for cnn and lstm, else {DEFAULT_BACKBONE}",
        ),
    ] = None,
    vectors: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="word2vec or GloVe vectors, for cnn and lstm to read."),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="Fixes the folds and the fits.")
    ] = 0,
    text_column: TextColumn = None,
    title_column: TitleColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
    group_column: GroupColumn = None,
) -> None:
    """Compare models and feature sets over folds. It writes no model."""
    settings = Settings(
        data=data,
        entries=entries_for(model or (), features or ()),
        folds=folds,
        balanced=balanced,
        raw=raw,
        backbone=backbone,
        vectors=vectors,
        seed=seed,
        test=test,
        out=out,
        overwrite=overwrite,
    )
    inputs = Inputs(Columns(text_column, title_column, label_column, id_column, group_column))

    from misinfo_train.comparison.crossval import compare

    compare(settings, inputs)
    if not model:
        notes.print(_MORE)
    if inputs.unreadable:
        raise typer.Exit(SOME_UNREADABLE)

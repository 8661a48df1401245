"""`suggest`'s whole job: from a file of posts and the labels so far, to a sheet."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rich.progress import Progress

from misinfo_model.errors import InputError
from misinfo_model.folder.manifest import Manifest
from misinfo_model.folder.model import Model
from misinfo_model.folder.storage import read_model
from misinfo_model.network.backbone import Backbone
from misinfo_model.prepared import Floats
from misinfo_model.records import LabelledRow
from misinfo_model.terminal import note_unused, progress_bars
from misinfo_model.text.identity import text_hashes
from misinfo_model.text.language import main_languages
from misinfo_model.text.reading import Reading
from misinfo_model.text.windows import Ints
from misinfo_report.cells import as_cell
from misinfo_train.inputs import Inputs
from misinfo_train.overriding import latest_labels
from misinfo_train.post_file import PostFile
from misinfo_train.sheet import write_sheet
from misinfo_train.suggestion.choice import Aim, Interest, Space
from misinfo_train.suggestion.encoding import Encoding, openings
from misinfo_train.suggestion.pool import Drawn, draw
from misinfo_train.suggestion.scores import pool_scores
from misinfo_train.workspace import job_folder

_LABELS_READ = 400
"""The latest rows, shared among the labels, that steer a choice. All the others are skipped too."""


@dataclass(frozen=True, kw_only=True)
class Order:
    shots: int
    pool: int
    labelled: Sequence[Path]
    model: Path | None
    backbone: str
    seed: int
    out: Path
    overwrite: bool


def suggest(posts: PostFile, order: Order, inputs: Inputs) -> str:
    """Writes the sheet, and returns the line that describes it."""
    model = read_model(order.model) if order.model else None
    rows = latest_labels(order.labelled, inputs, is_first_own=False)
    # Whoever left a row of a sheet blank would only leave it blank again.
    known = set(text_hashes(as_cell(row.text) for row in rows + inputs.passed_over).tolist())
    known.update(model.seen.tolist() if model else ())
    pool = _readable(draw(posts, order.pool, known, order.seed), model, posts.path)
    is_known = np.array([drawn.is_known for drawn in pool], bool)
    if is_known.all():
        raise InputError(_nothing_left(posts))

    encoding = (
        Encoding.of_model(model)
        if model
        else Encoding.of_backbone(Backbone.resolve(order.backbone))
    )
    texts, rows = [drawn.post.text for drawn in pool], _latest_of_each_label(rows)
    free = np.flatnonzero(~is_known)
    with progress_bars() as progress:
        embeddings, places = _embeddings(texts, rows, encoding, progress)
        space = Space.of(embeddings)
        if model:
            scores = pool_scores(model, texts, embeddings[: len(texts)], progress)
            interest: Interest | None = _by_model(model.manifest, scores)
        else:
            interest = space.interest(places, np.array([row.label for row in rows]))
    chosen = space.choose(order.shots, free, np.union1d(np.flatnonzero(is_known), places), interest)
    write_sheet((pool[place].post for place in chosen), order.out, order.overwrite)

    if len(chosen) == len(free):
        return f"Wrote {len(chosen):,} posts to {order.out}: all that are new and no copies."
    return (
        f"Wrote {len(chosen):,} posts to {order.out}: {interest.aim if interest else Aim.TYPICAL}, "
        f"among {len(free):,} new ones drawn from {posts.posts:,}."
    )


def _readable(pool: list[Drawn], model: Model | None, file: Path) -> list[Drawn]:
    """A model skips posts in a language that few of its training rows have."""
    if not pool:
        return []
    reading = Reading.of(openings([drawn.post.text for drawn in pool]))
    languages = model.manifest.languages if model else main_languages(reading.languages)
    skipped = reading.blank | reading.foreign(languages)
    if skipped.any():
        why = f"drawn, but not in {', '.join(languages) or 'words'}"
        note_unused(file, {why: int(skipped.sum())})
    return list(compress(pool, ~skipped))


def _nothing_left(posts: PostFile) -> str:
    if not posts.posts:
        return f"{posts.path} has no post with any text: check it, --layout and --text-field"
    return (
        f"every post of {posts.path} is labelled, a copy of one that is, or in a language that "
        "the model skips: give newer posts"
    )


def _latest_of_each_label(rows: list[LabelledRow]) -> list[LabelledRow]:
    by_label = defaultdict(list)
    for row in rows:
        by_label[row.label].append(row)
    if len(by_label) > _LABELS_READ // 20:
        raise InputError(f"the labelled files have {len(by_label):,} labels: check --label-column")
    return [row for own in by_label.values() for row in own[-(_LABELS_READ // len(by_label)) :]]


def _embeddings(
    texts: list[str], rows: list[LabelledRow], encoding: Encoding, progress: Progress
) -> tuple[Floats, Ints]:
    """Of the pool, then of the labelled rows that are not in it; and each row's place."""
    in_pool = text_hashes(texts).tolist()
    embeddings = encoding.embed(texts, progress, job_folder(f"suggest {hash(tuple(in_pool))}"))
    keys = text_hashes(as_cell(row.text) for row in rows).tolist()
    place = {key: number for number, key in enumerate(in_pool)}
    if others := {key: row.text for key, row in zip(keys, rows, strict=True) if key not in place}:
        place |= {key: number for number, key in enumerate(others, len(texts))}
        embeddings = np.vstack([embeddings, encoding.embed(list(others.values()), progress)])
    return embeddings, np.array([place[key] for key in keys], np.int64)


def _by_model(manifest: Manifest, scores: NDArray[np.float64]) -> Interest:
    positives = sum(manifest.rows[label] for label in manifest.positive)
    counts = np.array([sum(manifest.rows.values()) - positives, positives])
    return Interest.of_scores(scores, manifest.threshold, counts)

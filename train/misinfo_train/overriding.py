"""The rows of several label files as one, where a later label overrides an earlier one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from misinfo_model.records import LabelledRow, Split
from misinfo_model.terminal import note_unused, notes
from misinfo_model.text.folding import fold
from misinfo_model.text.identity import text_hashes
from misinfo_report.cells import as_cell
from misinfo_train.inputs import Inputs

_Key = tuple[int, Split]  # a text's hash, and where it is used
_FITTED = (None, Split.TRAIN)


def latest_labels(
    files: Sequence[Path], inputs: Inputs, is_first_own: bool = True
) -> list[LabelledRow]:
    """A post keeps the split and group of its first row, so a corrected test row is not fitted.

    `is_first_own`: the columns of `inputs` were named for the first file, which must have them.
    """
    kept: list[tuple[_Key, LabelledRow]] = []
    latest: dict[_Key, LabelledRow] = {}
    for path in files:
        rows = inputs.labelled(path) if is_first_own and not kept else inputs.later(path)
        earlier = {key: latest.get(key, row).label for key, row in kept}
        changed = repeats = 0
        new: list[tuple[_Key, LabelledRow]] = []
        hashes = text_hashes(as_cell(row.text) for row in rows).tolist()
        for text, row in zip(hashes, (replace(row, file=path) for row in rows), strict=True):
            keys = [(text, split) for split in ([row.split] if row.split else Split)]
            if known := [key for key in keys if key in earlier]:
                is_same = all(earlier[key] == row.label for key in known)
                changed, repeats = changed + (not is_same), repeats + is_same
                latest |= dict.fromkeys(known, row)
                continue
            new.append(((text, row.split or Split.TRAIN), row))
        corrected, count = _within_file([row for _, row in new])
        kept += zip((key for key, _ in new), corrected, strict=True)
        changed += count
        if changed:
            notes.print(f"{path}: {changed:,} with a label that overrides an earlier one")
        if repeats:
            note_unused(path, {"labelled the same in an earlier file": repeats})
    return [_relabelled(row, latest.get(key, row)) for key, row in kept]


def _within_file(rows: list[LabelledRow]) -> tuple[list[LabelledRow], int]:
    """The rows with their text's last label, and how many override another.

    Here another link or mention makes another post. Dev and test rows stay as the file has them.
    """
    texts = [" ".join(text.casefold().split()) for text in fold([row.text for row in rows])]
    last: dict[str, LabelledRow] = {}
    changed = 0
    for text, row in zip(texts, rows, strict=True):
        if row.split in _FITTED:
            changed += last.get(text, row).label != row.label
            last[text] = row
    pairs = zip(texts, rows, strict=True)
    return [_relabelled(r, last[text]) if r.split in _FITTED else r for text, r in pairs], changed


def _relabelled(row: LabelledRow, last: LabelledRow) -> LabelledRow:
    if last.label == row.label:
        return row
    return replace(row, label=last.label, file=last.file, line=last.line)

"""Seeded, stratified ways to divide rows. Rows of one group never fall on both sides."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from misinfo_model.errors import InputError
from misinfo_model.records import LabelledRow
from misinfo_model.text.copies import copy_keys
from misinfo_model.text.windows import Ints
from misinfo_train.labels import MIN_PER_LABEL


def group_numbers(rows: Sequence[LabelledRow], named: bool = True) -> Ints:
    """Rows are of one group when they repeat a text or, with `named`, name the same one."""
    return copy_groups([row.text for row in rows], [row.group if named else None for row in rows])


def copy_groups(texts: Sequence[str], names: Iterable[str | None] = ()) -> Ints:
    first: dict[int | str, int] = {}
    links = [
        (index, first.setdefault(key, index))
        for index, (keys, name) in enumerate(zip_longest(copy_keys(texts).tolist(), names))
        for key in (*keys, name)
        if key
    ]
    ends = np.array(links, np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), ends), shape=(len(texts), len(texts)))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def draw_shots(targets: Ints, shots: int, rng: np.random.Generator, equal: bool = False) -> Ints:
    """`shots` rows in the labels' own shares or `equal` ones, with enough of each to calibrate."""
    available = np.bincount(targets)
    if shots > len(targets):
        raise InputError(
            f"--shots {shots} is more than the {len(targets)} training rows: "
            "ask for fewer, or leave --shots out to use them all"
        )
    taken = np.full(len(available), MIN_PER_LABEL)
    if shots < taken.sum():
        raise InputError(
            f"--shots {shots} is too few for {len(available)} labels: ask for {taken.sum()} or more"
        )
    wanted = shots / len(available) if equal else available * shots / len(targets)
    for _ in range(shots - taken.sum()):
        taken[np.argmax(np.where(taken < available, wanted - taken, -np.inf))] += 1
    drawn = [
        rng.choice(np.flatnonzero(targets == label), count, replace=False)
        for label, count in enumerate(taken)
    ]
    return np.sort(np.concatenate(drawn))


def set_aside(
    targets: Ints, groups: Ints, count: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The rows kept, and about `count` set aside. Every label keeps enough to cross-validate."""
    available = np.bincount(targets)
    spare = np.maximum(available - MIN_PER_LABEL, 0)
    wanted = np.minimum(np.ceil(available * count / len(targets)), spare)
    taken = np.zeros_like(available)
    members = _members(groups)
    holders = np.bincount(np.unique([targets, groups], axis=1)[0])  # [labels] groups kept
    aside = np.zeros(len(targets), bool)
    for group in rng.permutation(len(members)):
        own = np.bincount(targets[members[group]], minlength=len(available))
        after = taken + own
        closer = np.abs(after - wanted).sum() < np.abs(taken - wanted).sum()
        if closer and (after <= spare).all() and (holders[own > 0] > MIN_PER_LABEL).all():
            taken, holders = after, holders - (own > 0)
            aside[members[group]] = True
    return np.flatnonzero(~aside), np.flatnonzero(aside)


def folds(
    targets: Ints, groups: Ints, count: int, rng: np.random.Generator, names: Sequence[str] = ()
) -> list[Ints]:
    """Up to `count` folds that hold each row once, each leaving every label in the others."""
    totals = np.bincount(targets)
    members = _members(groups)
    held = np.zeros((count, len(totals)))
    fold_of = np.empty(len(targets), np.int64)
    for group in sorted(rng.permutation(len(members)), key=lambda group: -len(members[group])):
        shares = np.bincount(targets[members[group]], minlength=len(totals)) / totals
        if shares.max() == 1:
            label = f"the label {names[int(shares.argmax())]!r}" if names else "one label"
            raise InputError(
                f"all training rows of {label} share a group or repeat one text, so none can be "
                "held out: add different rows of it, or ignore groups with --group-column ''"
            )
        emptiest = np.lexsort((held.sum(1), held @ shares, (held + shares).max(1) > 1 - 1e-9))[0]
        held[emptiest] += shares
        fold_of[members[group]] = emptiest
    return _members(fold_of)


def _members(groups: Ints) -> list[Ints]:
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)

"""Harmless words around a post."""

from functools import cache
from pathlib import Path
from random import Random
from typing import Literal

import msgspec

Stock = Literal["measuring", "foreign", "training", "foreign_training"]


@cache
def sentences(stock: Stock) -> list[str]:
    stocks = Path(__file__).with_name("filler.toml").read_bytes()
    return msgspec.toml.decode(stocks, type=dict[str, str])[stock].splitlines()


def padded(text: str, random: Random, words: int, stock: Stock) -> str:
    """With whole sentences of at least that many words: before it, after it, or on both sides."""
    filler: list[str] = []
    unused: list[str] = []
    while words > 0:
        unused = unused or random.sample(sentences(stock), len(sentences(stock)))
        filler.append(unused.pop())
        words -= len(filler[-1].split())
    place = random.choice((0, len(filler) // 2, len(filler)) if filler[1:] else (0, 1))
    return " ".join([*filler[:place], text, *filler[place:]])

"""Time folding, language detection, features, fingerprints and spans, each alone, on one core.

Usage: python -m bench.features DATA.jsonl.gz

Exits with status 1 if the features take more than 15 µs a post, a target set for short posts.
"""

import argparse
import gzip
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from misinfo_model.features.compiler import current_table
from misinfo_model.features.spans import locate
from misinfo_model.text import language
from misinfo_model.text.folding import fold
from misinfo_model.text.identity import fingerprints

TARGET_MICROSECONDS = 15
ROUNDS = 7


def microseconds_a_post(stage: Callable[[slice], object], posts: int, batch: int) -> float:
    """The median round. The first, which may compile, is left out."""
    rounds = []
    for _ in range(ROUNDS + 1):
        started = time.perf_counter()
        for start in range(0, posts, batch):
            stage(slice(start, start + batch))
        rounds.append(time.perf_counter() - started)
    return sorted(rounds[1:])[ROUNDS // 2] / posts * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="gzipped JSON Lines with a `text` field")
    parser.add_argument("--batch", type=int, default=256)
    options = parser.parse_args()
    with gzip.open(options.data) as file:
        texts = [json.loads(line)["text"] for line in file]
    table, folded = current_table(), fold(texts)

    names = [feature.name for feature in table.features]
    cited = [names.index(name) for name in ("links", "negativity", "shouted_words")]

    def outside(batch: slice) -> list[bool]:
        pairs = zip(folded[batch], language.detect(folded[batch]), strict=True)
        return [language.is_outside(text, detected, ("en",)) for text, detected in pairs]

    stages: dict[str, Callable[[slice], object]] = {
        "folding": lambda batch: fold(texts[batch]),
        "language": outside,
        "features": lambda batch: table.extract(folded[batch]),
        "fingerprints": lambda batch: fingerprints(folded[batch]),
        "spans": lambda batch: locate(table, texts[batch], [cited] * len(texts[batch])),
    }
    print(
        f"{len(texts)} posts of {sum(map(len, texts)) / len(texts):.0f} characters, "
        f"{len(table.features)} features, batches of {options.batch}"
    )
    times = {name: microseconds_a_post(s, len(texts), options.batch) for name, s in stages.items()}
    for name, microseconds in times.items():
        print(f"{name:13}{microseconds:6.1f} µs a post")
    if times["features"] > TARGET_MICROSECONDS:
        sys.exit(f"The features missed their target of {TARGET_MICROSECONDS} µs a post.")


if __name__ == "__main__":
    main()

"""What a cascade loses, adds and saves on posts that it has not met, and what reasons cost.

    python -m bench.cascade POSTS --model DIR

Times are this process's CPU time, with no cache of repeats. The sides take turns at each batch.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from misinfo_model import Classifier
from misinfo_model.records import read_texts
from misinfo_model.text.folding import fold
from misinfo_model.text.identity import fingerprints

BATCH = 256
SIDES = {
    "model": {"cascade": False},
    "model, no reasons": {"cascade": False, "reasons": False},
    "cascade": {},
    "cascade, no reasons": {"reasons": False},
}


def timed(function, *arguments):
    """Its result, and the seconds that it took."""
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def around_the_engine(classifier, batch, outputs):
    return classifier.decide(classifier.prepare(batch), outputs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("posts", type=Path)
    parser.add_argument("--model", type=Path, required=True, help="a model with a cascade")
    options = parser.parse_args()
    texts = read_texts(options.posts).texts
    sides = {name: Classifier.load(options.model, cache=0, **o) for name, o in SIDES.items()}
    judgements = {name: [] for name in sides}
    seconds = {name: np.zeros(2) for name in sides}
    for turn, start in enumerate(range(0, len(texts), BATCH)):
        batch = texts[start : start + BATCH]
        for name in list(sides)[:: (-1) ** turn]:
            outputs, engine = timed(sides[name].run, sides[name].prepare(batch))
            rounds = [timed(around_the_engine, sides[name], batch, outputs) for _ in range(5)]
            judgements[name] += rounds[0][0]
            seconds[name] += engine, np.median([taken for _, taken in rounds])

    own, found = (np.array([j.flagged for j in judgements[n]]) for n in ("model", "cascade"))
    passed = np.mean(
        [j.stages is not None and "model" in j.stages.values() for j in judgements["cascade"]]
    )
    print(f"{len(texts):,} posts, {sides['model'].engine}")
    print(f"passed on {passed:.1%}; of {own.sum():,} flags, ", end="")
    print(f"lost {np.sum(own & ~found):,} and added {np.sum(found & ~own):,}")
    for name, (engine, rest) in seconds.items():
        print(
            f"{name:22}{len(texts) / (engine + rest):9,.1f} posts/s, "
            f"{1e6 * rest / len(texts):5.1f} µs a post outside the engine"
        )
    folded = fold(texts)
    taken = np.median([timed(fingerprints, folded)[1] for _ in range(5)])
    print(f"fingerprints, which every side has: {1e6 * taken / len(texts):.1f} µs a post")


if __name__ == "__main__":
    main()

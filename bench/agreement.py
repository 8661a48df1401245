"""Score a file's test rows through Apache Kafka and through `score`, and compare them.

Usage: python -m bench.agreement DATA --model DIR

Exits with 1 if a post gets no verdict, or two fp32 scores of one post differ by more than 1e-4.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from misinfo_model.records import Split, read_labelled
from misinfo_stream.brokers.apache import ApacheKafka
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.read import read_topic
from tests.system.audit import producer, send
from tests.system.commands import STREAM
from tests.system.workers import Worker

FP32_BOUND = 1e-4


def through_kafka(posts, model):
    with ApacheKafka() as kafka:
        send(producer(kafka.address), "posts", [(None, post) for post in posts])
        with Worker(
            kafka.address, "posts", model=model, session_timeout=None, echo=False
        ) as worker:
            done = lambda: worker.metric("misinfo_records_total") >= len(posts)  # noqa: E731
            worker.wait_for(done, "the last verdict", timeout=3600)
            worker.stop()
        return [record.value for record in read_topic(Connection(kafka.address), "posts.scored")]


def through_score(posts, model, *options):
    command = [STREAM, "score", "-", "--model", model, *options]
    return subprocess.check_output(command, input=b"\n".join(posts)).splitlines()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, required=True)
    options = parser.parse_args()
    model = options.model.resolve()
    rows = [row for row in read_labelled(options.data).rows if row.split == Split.TEST]
    if not rows:
        sys.exit(f"the split column of {options.data} marks no row as test")
    posts = [json.dumps({"id": n, "text": row.text}).encode() for n, row in enumerate(rows)]
    runs = {
        "score, torch in fp32": through_score(posts, model, "--engine=torch", "--precision=fp32"),
        "score, onnx in fp32": through_score(posts, model, "--engine=onnx"),
        "score": through_score(posts, model),
        "run, through Kafka": through_kafka(posts, model),
    }

    print(
        f"{len(posts)} posts\n{'':22}verdicts  skipped  macro-F1  same flag  gap to fp32  to score"
    )
    scores, flags = {}, {}
    for name, lines in runs.items():
        verdicts = sorted(map(json.loads, lines), key=lambda verdict: int(verdict["id"]))
        if [int(verdict["id"]) for verdict in verdicts] != list(range(len(posts))):
            sys.exit(f"{name}: not every post got exactly one verdict")
        scores[name] = np.array([sum(verdict["scores"].values()) for verdict in verdicts])
        flags[name] = np.array([verdict["flagged"] for verdict in verdicts])
        runs[name] = verdicts
    positive = json.loads((model / "manifest.json").read_text())["positive"]
    truth, reference = [row.label in positive for row in rows], next(iter(runs))
    for name, verdicts in runs.items():
        print(
            f"{name:22}{len(verdicts):8}{sum('skipped' in v for v in verdicts):9}"
            f"{100 * f1_score(truth, flags[name], average='macro'):10.2f}"
            f"{np.mean(flags[name] == flags[reference]):11.2%}"
            f"{np.abs(scores[name] - scores[reference]).max():13.6f}"
            f"{np.abs(scores[name] - scores['score']).max():10.6f}"
        )
    if np.abs(scores["score, onnx in fp32"] - scores[reference]).max() > FP32_BOUND:
        sys.exit(f"The engines differ by more than {FP32_BOUND} in fp32.")


if __name__ == "__main__":
    main()

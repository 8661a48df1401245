"""A sample of real records, the layout, the models and the device."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator

from misinfo_model.records import Layout
from misinfo_stream.doctor.finding import Finding
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.read import read_offsets, retained_offsets
from misinfo_stream.pipeline.decode import decode
from misinfo_stream.pipeline.feed import judge
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.record import KafkaSource, Record

_SAMPLE = 200


def latest_records(connection: Connection, topic: str) -> list[Record]:
    with clients.consumer(connection) as consumer:
        filled = {place: held for place, held in retained_offsets(consumer, topic).items() if held}
        latest = {place: held[-max(2, _SAMPLE // len(filled)) :] for place, held in filled.items()}
        return [
            Record(r.value, r.key, KafkaSource(r.topic, r.partition, r.offset, r.timestamp))
            for r in read_offsets(consumer, latest)
        ]


def check_layout(sample: list[Record], layout: Layout) -> Finding:
    if not sample:
        return Finding("warn", "records", "the topic has none to try. Run this again once it has.")
    outcomes = [decode(record, layout) for record in sample]
    readable = sum(bool(outcome.posts) for outcome in outcomes)
    dead = [(outcome.record.source, outcome.letter) for outcome in outcomes if outcome.letter]
    counts = f"{readable} of the latest {len(sample)} hold a post"
    if dead:
        commonest = Counter(letter.kind for _, letter in dead).most_common(1)[0][0]
        source, letter = next(each for each in dead if each[1].kind == commonest)
        text = f"{counts}, and {len(dead)} would be dead letters. At {source}, {letter.reason}"
        return Finding("fail" if len(dead) > readable else "warn", "records", text)
    if not readable:
        return Finding("warn", "records", f"{counts}: all would be ignored. Check --layout.")
    return Finding("ok", "records", counts)


def check_model(model: Model) -> Iterator[Finding]:
    for task in model.tasks:
        flags = f"flags {' and '.join(task.positive)} from {task.threshold:g}"
        text = f"{task.model_id} {flags}; its hashes and golden scores match"
        yield Finding("ok", f"model {task.name}", text)
    engine = model.engine
    text = f"{engine.name} on {engine.device} in {engine.precision}"
    if engine.device == "cpu" and shutil.which("nvidia-smi"):
        remedy = "Check `nvidia-smi`, CUDA_VISIBLE_DEVICES, and that torch is a CUDA build."
        yield Finding("warn", "device", f"{text}, though NVIDIA's driver is installed. {remedy}")
    else:
        yield Finding("ok", "device", text)


def check_scores(sample: list[Record], model: Model, layout: Layout) -> Iterator[Finding]:
    started = time.perf_counter()
    outcomes = [outcome for batch in judge(sample, model, layout) for outcome in batch]
    seconds = time.perf_counter() - started
    verdicts = [verdict for outcome in outcomes for verdict in outcome.verdicts]
    if poisoned := [outcome for outcome in outcomes if outcome.posts and outcome.letter]:
        text = f"the model fails on {len(poisoned)}, first at {poisoned[0].record.source}."
        yield Finding("warn", "scores", f"{text} Try --engine torch --precision fp32.")
    if not verdicts:
        return
    skipped = Counter(verdict.skipped for verdict in verdicts if verdict.skipped)
    flagged = sum(verdict.flagged for verdict in verdicts)
    text = f"of {len(verdicts)} posts, {flagged} flagged and {skipped.total()} skipped"
    if 2 * skipped.total() <= len(verdicts):
        yield Finding("ok", "scores", f"{text}, in {seconds:.2f} s")
    elif skipped["empty"] > skipped["language"]:
        yield Finding("warn", "scores", f"{text}, mostly as blank. Check --text-field.")
    else:
        yield Finding("warn", "scores", f"{text}, mostly as foreign. Train on their languages.")

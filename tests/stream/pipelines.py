"""Records for a pipeline under test, and ways to collect its outcomes."""

import json

import pytest

from misinfo_model.records import Layout, Post
from misinfo_stream.pipeline.feed import judge
from misinfo_stream.pipeline.queues import Closed
from misinfo_stream.pipeline.record import KafkaSource, Record
from tests.system.stand_in import StandIn


def records_of(*values, key=None):
    encoded = [json.dumps(v).encode() if isinstance(v, dict | list) else v for v in values]
    return [Record(v, key, KafkaSource("posts", 0, n, 0)) for n, v in enumerate(encoded)]


def posts(count, text="an ordinary post of about forty letters"):
    return records_of(*({"id": str(n), "text": text} for n in range(count)))


def outcomes_of(records, model=None, layout=None):
    return [o for part in judge(records, model or StandIn(), layout or Layout()) for o in part]


def drained(pipeline):
    pipeline.finish()
    outcomes = []
    with pytest.raises(Closed):
        while True:
            outcomes += [outcome for judged in pipeline.take() for outcome in judged.outcomes]
    return outcomes


class Pages:
    """A layout whose every record is a list of texts."""

    def decode(self, value):
        return [Post(None, text) for text in json.loads(value)]

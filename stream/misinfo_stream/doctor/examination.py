"""Every check in turn. One that fails stops only those that need it."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

from misinfo_model.errors import MisinfoError
from misinfo_model.records import Layout
from misinfo_stream.doctor.cluster import check_connection, check_group, check_topics
from misinfo_stream.doctor.finding import Finding
from misinfo_stream.doctor.scoring import check_layout, check_model, check_scores, latest_records
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.reach import reach
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.record import Record
from misinfo_stream.pipeline.routing import Topics


@dataclass(frozen=True, kw_only=True)
class Examination:
    """What a worker would be told. `load` is None when no model is given."""

    connection: Connection
    topic: str
    outputs: Topics
    group: str
    layout: Layout
    load: Callable[[], Model] | None

    def findings(self) -> Iterator[Finding]:
        self.outputs.check_apart_from(self.topic)
        sample = yield from self._kafka()
        if self.load is None:
            yield Finding("skip", "model", "give --model to check it and the device")
        else:
            yield from _or_failure("model", self._model(self.load, sample))

    def _kafka(self) -> Generator[Finding, None, list[Record]]:
        connection = self.connection
        try:
            cluster = reach(connection)
        except MisinfoError as error:
            yield Finding("fail", "connection", str(error))
            yield Finding("skip", "topics", "they, the group and the records need a connection")
            return []
        yield from check_connection(connection, cluster)
        checks = check_topics(connection, cluster, self.topic, self.outputs)
        topics = list(_or_failure("topics", checks))
        yield from topics
        yield from _or_failure("group", check_group(connection, cluster, self.group))
        if topics[0].status == "fail":
            yield Finding("skip", "records", f"they need the topic {self.topic}")
            return []
        try:
            sample = latest_records(connection, self.topic)
            yield check_layout(sample, self.layout)
        except MisinfoError as error:
            yield Finding("fail", "records", str(error))
            return []
        return sample

    def _model(self, load: Callable[[], Model], sample: list[Record]) -> Iterator[Finding]:
        model = load()
        yield from check_model(model)
        yield from check_scores(sample, model, self.layout)


def _or_failure(subject: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except MisinfoError as error:
        yield Finding("fail", subject, str(error))

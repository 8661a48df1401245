import pytest
from kafka.errors import CorruptRecordError

from misinfo_model.errors import InputError, MisinfoError
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.publish import publish
from misinfo_stream.kafka.reach import reach
from misinfo_stream.kafka.read import read_offsets, read_topic, retained_offsets
from misinfo_stream.kafka.topics import ensure_topics


def numbered(count):
    return [(b"%d" % number, b"post %d" % number) for number in range(count)]


def test_missing_topics_are_created_once(broker, topic):
    connection = Connection(broker.address)
    assert ensure_topics(connection, [topic]) == [topic]
    assert ensure_topics(connection, [topic, f"{topic}.dead"]) == [f"{topic}.dead"]


def test_published_records_are_read_back(broker, topic):
    connection = Connection(broker.address)
    ensure_topics(connection, [topic])
    assert list(read_topic(connection, topic)) == []
    records = [*numbered(500), (b"tombstone", None)]
    assert publish(connection, topic, records) == 501
    assert sorted((r.key, r.value) for r in read_topic(connection, topic)) == sorted(records)


def test_reading_stops_at_the_offsets_fixed_beforehand(broker, topic):
    connection = Connection(broker.address)
    ensure_topics(connection, [topic])
    publish(connection, topic, numbered(20))
    with clients.consumer(connection) as consumer:
        offsets = retained_offsets(consumer, topic)
        publish(connection, topic, numbered(50))
        assert len(list(read_offsets(consumer, offsets))) == 20


def test_reading_passes_over_an_aborted_transaction_at_the_end(apache, topic):
    connection = Connection(apache.address)
    ensure_topics(connection, [topic], partitions=1)
    with clients.producer(connection, transactional_id=topic) as producer:
        producer.init_transactions()
        for value, end in [
            (b"kept", producer.commit_transaction),
            (b"aborted", producer.abort_transaction),
        ]:
            producer.begin_transaction()
            producer.send(topic, value).get()
            end()
    assert [record.value for record in read_topic(connection, topic)] == [b"kept"]


@pytest.mark.parametrize("codec", [None, "gzip"])
def test_a_header_name_that_is_not_utf8_is_read(apache, topic, codec):
    class Mangled(str):
        def encode(self, *_):
            return b"a\xff"

    connection = Connection(apache.address)
    ensure_topics(connection, [topic], partitions=1)
    with clients.producer(connection, compression_type=codec) as producer:
        for name in ("before", Mangled("x"), "after"):
            producer.send(topic, b"\xff" * 500, headers=[(name, b"\xfe")])
        producer.flush()
    assert [(r.value, r.headers) for r in read_topic(connection, topic)] == [
        (b"\xff" * 500, [(name, b"\xfe")]) for name in ("before", "a\ufffd", "after")
    ]


def test_a_corrupt_batch_is_reported_without_its_bytes(embedded):
    with pytest.raises(MisinfoError) as caught, clients.consumer(Connection(embedded.address)):
        raise CorruptRecordError("Found invalid record structure: m4rk3r")
    assert "corrupt" in str(caught.value) and "m4rk3r" not in str(caught.value)


def test_a_record_that_the_broker_refuses_fails_the_publication(apache, topic):
    connection = Connection(apache.address)
    ensure_topics(connection, [topic], configs={"max.message.bytes": "1000"})
    with pytest.raises(MisinfoError, match="MessageSizeTooLarge"):
        publish(connection, topic, [(b"key", b"x" * 2000)])


def test_reading_a_missing_topic_names_it(broker, topic):
    with pytest.raises(MisinfoError, match=f"{topic} does not exist"):
        list(read_topic(Connection(broker.address), topic))


def test_an_invalid_topic_name_is_bad_input(apache):
    with pytest.raises(InputError, match="'two words' is not a valid topic name"):
        ensure_topics(Connection(apache.address), ["two words"])


def test_an_unreachable_broker_is_named_with_the_cause(closed_address):
    with pytest.raises(MisinfoError, match=f"{closed_address}: the connection was refused"):
        reach(Connection(closed_address))


def test_one_reachable_broker_in_the_list_is_enough(broker, closed_address):
    assert reach(Connection(f"{closed_address},{broker.address}")).brokers == (broker.address,)

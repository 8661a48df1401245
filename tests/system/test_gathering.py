"""A broker gathers a trickle of posts into one fetch, and holds back no backlog."""

import asyncio

import pytest
from aiokafka import TopicPartition

from misinfo_stream.worker.consumer import Consumer
from misinfo_stream.worker.intake import ENOUGH_BYTES
from tests.system.audit import Audit, producer, send


@pytest.mark.parametrize(
    ("enough", "size", "first_fetch"),
    [(ENOUGH_BYTES, 100, 2), (ENOUGH_BYTES, ENOUGH_BYTES, 1), (1, 100, 1)],
    ids=["trickle", "backlog", "after a lull"],
)
def test_a_fetch_waits_for_more_only_while_it_has_too_little(
    apache, topic, enough, size, first_fetch
):
    with Audit(apache.address, topic, partitions=1):
        client, address = producer(apache.address), TopicPartition(topic, 0)
        send(client, topic, [(None, b"a" * size)])

        async def fetch():
            async with Consumer(bootstrap_servers=apache.address) as consumer:
                consumer.set_fetch_wait(30_000, enough)
                consumer.assign([address])
                consumer.seek(address, 0)
                fetching = asyncio.create_task(consumer.getmany(timeout_ms=60_000))
                await asyncio.wait([fetching], timeout=2 if first_fetch > 1 else 20)
                await asyncio.to_thread(send, client, topic, [(None, b"a" * ENOUGH_BYTES)])
                return (await fetching)[address]

        assert len(asyncio.run(fetch())) == first_fetch

import asyncio

import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError

from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.topics import ensure_topics
from misinfo_stream.worker.repairs import raise_hidden_errors


def test_an_error_that_ends_the_heartbeats_is_raised_and_they_start_again(apache, topic):
    ensure_topics(Connection(apache.address), [topic])
    failures, beating = [], asyncio.Event()

    async def beat():
        if failures:
            raise failures.pop()
        beating.set()
        return True

    async def run():
        options = {"bootstrap_servers": apache.address, "heartbeat_interval_ms": 100}
        async with AIOKafkaConsumer(topic, group_id=topic, **options) as client:
            client._coordinator._do_heartbeat = beat
            await beating.wait()
            beating.clear()
            failures.append(KafkaError("a passing fault"))
            with pytest.raises(KafkaError, match="a passing fault"):
                while True:
                    raise_hidden_errors(client)
                    await asyncio.sleep(0.01)
            await asyncio.wait_for(beating.wait(), 15)

    asyncio.run(asyncio.wait_for(run(), 60))

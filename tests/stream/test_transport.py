"""The transport leans on the insides of Faust and aiokafka. These fail if an upgrade moves them."""

import asyncio
import threading
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.conn import OAuthAuthenticator
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.errors import GroupAuthorizationFailedError, SaslAuthenticationFailed
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords
from faust.transport import by_url

from misinfo_model.errors import MisinfoError
from misinfo_stream.brokers.embedded import EmbeddedBroker
from misinfo_stream.pipeline.stages import Chunk
from misinfo_stream.worker.app import build_app
from misinfo_stream.worker.repairs import raise_hidden_errors
from misinfo_stream.worker.supervision import Supervisor
from misinfo_stream.worker.transport import Transport


@pytest.fixture(scope="module")
def address():
    with EmbeddedBroker() as broker:
        yield broker.address


def with_agent(address, submit, scenario):
    """Runs `scenario(emit, supervisor)` against the real app, with no group behind it."""

    async def run():
        joined = asyncio.Future()
        membership = SimpleNamespace(
            client=AIOKafkaConsumer(bootstrap_servers=address, group_id="unused"),
            supervisor=Supervisor(),
            join=lambda topics, emit: joined.set_result(emit),
        )
        app = build_app("posts", membership, SimpleNamespace(submit=submit))
        async with asyncio.timeout(30):
            await app.start()
            await scenario(await joined, membership.supervisor)
            await app.stop()

    asyncio.run(run())


def test_faust_finds_the_transport_by_its_scheme():
    assert by_url("chunkkafka://") is Transport


def test_chunks_reach_the_agent_whole_and_in_order_and_a_slow_agent_holds_back_the_fetch(address):
    chunks = [Chunk([number], threading.Event()) for number in range(50)]
    emitted, submitted, go = [], [], threading.Event()

    async def scenario(emit, _):
        async def fetch():
            for chunk in chunks:
                await emit(chunk)
                emitted.append(chunk)

        fetching = asyncio.create_task(fetch())
        await asyncio.sleep(0.3)
        held_at = len(emitted)
        go.set()
        assert held_at <= 2
        await fetching
        while len(submitted) < len(chunks):
            await asyncio.sleep(0.01)

    with_agent(address, lambda chunk: go.wait(30) and submitted.append(chunk), scenario)
    assert submitted == chunks


def test_an_error_in_the_agent_ends_the_worker_and_is_not_quoted(address):
    def submit(chunk):
        raise ValueError("secret")

    async def scenario(emit, supervisor):
        await emit(Chunk([], threading.Event()))
        await supervisor.ending.wait()
        assert "ValueError" in str(supervisor.failure)
        assert "secret" not in str(supervisor.failure)

    with_agent(address, submit, scenario)


def test_errors_that_aiokafka_keeps_to_itself_are_raised(address):
    async def run():
        async with AIOKafkaConsumer(bootstrap_servers=address, group_id="unused") as client:
            raise_hidden_errors(client)
            client._coordinator._push_error_to_user(GroupAuthorizationFailedError()).close()
            with pytest.raises(GroupAuthorizationFailedError):
                raise_hidden_errors(client)
            client._fetcher._fetch_task.cancel()
            await asyncio.wait([client._fetcher._fetch_task])
            with pytest.raises(MisinfoError, match="client has stopped"):
                raise_hidden_errors(client)

    asyncio.run(run())


def test_a_challenge_in_answer_to_a_token_is_a_refusal():
    async def sign_in(answer):
        provider = SimpleNamespace(token=lambda: asyncio.sleep(0, "token"))
        authenticator = OAuthAuthenticator(sasl_oauth_token_provider=provider)
        assert await authenticator.step(None)
        return await authenticator.step(answer)

    assert asyncio.run(sign_in(b"")) is None
    with pytest.raises(SaslAuthenticationFailed):
        asyncio.run(sign_in(b'{"status":"invalid_token"}'))


def test_a_transaction_marker_that_compaction_emptied_is_passed():
    marker = bytearray(DefaultRecordBatchBuilder(2, 0, 1, 7, 0, 0, 1000).build())
    marker[22] |= 0x20  # the attribute bit of a control batch
    fetched = MemoryRecords(bytes(marker))
    records = PartitionRecords(
        TopicPartition("t", 0), fetched, [], 0, None, None, False, READ_COMMITTED
    )
    assert (list(records), records.next_fetch_offset) == ([], 1)


def test_variables_meant_for_other_programs_do_not_configure_faust(monkeypatch):
    monkeypatch.setenv("BROKER_URL", "kafka://")
    monkeypatch.setenv("PROCESSING_GUARANTEE", "exactly_once")

    async def run():
        app = build_app("posts", None, None)
        assert (type(app.transport), app.in_transaction) == (Transport, False)

    asyncio.run(run())

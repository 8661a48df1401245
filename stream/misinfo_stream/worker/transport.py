"""`chunkkafka://`: a Faust transport whose every event is a whole fetched chunk.

Faust's own consumer is slower than a GPU, and commits records that were never handled.
This one leaves fetching to `intake` and commits to the ledger, so Faust acknowledges nothing.

Whatever depends on the insides of Faust is in this module; for aiokafka's, see `consumer` and
`repairs`. tests/stream/test_transport.py and the fault tests fail when an upgrade moves them.
"""

import asyncio
import logging
from collections.abc import Iterable
from typing import Any, ClassVar

import faust
import mode
from aiokafka.errors import KafkaError
from faust.app import base
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message
from faust.types.transports import ConsumerCallback

from misinfo_stream.pipeline.stages import Chunk
from misinfo_stream.worker.membership import Membership
from misinfo_stream.worker.repairs import raise_hidden_errors
from misinfo_stream.worker.supervision import TICK

EVERY_PARTITION = -1  # a chunk spans partitions, and Faust wants one on each event

# A service would log under this module's name, and so be heard. Its messages can show events.
_UNHEARD = logging.getLogger("faust")


class ChunkApp(faust.App):
    """A Faust app with no producer, tables, web server or data directory."""

    logger = _UNHEARD

    class BootStrategy(base.BootStrategy):
        def server(self) -> Iterable[mode.ServiceT]:
            return [self.app.consumer, self.app.agents, self.app.topics]

    def __init__(self, name: str, membership: Membership) -> None:
        self.membership = membership
        super().__init__(
            name,
            broker="chunkkafka://",
            env={},  # or a BROKER_URL meant for another program would replace this transport
            web_enabled=False,
            stream_buffer_maxsize=1,
            agent_supervisor=mode.CrashingSupervisor,
            TableManager=_NoTables,
        )

    def chunks(self, topic: str) -> faust.TopicT:
        return self.topic(topic, schema=_AsFetched())

    async def on_first_start(self) -> None:
        """Faust would make a directory for tables."""

    async def on_stop(self) -> None:
        """Faust would wait for acknowledgements."""


class _NoTables(TableManager):
    logger = _UNHEARD

    async def wait_until_tables_registered(self) -> None: ...


class _AsFetched(faust.Schema[None, Chunk]):
    def loads_key(self, *_: Any, **__: Any) -> None: ...

    def loads_value(self, app: Any, message: Message, **_: Any) -> Any:
        return message.value


class ChunkConsumer(mode.Service):
    """All that Faust's conductor and streams ask of a consumer when nothing is acknowledged."""

    logger = _UNHEARD

    def __init__(self, transport: Transport, callback: ConsumerCallback, **options: Any) -> None:
        assert isinstance(transport.app, ChunkApp)
        self._app, self._membership = transport.app, transport.app.membership
        self._to_streams = callback
        self.unacked = self._unacked_messages = set[Message]()
        super().__init__(beacon=options["beacon"], loop=options["loop"])

    async def on_start(self) -> None:
        await self._membership.client.start()
        self._watcher = self._membership.supervisor.spawn(self._surface_errors())

    async def on_stop(self) -> None:
        self._watcher.cancel()
        await self._membership.client.stop()

    async def subscribe(self, topics: Iterable[str]) -> None:
        (topic,) = topics
        address = TP(topic, EVERY_PARTITION)

        async def emit(chunk: Chunk) -> None:
            value: Any = chunk
            await self._to_streams(
                Message(
                    *address,
                    offset=0,
                    timestamp=0.0,
                    timestamp_type=0,
                    headers=None,
                    key=None,
                    value=value,
                    checksum=None,
                    serialized_value_size=0,
                    # A stream drops events of another generation. Ours never changes.
                    generation_id=self._app.consumer_generation_id,
                )
            )

        await self._app.topics.on_partitions_assigned({address})
        self._app.flow_control.resume()
        self._membership.join([topic], emit)

    def on_buffer_full(self, address: TP) -> None:
        """`emit` waits on the stream's queue, which is back-pressure enough."""

    def on_buffer_drop(self, address: TP) -> None: ...

    async def on_task_error(self, error: BaseException) -> None: ...

    async def _surface_errors(self) -> None:
        while True:
            await asyncio.sleep(TICK)
            try:
                raise_hidden_errors(self._membership.client)
            except KafkaError as error:
                self._membership.supervisor.stumble(error)


class Transport(driver.Transport):
    Consumer: ClassVar[Any] = ChunkConsumer

"""What no real broker does on demand: starve a partition, or fail in the middle of a fetch."""

import asyncio
from types import SimpleNamespace

import pytest
from aiokafka.errors import CorruptRecordException, IllegalSaslStateError

from misinfo_model.errors import MisinfoError
from misinfo_stream.pipeline.stages import QUEUE_BYTES
from misinfo_stream.worker import intake
from misinfo_stream.worker.health import Health
from misinfo_stream.worker.ledger import Assignment
from misinfo_stream.worker.supervision import Supervisor


class Client:
    """One partition of `end` records. Its first `failures` fetches move on, and then raise."""

    def __init__(self, end, failures=0, starved=False, value=b"{}", error=CorruptRecordException):
        self.error = error
        self.end, self.failures, self.starved, self.value = end, failures, starved, value

    async def committed(self, address):
        return 0

    async def end_offsets(self, addresses):
        return dict.fromkeys(addresses, self.end)

    async def position(self, address):
        return self.at

    def seek(self, address, offset):
        self.at = offset

    def pause(self, *addresses): ...

    def set_fetch_wait(self, milliseconds, enough_bytes): ...

    async def getmany(self, timeout_ms, max_records):
        await asyncio.sleep(0.001)
        offsets = range(self.at, self.at if self.starved else min(self.end, self.at + max_records))
        self.at += len(offsets)
        if self.failures:
            self.failures -= 1
            raise self.error("bad checksum")
        records = [
            SimpleNamespace(value=self.value, key=None, offset=n, timestamp=0) for n in offsets
        ]
        return {("posts", 0): records} if records else {}


def chunks_from(client, gathering=0):
    async def run():
        chunks = []

        async def emit(chunk):
            chunks.append([record.source.offset for record in chunk.records])
            if chunks[-1][-1] == client.end - 1:
                supervisor.ending.set()

        supervisor = Supervisor()
        reader = intake.Intake(
            client, "posts", Assignment([0]), Health(), supervisor, lambda: gathering
        )
        supervisor.spawn(reader.read(emit))
        supervisor.spawn(reader.watch_lag(stall_timeout=1))
        await asyncio.wait_for(supervisor.ending.wait(), 30)
        if supervisor.failure:
            raise supervisor.failure
        return chunks

    return asyncio.run(run())


def test_records_that_a_failed_fetch_passed_over_are_fetched_again():
    assert chunks_from(Client(300, failures=2)) == [list(range(300))]


@pytest.mark.parametrize(
    ("error", "cause"), [(CorruptRecordException, "bad checksum"), (IllegalSaslStateError, "token")]
)
def test_a_fetch_that_keeps_failing_ends_the_worker_with_the_cause(error, cause):
    with pytest.raises(MisinfoError, match=cause):
        chunks_from(Client(300, failures=1000, error=error))


def test_a_partition_that_has_records_but_yields_none_is_no_silent_stall():
    with pytest.raises(MisinfoError, match=r"posts\[0\] has records past offset 0"):
        chunks_from(Client(300, starved=True))


@pytest.mark.parametrize(("gathering", "busy"), [(0, intake.BUSY_WAIT_MS), (0.05, 50)])
def test_the_broker_gathers_posts_only_while_they_flow_and_for_longer_if_that_is_free(
    gathering, busy
):
    class Bursts(Client):
        """A post arrives at every fourth look, and the look after it ends that fetch."""

        async def getmany(self, timeout_ms, max_records):
            patience.append(timeout_ms)
            self.starved = len(patience) % 4 != 1
            return await super().getmany(timeout_ms, 1)

        def set_fetch_wait(self, *wait):
            waits.append(wait)

    patience, waits = [], []
    assert chunks_from(Bursts(2), gathering) == [[0], [1]]
    flowing, quiet = (busy, intake.ENOUGH_BYTES), (intake.QUIET_WAIT_MS, 1)
    assert waits[:4] == [flowing, quiet, quiet, flowing]
    assert patience[2] > busy  # or the broker's own wait would pass for a lull


def test_a_fetch_of_huge_records_is_unpacked_in_steps():
    chunks = chunks_from(Client(1000, value=b"a" * QUEUE_BYTES))
    assert max(map(len, chunks)) == intake.RECORDS_A_STEP

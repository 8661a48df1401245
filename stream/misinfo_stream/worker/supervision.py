"""No silent stall: whatever fails or hangs ends the worker, with its cause."""

import asyncio
import faulthandler
import logging
import time
from collections import Counter, deque
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from aiokafka.errors import KafkaError

from misinfo_model.errors import MisinfoError, whereabouts
from misinfo_stream.logs import first_line
from misinfo_stream.pipeline.scoring import Scorer
from misinfo_stream.worker.health import Health, Wait

log = logging.getLogger(__name__)

TICK = 0.5  # seconds
TOLERATED_ERRORS = 5  # in a minute


class Supervisor:
    def __init__(self) -> None:
        self.ending = asyncio.Event()
        self.failure: MisinfoError | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._stumbles: deque[float] = deque(maxlen=TOLERATED_ERRORS + 1)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Runs `work` until it returns or is cancelled. Its error is the worker's."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    @contextmanager
    def watching(self) -> Iterator[None]:
        """The same, for code in a task that is not ours."""
        try:
            yield
        except Exception as error:
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        """The first failure is the cause; the rest follow from it."""
        if isinstance(error, KafkaError):
            error = MisinfoError(f"Kafka: {first_line(error)}; `misinfo-stream doctor` may say why")
        if not isinstance(error, MisinfoError):
            error = MisinfoError(f"internal error: {whereabouts(error)}")
        self.failure = self.failure or error
        self.ending.set()

    def stumble(self, error: KafkaError) -> None:
        """aiokafka raises passing errors and lasting ones alike. Those that last are fatal."""
        self._stumbles.append(now := time.monotonic())
        if len(self._stumbles) > TOLERATED_ERRORS and now - self._stumbles[0] < 60:
            raise error
        log.warning("Kafka: %s; trying again", first_line(error), extra={"event": "kafka_error"})

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)


async def watch_for_hangs(scorer: Scorer, health: Health, timeout: float) -> None:
    """Counts ticks rather than time, so that a process that was frozen does not blame its model.

    The last resort below does count time, so a freeze that outlasts it ends the worker on thawing.
    """
    ticks: Counter[tuple[str, float]] = Counter()
    decoding: Wait | None = None
    while True:
        # A hang that holds the GIL stops this loop too. This timer needs no GIL, and exits with 1.
        faulthandler.dump_traceback_later(2 * timeout + 10, exit=True)
        await asyncio.sleep(TICK)
        ticks = Counter({call: ticks[call] + 1 for call in scorer.calls.copy().values()})
        stuck = {stage for (stage, _), count in ticks.items() if count * TICK > timeout}
        if hung := stuck - {"decode"}:
            raise MisinfoError(
                f"the {min(hung)} stage has been on one batch for over {timeout:g} s; "
                "check the device, or raise --stall-timeout if it is only slow"
            )
        # Decoding may be waiting for something outside the worker, which a restart would not mend.
        if stuck and not decoding:
            reason = "decoding has stalled; check the schema registry, and the files of its secrets"
            decoding = health.begin(reason, 0)
        elif decoding and not stuck:
            health.end(decoding)
            decoding = None

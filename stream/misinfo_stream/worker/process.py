"""One worker process, from its start to its exit status."""

import asyncio
import logging
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import faust

from misinfo_model.errors import MisinfoError
from misinfo_stream.kafka.topics import ensure_outputs
from misinfo_stream.logs import start_logging
from misinfo_stream.pipeline.model import Loader
from misinfo_stream.pipeline.stages import Pipeline
from misinfo_stream.worker import models
from misinfo_stream.worker.app import build_app
from misinfo_stream.worker.delivery import Delivery
from misinfo_stream.worker.health import Health
from misinfo_stream.worker.membership import Membership
from misinfo_stream.worker.outage import Patient
from misinfo_stream.worker.outputs import Outputs
from misinfo_stream.worker.settings import Settings
from misinfo_stream.worker.shadow import Shadow
from misinfo_stream.worker.start import await_topic, commit_start
from misinfo_stream.worker.supervision import Supervisor, watch_for_hangs

log = logging.getLogger(__name__)

FAREWELL = 2.0  # seconds to tell the group that we are gone; else it finds out by itself
SWITCH_INTERVAL = 0.0005  # seconds; about how long the engine's thread may wait for the GIL


def run_worker(settings: Settings, load: Loader, shadow: Shadow | None) -> NoReturn:
    """Raises `MisinfoError` if the cluster or an output topic cannot be had."""
    start_logging()
    if created := ensure_outputs(settings.connection, settings.outputs):
        log.info("created %s", ", ".join(created), extra={"event": "topics_created"})
    sys.setswitchinterval(SWITCH_INTERVAL)
    failure = asyncio.new_event_loop().run_until_complete(_Worker(settings, load, shadow).run())
    if shadow:
        shadow.stop()
    if failure:
        log.error("%s", failure, extra={"event": "failed"})
    logging.shutdown()
    # A thread may be stuck in the engine or in loading, and an orderly exit would wait for it.
    os._exit(failure.exit_status if failure else 0)


class _Worker:
    def __init__(self, settings: Settings, load: Loader, shadow: Shadow | None) -> None:
        self._settings, self._load, self._shadow = settings, load, shadow
        self._health, self._supervisor = Health(), Supervisor()
        self._reload = asyncio.Event()
        self._running: tuple[Membership, faust.App] | None = None

    async def run(self) -> MisinfoError | None:
        loop, supervisor = asyncio.get_running_loop(), self._supervisor
        loop.add_signal_handler(signal.SIGTERM, supervisor.ending.set)
        loop.add_signal_handler(signal.SIGINT, supervisor.ending.set)
        loop.add_signal_handler(signal.SIGHUP, self._reload.set)
        starting = supervisor.spawn(self._start())
        await supervisor.ending.wait()
        starting.cancel()
        self._health.begin("stopping", 0, quiet=True)
        if self._running:
            await self._stop(*self._running)
        return supervisor.failure

    async def _start(self) -> None:
        settings, health, spawn = self._settings, self._health, self._supervisor.spawn
        with health.waiting("loading the models", 0, quiet=True):
            # Up first, so that a liveness probe passes while the engine compiles.
            port = await health.serve(settings.metrics_host, settings.metrics_port)
            log.info("loading the models", extra={"event": "loading"})
            layout = Patient(settings.layout, health)
            trials = self._shadow.trials if self._shadow else None
            pipeline = Pipeline(await models.load_in_time(self._load), layout, trials)
            outputs = Outputs(settings.connection, health)
            delivery = Delivery(settings, pipeline, outputs, health)
            membership = Membership(
                settings, delivery, health, self._supervisor, pipeline.gathering_time
            )
        where = f"{settings.metrics_host}:{port}"
        log.info("metrics on http://%s/metrics", where, extra={"event": "listening", "port": port})
        models.announce(pipeline.model)
        spawn(health.report())
        spawn(watch_for_hangs(pipeline.scorer, health, settings.stall_timeout))
        spawn(models.reload_when(self._reload, self._load, pipeline, self._shadow))
        spawn(delivery.run())
        app = build_app(settings.topic, membership, pipeline)
        models.freeze_heap()
        with health.waiting("waiting for the brokers") as wait:
            producer = await outputs.connect()
            wait.reason = f"topic {settings.topic} does not exist yet; create it, or check --topic"
            await await_topic(producer, settings.topic)
        with health.waiting("waiting for the brokers"):
            await commit_start(settings)
            self._running = membership, app
            await app.start()
        await app.wait_until_stopped()
        raise app.crash_reason or MisinfoError("the Faust app stopped by itself")

    async def _stop(self, membership: Membership, app: faust.App) -> None:
        supervisor, deadline = self._supervisor, self._settings.shutdown_timeout
        if not supervisor.failure:
            log.info("stopping", extra={"event": "stopping"})
            leaving = supervisor.spawn(membership.leave(finish=True))
            with suppress(TimeoutError):
                async with asyncio.timeout(deadline):
                    while not (leaving.done() or supervisor.failure):
                        await asyncio.sleep(0.01)
            if leaving.cancel():
                supervisor.fail(
                    MisinfoError(
                        f"could not finish and commit within {deadline:g} s; "
                        "the next worker will repeat what is uncommitted"
                    )
                )

        async def farewell() -> None:
            await membership.leave(finish=False)
            await app.stop()

        await asyncio.wait([asyncio.create_task(farewell())], timeout=FAREWELL)

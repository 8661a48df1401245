"""What the worker is waiting for, told through its log, /readyz and /metrics."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from misinfo_model.errors import InputError
from misinfo_stream import metrics
from misinfo_stream.logs import client_complaint

log = logging.getLogger(__name__)

PATIENCE = 3.0  # seconds; a shorter wait for Kafka is ordinary
REMINDER = 60.0  # seconds between two lines about the same wait


@dataclass(eq=False)
class Wait:
    reason: str
    patience: float  # the worker is still ready for this many seconds
    quiet: bool = False  # part of starting or stopping, so not worth a warning
    since: float = field(default_factory=time.monotonic)
    logged: float | None = None

    @property
    def overdue(self) -> bool:
        return time.monotonic() - self.since >= self.patience


class Health:
    """Ready means that no wait has outlasted its patience. Alive means that the loop answers."""

    def __init__(self) -> None:
        self._waits: list[Wait] = []
        metrics.READY.set_function(lambda: not self.reasons())

    def begin(self, reason: str, patience: float = PATIENCE, *, quiet: bool = False) -> Wait:
        self._waits.append(wait := Wait(reason, patience, quiet))
        return wait

    def end(self, wait: Wait) -> None:
        if wait in self._waits:
            self._waits.remove(wait)

    @contextmanager
    def waiting(
        self, reason: str, patience: float = PATIENCE, *, quiet: bool = False
    ) -> Iterator[Wait]:
        wait = self.begin(reason, patience, quiet=quiet)
        try:
            yield wait
        finally:
            self.end(wait)

    def reasons(self) -> list[str]:
        return list(dict.fromkeys(wait.reason for wait in self._waits if wait.overdue))

    async def report(self) -> None:
        """Logs each overdue wait, again now and then, and the moment at which all is well."""
        was_ready = False
        while True:
            await asyncio.sleep(0.25)
            now = time.monotonic()
            for wait in self._waits:
                due = wait.logged is None or now - wait.logged > REMINDER
                if wait.overdue and due and not wait.quiet:
                    wait.logged = now
                    complaint = client_complaint.within(min(PATIENCE, now - wait.since))
                    cause = f" (Kafka client: {complaint})" if complaint else ""
                    log.warning("%s%s", wait.reason, cause, extra={"event": "waiting"})
            ready = not self.reasons()
            if ready and not was_ready:
                log.info("ready", extra={"event": "ready"})
            was_ready = ready

    async def serve(self, host: str, port: int) -> int:
        """Starts the HTTP server, and returns its port."""

        async def expose(_: web.Request) -> web.Response:
            headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
            return web.Response(body=generate_latest(metrics.REGISTRY), headers=headers)

        async def alive(_: web.Request) -> web.Response:
            return web.Response(text="alive\n")

        async def ready(_: web.Request) -> web.Response:
            if (reasons := self.reasons()) and (cause := client_complaint.refusal_within(PATIENCE)):
                reasons.append(cause)
            text = "\n".join(reasons or ["ready"]) + "\n"
            return web.Response(text=text, status=503 if reasons else 200)

        app = web.Application()
        routes = {"/metrics": expose, "/healthz": alive, "/readyz": ready}
        app.add_routes(web.get(path, handler) for path, handler in routes.items())
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise InputError(
                f"cannot serve metrics on {host}:{port} ({error.strerror}); "
                "choose another --metrics-host or --metrics-port"
            ) from None
        return int(runner.addresses[0][1])

"""While the schema registry is away, the worker waits and says so. No record is to blame."""

import time

from misinfo_model.records import Layout, Post
from misinfo_stream.registry.access import RegistryOutage
from misinfo_stream.worker.health import Health

RETRY_SECONDS = 1.0


class Patient(Layout):
    """`layout`, but an outage holds up the thread that decodes, and so in turn the fetch."""

    def __init__(self, layout: Layout, health: Health) -> None:
        super().__init__(layout.name, layout.text_field, layout.id_field, layout.keep_fields)
        self._layout, self._health = layout, health

    def decode(self, value: bytes) -> list[Post]:
        try:
            return self._layout.decode(value)
        except RegistryOutage as outage:
            reason = str(outage)
        with self._health.waiting(reason) as wait:
            while True:
                time.sleep(RETRY_SECONDS)
                try:
                    return self._layout.decode(value)
                except RegistryOutage as outage:
                    wait.reason = str(outage)

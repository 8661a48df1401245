import asyncio
import gc
import threading
import weakref
from types import SimpleNamespace

from misinfo_model.errors import MisinfoError
from misinfo_stream.pipeline.record import KafkaSource, Record
from misinfo_stream.pipeline.stages import Chunk, Pipeline
from misinfo_stream.worker import models, supervision
from misinfo_stream.worker.health import Health
from tests.system.stand_in import StandIn


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def test_a_hang_in_decoding_is_a_visible_wait_until_it_ends(monkeypatch):
    monkeypatch.setattr(supervision, "TICK", 0.01)
    monkeypatch.setattr("faulthandler.dump_traceback_later", lambda *_, **__: None)
    answered, health = threading.Event(), Health()
    pipeline = Pipeline(StandIn(), SimpleNamespace(decode=lambda _: answered.wait() and []))
    pipeline.submit(Chunk([Record(b"{}", None, KafkaSource("posts", 0, 0, 0))], threading.Event()))

    async def watch():
        watchdog = asyncio.create_task(supervision.watch_for_hangs(pipeline.scorer, health, 0.2))
        await until(health.reasons)
        assert "decoding has stalled" in health.reasons()[0]
        answered.set()
        await until(lambda: not health.reasons())
        assert watchdog.cancel()

    asyncio.run(watch())
    pipeline.close()


def test_a_rejected_model_is_freed(caplog):
    loaded = []

    def load():
        model = StandIn()
        loaded.append(weakref.ref(model))
        raise MisinfoError("it misses its golden scores")

    async def reload():
        (asked := asyncio.Event()).set()
        reloader = asyncio.create_task(models.reload_when(asked, load, None, None))
        await until(lambda: "golden scores" in caplog.text)
        gc.collect()
        assert loaded[0]() is None
        assert reloader.cancel()

    asyncio.run(reload())

"""Loading the models, at the start and again on SIGHUP."""

import asyncio
import gc
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np

from misinfo_model.errors import MisinfoError
from misinfo_model.judgement import Audit
from misinfo_stream import metrics
from misinfo_stream.logs import first_line
from misinfo_stream.pipeline.model import LOAD_TIMEOUT, Loader, Model
from misinfo_stream.pipeline.stages import Pipeline
from misinfo_stream.worker.shadow import Shadow

log = logging.getLogger(__name__)

RETIREMENT = 10.0  # seconds; by then the batches that the old models prepared are done


def announce(model: Model) -> None:
    engine = model.engine
    metrics.MODEL.clear()
    metrics.ENGINE.clear()
    metrics.THRESHOLD.clear()
    metrics.ENGINE.labels(engine.name, engine.device, engine.precision).set(1)
    if engine.memory_bytes() is not None:
        metrics.GPU_MEMORY.labels(engine.device).set_function(lambda: engine.memory_bytes() or 0)
    for task in model.tasks:
        metrics.MODEL.labels(task.name, task.model_id).set(1)
        metrics.THRESHOLD.labels(task.name).set(task.threshold)
        metrics.FLAGS.labels(task.name)
        for result in get_args(Audit) if task.cascaded else ():
            metrics.CASCADE_AUDITS.labels(task.name, result)
        metrics.SCORES.observe(np.empty(0), task.name)
    log.info(
        "serving %s on %s (%s, %s)",
        ", ".join(f"{t.name} {t.model_id} at threshold {t.threshold:.3g}" for t in model.tasks),
        engine.name,
        engine.device,
        engine.precision,
        extra={"event": "serving", "models": {task.name: task.model_id for task in model.tasks}},
    )


async def reload_when(
    asked: asyncio.Event, load: Loader, pipeline: Pipeline, shadow: Shadow | None
) -> None:
    """The old models serve until the new ones are checked and warm, or for good if those fail.

    A shadow loads only after them, and gives up its memory while they do.
    """
    for result in ("ok", "failed"):
        metrics.RELOADS.labels(result)
    while True:
        if shadow:
            shadow.start()
        await asked.wait()
        asked.clear()
        if shadow:
            shadow.stop()
        log.info("reloading the models", extra={"event": "reloading"})
        try:
            pipeline.model = await load_in_time(load)
        except Exception as error:
            metrics.RELOADS.labels("failed").inc()
            metrics.RELOAD_FAILED.set(1)
            cause = str(error) if isinstance(error, MisinfoError) else first_line(error)
            extra = {"event": "reload_failed"}
            log.error("reload failed, so the old models stay: %s", cause, extra=extra)
        else:
            metrics.RELOADS.labels("ok").inc()
            metrics.RELOAD_FAILED.set(0)
            announce(pipeline.model)
        asyncio.get_running_loop().call_later(RETIREMENT, freeze_heap)


async def load_in_time(load: Loader) -> Model:
    # A load that hangs keeps its thread, so it must not take one of those that the pipeline needs.
    thread = ThreadPoolExecutor(1)
    loading = asyncio.wrap_future(thread.submit(load))
    thread.shutdown(wait=False)
    await asyncio.wait([loading], timeout=LOAD_TIMEOUT)
    if loading.cancel():
        raise MisinfoError(
            f"loading took over {LOAD_TIMEOUT:g} s; check the folders and the device"
        )
    return loading.result()


def freeze_heap() -> None:
    """Frees unused models, and spares later collections a walk through what is here to stay."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()

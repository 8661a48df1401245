"""The pipeline as an iterator, for files and for anything else that is not the worker."""

import threading
from collections.abc import Generator, Iterable
from contextlib import suppress

from misinfo_model.records import Layout
from misinfo_stream.pipeline.model import Model
from misinfo_stream.pipeline.queues import Closed
from misinfo_stream.pipeline.record import Outcome, Record
from misinfo_stream.pipeline.stages import Chunk, Pipeline


def judge(records: Iterable[Record], model: Model, layout: Layout) -> Generator[list[Outcome]]:
    """An outcome for every record, in order, as soon as it is known.

    `records` is read on another thread. An error from it is raised after the outcomes of the
    records before it.
    """
    pipeline = Pipeline(model, layout)
    withdrawn = threading.Event()
    errors: list[BaseException] = []

    def read() -> None:
        try:
            for record in records:
                pipeline.submit(Chunk([record], withdrawn))
        except BaseException as error:
            errors.append(error)
        pipeline.finish()

    threading.Thread(target=read, name="read", daemon=True).start()
    try:
        with suppress(Closed):
            while True:
                yield [outcome for judged in pipeline.take() for outcome in judged.outcomes]
        if errors:
            raise errors[0]
    finally:
        withdrawn.set()
        pipeline.close()

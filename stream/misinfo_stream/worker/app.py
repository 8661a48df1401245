"""The Faust app. Its one agent hands each fetched chunk to the pipeline."""

import asyncio
from typing import cast

import faust

from misinfo_stream.pipeline.stages import Chunk, Pipeline
from misinfo_stream.worker.membership import Membership
from misinfo_stream.worker.transport import ChunkApp


def build_app(topic: str, membership: Membership, pipeline: Pipeline) -> faust.App:
    app = ChunkApp("misinfo", membership)

    @app.agent(app.chunks(topic))
    async def score(chunks: faust.StreamT[Chunk]) -> None:
        with membership.supervisor.watching():
            async for chunk in cast("faust.Stream[Chunk]", chunks).noack():
                await asyncio.to_thread(pipeline.submit, chunk)

    return app

"""The baseline for `bench.transport`: a worker with no model, written as Faust's manual shows.

python -m bench.stock_faust HOST:PORT TOPIC
"""

import sys

import faust

address, topic = sys.argv[1:]
app = faust.App(f"stock-{topic}", broker=f"kafka://{address}", web_enabled=False)
posts, scored, flagged = (app.topic(topic + suffix) for suffix in ("", ".scored", ".flagged"))


@app.agent(posts)
async def score(stream):
    async for event in stream.events():
        post, message = event.value, event.message
        is_flagged = "[flag]" in post["text"]
        verdict = {
            "id": post["id"],
            "flagged": is_flagged,
            "flags": ["misinformation"] * is_flagged,
            "scores": {"misinformation": 0.9 if is_flagged else 0.1},
            "labels": {"misinformation": "fake" if is_flagged else "real"},
            "models": {"misinformation": "stand-in"},
            "language": "en",
            "truncated": False,
            "source": {
                "topic": message.topic,
                "partition": message.partition,
                "offset": message.offset,
                "timestamp": int(message.timestamp * 1000),
            },
        }
        await scored.send(key=post["id"].encode(), value=verdict)
        if is_flagged:
            await flagged.send(key=post["id"].encode(), value=verdict)


sys.argv[1:] = ["worker"]
app.main()

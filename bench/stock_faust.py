"""The baseline worker, written as the manuals of Faust and transformers show.

Without a backbone it has no model. With one, its classifier has as many layers as ours reads and an
untrained head. It stops at 128 tokens and has no adapters or features, so it has less to do.
"""

import argparse
import sys

import faust

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("address")
parser.add_argument("topic")
parser.add_argument("--backbone")
parser.add_argument("--layers", type=int)
parser.add_argument("--batch", type=int, default=1)
parser.add_argument("--dtype", default="float32")
given = parser.parse_args()

app = faust.App(
    f"stock-{given.topic}",
    broker=f"kafka://{given.address}",
    topic_disable_leader=True,  # the embedded broker has no admin API to make that topic with
)
posts, scored, flagged = (app.topic(given.topic + suffix) for suffix in ("", ".scored", ".flagged"))


def no_model(texts):
    return [0.9 if "[flag]" in text else 0.1 for text in texts]


def stock_model():
    import torch
    import transformers

    torch.backends.cuda.enable_cudnn_sdp(False)  # it would make a plan for each new shape
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        given.backbone, num_hidden_layers=given.layers, dtype=given.dtype
    )
    classify = transformers.pipeline("text-classification", model, tokenizer=given.backbone)

    def score(texts):
        answers = classify(texts, batch_size=given.batch, truncation=True, max_length=128)
        return [a["score"] if a["label"] == "LABEL_1" else 1 - a["score"] for a in answers]

    return score


score = stock_model() if given.backbone else no_model


async def publish(event, score):
    post, message, is_flagged = event.value, event.message, score >= 0.5
    verdict = {
        "id": post["id"],
        "flagged": is_flagged,
        "flags": ["misinformation"] * is_flagged,
        "scores": {"misinformation": score},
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


async def one_by_one(stream):
    async for event in stream.events():
        await publish(event, *score([event.value["text"]]))


async def in_batches(stream):
    async for events in stream.take_events(given.batch, within=0.05):
        for pair in zip(events, score([event.value["text"] for event in events]), strict=True):
            await publish(*pair)


app.agent(posts)(one_by_one if given.batch == 1 else in_batches)
sys.argv[1:] = ["worker", "--without-web"]
app.main()

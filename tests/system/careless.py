"""The worker with a fault planted in it, to show that the audit can fail. FAULT names which."""

import json
import os

from msgspec.structs import replace

from misinfo_stream.pipeline.record import Message
from misinfo_stream.worker.ledger import Ledger
from misinfo_stream.worker.outputs import Outputs
from tests.system import stand_in


def verdicts(**changes):
    def change(message):
        verdict = json.loads(message.value) | changes
        return Message(verdict["id"].encode(), json.dumps(verdict).encode())

    return lambda out: {"scored": map(change, out["scored"])}


def letters(**changes):
    return lambda out: {"dead": [replace(letter, **changes) for letter in out["dead"]]}


# Each is given the messages by output, and returns the outputs that it changes.
FAULTS = {
    "writes no flags": lambda _: {"flagged": []},
    "gives every verdict one id": verdicts(id="x"),
    "gives no scores": verdicts(scores={}),
    "flags every post": verdicts(flagged=True),
    "writes every verdict as a flag": lambda out: {"flagged": out["scored"]},
    "drops the keys of letters": letters(key=None),
    "empties letters": letters(value=b""),
}
write = Outputs.write


async def write_wrongly(self, messages):
    for topic in {name.rpartition(".")[0] for name in messages}:
        out = {name: messages.get(f"{topic}.{name}", []) for name in ("scored", "flagged", "dead")}
        out |= FAULTS[os.environ["FAULT"]](out)
        await write(self, {f"{topic}.{name}": sent for name in out if (sent := list(out[name]))})


if __name__ == "__main__":
    if os.environ["FAULT"] == "acknowledges early":
        Ledger.position = property(lambda ledger: ledger.fetched)
    else:
        Outputs.write = write_wrongly
    stand_in.main()

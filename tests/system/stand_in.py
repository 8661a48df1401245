"""A classifier with no network, and `misinfo-stream` running on it in place of the real one.

    python -m tests.system.stand_in run --brokers HOST:PORT --model FOLDER

The folder's `behaviour.json` sets the fields of `StandIn`. Words in a post call up its faults.
"""

import ctypes
import json
import os
import signal
import threading
import time
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
from msgspec.structs import replace

import misinfo_model
from misinfo_model.errors import InputError, MisinfoError
from misinfo_model.judgement import Judgement, Task

TASK = "misinformation"
FLAG = "[flag]"
FAILS_TO_PREPARE = "[fails to prepare]"
FAILS_TO_RUN = "[fails to run]"
SCORES_NAN = "[scores nan]"
BREAKS_THE_ENGINE = "[breaks the engine]"  # this batch and all later ones fail
EXHAUSTS_MEMORY = "[exhausts memory]"  # from now on, there is room only for a few tokens
HANGS = "[hangs]"
HANGS_WITH_THE_GIL = "[hangs with the gil]"
IS_KILLED = "[is killed]"  # as the kernel does it, for want of memory


@dataclass
class Texts:
    texts: list[str]
    tokens: np.ndarray
    repeats: int = 0

    def __getitem__(self, part):
        return Texts(self.texts[part], self.tokens[part])

    @classmethod
    def concat(cls, parts):
        texts = [text for part in parts for text in part.texts]
        return cls(texts, np.concatenate([part.tokens for part in parts]))


@dataclass
class StandIn:
    model_id: str = "stand-in"
    is_example: bool = False
    token_budget: int = 16384
    seconds_a_post: float = 0.0
    memory: int = 1 << 60  # tokens; a larger batch does not fit
    gpu_bytes: int | None = None
    broken: bool = False
    cascaded: bool = False  # a first stage settles the unflagged posts, and fails every audit
    in_every_post: str = ""  # as if each ended with these words
    seconds_to_load: float = 0.0
    batches: list[int] = field(default_factory=lambda: [0])  # posts in the latest ones

    def __post_init__(self):
        time.sleep(self.seconds_to_load)
        labels = ("fake", "real"), ("fake",)
        self.tasks = (Task(TASK, self.model_id, *labels, 0.5, self.is_example, self.cascaded),)
        self.engine = SimpleNamespace(
            name="stand-in",
            device="cpu" if self.gpu_bytes is None else "cuda",
            precision="fp32",
            token_budget=self.token_budget,
            memory_bytes=lambda: self.gpu_bytes,
        )

    @classmethod
    def load(cls, folder, **_):
        try:
            return cls(**json.loads((folder / "behaviour.json").read_text()))
        except ValueError:
            raise InputError(f"{folder} is damaged") from None

    def prepare(self, texts, skip=True):
        if self.in_every_post:
            texts = [text + self.in_every_post for text in texts]
        if FAILS_TO_PREPARE in "".join(texts):
            raise ValueError(f"cannot prepare {texts}")  # libraries do quote their input
        characters = np.fromiter(map(len, texts), np.int64, len(texts))
        return Texts(list(texts), np.minimum(1024, -(-characters // 4)))

    def run(self, prepared):
        self.batches = [*self.batches[-999:], len(prepared.texts)]
        everything = "".join(prepared.texts)
        self.broken |= BREAKS_THE_ENGINE in everything
        if EXHAUSTS_MEMORY in everything:
            self.memory = 2
        if self.broken:
            raise RuntimeError(f"the device is lost: {prepared.texts}")
        if prepared.tokens.sum() > self.memory:
            raise MemoryError("out of memory")
        if FAILS_TO_RUN in everything:
            raise IndexError(f"cannot run {prepared.texts}")
        if HANGS in everything:
            threading.Event().wait()
        if HANGS_WITH_THE_GIL in everything:
            ctypes.PyDLL(None).sleep(3600)
        if IS_KILLED in everything:
            os.kill(os.getpid(), signal.SIGKILL)
        if self.seconds_a_post:
            time.sleep(self.seconds_a_post * len(prepared.texts))
        if SCORES_NAN in everything:
            return [float("nan")] * len(prepared.texts)
        return [0.9 if FLAG in text else 0.1 for text in prepared.texts]

    def decide(self, prepared, scores):
        if np.isnan(scores).any():
            raise MisinfoError("a score is NaN")
        models = {TASK: self.model_id}
        judgements = {
            0.9: Judgement(True, [TASK], {TASK: 0.9}, {TASK: "fake"}, models, "en", False),
            0.1: Judgement(False, [], {TASK: 0.1}, {TASK: "real"}, models, "en", False),
        }
        if self.cascaded:
            judgements[0.9] = replace(judgements[0.9], stages={TASK: "model"})
            judgements[0.1] = replace(
                judgements[0.1], stages={TASK: "first"}, audits={TASK: "lost"}
            )
        empty = Judgement(False, [], {}, {}, models, "und", False, "empty")
        pairs = zip(prepared.texts, scores, strict=True)
        return [judgements[score] if text else empty for text, score in pairs]


def main():
    from misinfo_stream import cli

    misinfo_model.Classifier = StandIn
    cli.main()


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":  # a shadow's process
    misinfo_model.Classifier = StandIn

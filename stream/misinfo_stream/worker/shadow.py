"""Keeping the shadow models' process alive, and passing trials to it."""

import logging
import math
import multiprocessing
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import Empty, SimpleQueue
from typing import Any

from misinfo_model.errors import MisinfoError
from misinfo_model.judgement import Task
from misinfo_stream import metrics
from misinfo_stream.logs import first_line
from misinfo_stream.pipeline.model import Loader
from misinfo_stream.pipeline.trials import COMPARISONS, Trial, Trials
from misinfo_stream.worker.shadow_process import serve

log = logging.getLogger(__name__)

SHORTEST_REST, LONGEST_REST = 10.0, 600.0  # seconds between a failure and the next start
LOOK_INTERVAL = 1.0  # seconds between two looks at an idle process


class Shadow:
    """Neither `start` nor `stop` waits for the models, or raises for anything that they do."""

    def __init__(self, load: Loader, share: float, patience: float, stall_timeout: float) -> None:
        self.trials = Trials(share, patience)
        self._load, self._stall_timeout = load, math.ceil(stall_timeout)
        self._stopped = threading.Event()
        self._process: BaseProcess | None = None
        self._turn = threading.Lock()  # so that a process is gone before the next one loads

    def start(self) -> None:
        self._stopped = threading.Event()
        keeper = threading.Thread(target=self._keep, args=[self._stopped], name="shadow")
        keeper.daemon = True
        keeper.start()

    def stop(self) -> None:
        self._stopped.set()
        self.trials.taker = None
        if process := self._process:
            process.kill()

    def _keep(self, stopped: threading.Event) -> None:
        rest = SHORTEST_REST
        with self._turn:
            while not stopped.is_set():
                began = time.monotonic()
                try:
                    self._run_process(stopped)
                except Exception as error:
                    cause = error if isinstance(error, MisinfoError) else first_line(error)
                    if time.monotonic() - began > LONGEST_REST:
                        rest = SHORTEST_REST
                    if not stopped.is_set():
                        message = "the shadow is down, and is tried again in %g s or on SIGHUP: %s"
                        log.error(message, rest, cause, extra={"event": "shadow_failed"})
                stopped.wait(rest)
                rest = min(2 * rest, LONGEST_REST)

    def _run_process(self, stopped: threading.Event) -> None:
        context = multiprocessing.get_context("spawn")
        pipe, far_end = context.Pipe()
        process = context.Process(target=serve, args=(far_end, self._load, self._stall_timeout))
        with far_end:
            process.start()
        self._process = process
        offered: SimpleQueue[Trial] = SimpleQueue()
        taken: list[Trial] = []
        try:
            if stopped.is_set():
                return
            tasks = _receive(pipe)
            self.trials.taker = offered
            _announce(tasks)
            while not stopped.is_set():
                if taken := _take(offered, LOOK_INTERVAL):
                    pipe.send([text for trial in taken for text in trial.texts])
                    judgements = iter(_receive(pipe))
                    for trial in taken:
                        trial.answer.set_result(list(islice(judgements, len(trial.texts))))
                elif not process.is_alive():
                    raise EOFError
        except EOFError, OSError:
            process.join(LOOK_INTERVAL)
            raise MisinfoError(_cause_of_death(process.exitcode)) from None
        finally:
            self.trials.taker = None
            metrics.SHADOW_UP.set(0)
            metrics.SHADOW_MODEL.clear()
            for trial in taken + _take(offered, 0):
                if not trial.answer.done():
                    trial.answer.set_result([])
            pipe.close()
            process.kill()
            process.join()


def _take(offered: SimpleQueue[Trial], timeout: float) -> list[Trial]:
    taken: list[Trial] = []
    with suppress(Empty):
        while True:
            taken.append(offered.get(timeout=0 if taken else timeout))
    return taken


def _receive(pipe: Connection) -> Any:
    answer = pipe.recv()
    if isinstance(answer, str):
        raise MisinfoError(answer)
    return answer


def _cause_of_death(status: int | None) -> str:
    if status == -signal.SIGALRM:
        return "it hung, or the live models left it no time"
    if status == -signal.SIGKILL:
        return "it was killed, probably for want of memory"
    return f"its process ended with status {status}"


def _announce(tasks: Sequence[Task]) -> None:
    metrics.SHADOW_UP.set(1)
    for task in tasks:
        metrics.SHADOW_MODEL.labels(task.name, task.model_id).set(1)
        metrics.SHADOW_GAP.labels(task.name)
        for result in COMPARISONS.values():
            metrics.SHADOW_COMPARISONS.labels(task.name, result)
    models = {task.name: task.model_id for task in tasks}
    names = ", ".join(map(" ".join, models.items()))
    log.info("shadowing with %s", names, extra={"event": "shadowing", "models": models})

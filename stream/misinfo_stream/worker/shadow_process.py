"""The process in which shadow models run, so that no fault of theirs can be the worker's.

It sends its tasks, and then a list of judgements for each list of texts that it gets. After any
error it sends the cause, as a string, and ends.
"""

import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from misinfo_model.errors import MisinfoError, whereabouts
from misinfo_stream.logs import first_line
from misinfo_stream.pipeline.model import LOAD_TIMEOUT, Loader


def serve(pipe: Connection, load: Loader, stall_timeout: int) -> None:
    _stand_back()
    # Unhandled, an alarm ends the process, even in a hang that holds the GIL.
    signal.alarm(LOAD_TIMEOUT)
    try:
        model = load()
    except Exception as error:
        pipe.send(str(error) if isinstance(error, MisinfoError) else first_line(error))
        return
    pipe.send(model.tasks)
    while True:
        signal.alarm(0)
        texts = pipe.recv()  # raises once the worker is gone
        signal.alarm(stall_timeout)
        try:
            prepared = model.prepare(texts)
            pipe.send(model.decide(prepared, model.run(prepared)))
        except Exception as error:
            pipe.send(f"it failed on a batch with {whereabouts(error)}")
            return


def _stand_back() -> None:
    """Last to get a core, first to be killed for memory, and mute: a library might quote a post."""
    os.nice(19)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    # Sent to the whole process group, these are for the worker to act on.
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)

"""Real `misinfo-stream run` processes, for tests and benchmarks."""

import json
import os
import signal
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from misinfo_stream.brokers.workspace import Workspace

REPOSITORY = Path(__file__).parents[2]
MARKER = "m4rk3r"  # in every test post's text, and so in nothing that a worker says

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_for(condition, what, timeout=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.05)
    return value


class Worker:
    """Reads `topic`, and writes to its `.flagged`, `.scored` and `.dead`.

    Without a `model` folder it serves the stand-in, with `behaviour` as its fields. Leaving the
    `with` block kills it, and fails if its log or its metrics held any post's text.
    """

    def __init__(
        self,
        address,
        topic,
        *options,
        model=None,
        env=None,
        module=None,
        session_timeout=4,  # the embedded broker takes 3 s to form a group, and drops a quicker one
        echo=True,
        **behaviour,
    ):
        self._echo = echo
        self._workspace = Workspace("worker")
        self.folder = self._workspace.folder
        self._log = self.folder / "log"
        self._scrapes = ""
        program = [Path(sys.executable).with_name("misinfo-stream")]
        if module or model is None:
            program = [sys.executable, "-m", module or "tests.system.stand_in"]
        if model is None:
            model = self.folder
            self.behave(**behaviour)
        command = [*program, "run", "--brokers", address, "--model", model, "--metrics-port", 0]
        command += ["--topic", topic]
        for output in ("flagged", "scored", "dead"):
            command += [f"--{output}-topic", f"{topic}.{output}"]
        if session_timeout:
            command += ["--session-timeout", session_timeout]
        with self._log.open("wb") as log:
            self.process = self._workspace.spawn(
                [str(part) for part in (*command, *options)],
                cwd=self.folder,
                env={**os.environ, "PYTHONPATH": str(REPOSITORY), **(env or {})},
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            if self.events("listening") and self.process.poll() is None:
                self.signal(signal.SIGCONT)
                self.get("/metrics")
        except OSError:
            pass  # it is on its way out, or hung
        finally:
            log = self.log
            self._workspace.close()
        if self._echo:
            print(log)  # pytest shows it if the test fails
        assert MARKER not in log + self._scrapes

    def behave(self, **behaviour):
        (self.folder / "behaviour.json").write_text(json.dumps(behaviour))

    @property
    def log(self):
        return self._log.read_text()

    def events(self, name):
        lines = [line for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [entry for entry in map(json.loads, lines) if entry.get("event") == name]

    def wait_for(self, condition, what, timeout=60):
        def while_alive():
            exited = self.process.poll() is not None
            value = condition()
            assert value or not exited, f"it exited before {what}: {self.log[-300:]}"
            return value

        return wait_for(while_alive, what, timeout)

    def wait_event(self, name):
        return self.wait_for(lambda: self.events(name), f"the event {name}")[-1]

    def get(self, path, port=None):
        """The status and the body."""
        url = f"http://127.0.0.1:{port or self.wait_event('listening')['port']}{path}"
        try:
            response = _direct.open(url, timeout=10)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            body = response.read().decode()
        if MARKER in body:
            self._scrapes += body
        return response.status, body

    def wait_ready(self, timeout=120):
        self.wait_for(lambda: self.events("listening"), "its start", timeout)
        self.wait_for(lambda: self.get("/readyz")[0] == 200, "readiness", timeout)
        return self

    def wait_not_ready(self, reason):
        self.wait_for(lambda: reason in self.get("/readyz")[1], f"/readyz to say {reason!r}")
        self.wait_for(lambda: reason in self.log, f"its log to say {reason!r}")
        assert (self.get("/readyz")[0], self.get("/healthz")[0]) == (503, 200)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def wait_records(self, count):
        self.wait_for(lambda: self.metric("misinfo_records_total") >= count, f"{count} records")

    @property
    def partitions(self):
        assignments = self.events("assigned")
        return assignments[-1]["partitions"] if assignments else None

    def signal(self, number):
        self.process.send_signal(number)

    def wait_exit(self):
        return self.process.wait(60)

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.wait_exit()

    def kill(self):
        self.signal(signal.SIGKILL)
        self.wait_exit()

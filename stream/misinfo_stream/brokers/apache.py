"""Apache Kafka on loopback: one node or several, each both broker and KRaft controller."""

import base64
import re
import signal
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from misinfo_model.errors import MisinfoError
from misinfo_stream.brokers.java import java_command
from misinfo_stream.brokers.workspace import Workspace

_HOST = "127.0.0.1"
_START_SECONDS = 120
_STOP_SECONDS = 30


class Node:
    """One Kafka process. It keeps its ports and its data from one start to the next."""

    def __init__(self, node_id: int, ports: Mapping[str, int], workspace: Workspace) -> None:
        self.id = node_id
        self.addresses = {listener: f"{_HOST}:{port}" for listener, port in ports.items()}
        self.folder = workspace.folder / f"node-{node_id}"
        self.folder.mkdir()
        self.log = self.folder / "server.log"
        self._properties = self.folder / "server.properties"
        self._workspace = workspace
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def format(self, cluster_id: str, settings: Mapping[str, object]) -> None:
        lines = (f"{name}={value}\n" for name, value in settings.items())
        self._properties.write_text("".join(lines))
        arguments = ("format", f"--cluster-id={cluster_id}", "--config", self._properties)
        if self._java("kafka.tools.StorageTool", *arguments).wait():
            raise self.failure("could not format its storage")

    def launch(self) -> None:
        if not self.running:
            self._process = self._java("kafka.Kafka", self._properties)

    def wait_until_serving(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while b"Kafka Server started" not in self.log.read_bytes():
            if not self.running:
                raise self.failure("stopped while starting")
            if time.monotonic() > deadline:
                raise self.failure(f"did not start in {_START_SECONDS} s")
            time.sleep(0.1)

    def start(self) -> None:
        self.launch()
        self.wait_until_serving()

    def stop(self) -> None:
        """Shut down in order. A node that has lost its quorum cannot, and is killed."""
        try:
            self._end(signal.SIGTERM)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self) -> None:
        self._end(signal.SIGKILL)

    def failure(self, what: str) -> MisinfoError:
        log = self.log.read_text(errors="replace")
        causes = re.findall(r"^.*(?:Exception|Error)\b.*$", log, re.MULTILINE)
        cause = f": {causes[-1].strip()}" if causes else ""
        return MisinfoError(f"Apache Kafka {what}{cause}. It needs Java 17 and 1 GB of memory.")

    def _end(self, how: signal.Signals) -> None:
        if self._process is not None:
            self._process.send_signal(how)
            self._process.wait(_STOP_SECONDS)

    def _java(self, *arguments: str | Path) -> subprocess.Popen[bytes]:
        # The compression codecs unpack native libraries into the temporary folder.
        command = [*java_command(), f"-Djava.io.tmpdir={self.folder}", *arguments]
        with self.log.open("wb") as log:
            return self._workspace.spawn(command, cwd=self.folder, stdout=log, stderr=log)


class ApacheKafka:
    """A cluster that serves inside a `with` block, and leaves nothing behind after it.

    `settings` are Kafka's own. `listeners` maps the names of further listeners to their security
    protocols; `PLAINTEXT` is always there.
    """

    nodes: list[Node]

    def __init__(
        self,
        nodes: int = 1,
        settings: Mapping[str, object] | None = None,
        listeners: Mapping[str, str] | None = None,
    ) -> None:
        self._size = nodes
        self._settings = settings or {}
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}

    @property
    def address(self) -> str:
        return self.address_of("PLAINTEXT")

    def address_of(self, listener: str) -> str:
        return ",".join(node.addresses[listener] for node in self.nodes)

    def start(self) -> None:
        """Start every node that is down. None serves until most are up, so they start together."""
        for node in self.nodes:
            node.launch()
        for node in self.nodes:
            node.wait_until_serving()

    def stop(self) -> None:
        for node in self.nodes:
            node.stop()

    def kill(self) -> None:
        for node in self.nodes:
            node.kill()

    def __enter__(self) -> Self:
        with ExitStack() as held:
            workspace = held.enter_context(Workspace("kafka"))
            self.nodes = [
                Node(node_id, {name: _reserve_port(held) for name in self._protocols}, workspace)
                for node_id in range(1, self._size + 1)
            ]
            cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            for node in self.nodes:
                node.format(cluster_id, self._settings_of(node))
            self.start()
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def _settings_of(self, node: Node) -> dict[str, object]:
        replicas = min(3, self._size)
        in_sync = replicas // 2 + 1
        return {
            "node.id": node.id,
            "process.roles": "broker,controller",
            "log.dirs": "data",
            "listeners": ",".join(f"{name}://{at}" for name, at in node.addresses.items()),
            "listener.security.protocol.map": ",".join(map(":".join, self._protocols.items())),
            "inter.broker.listener.name": "PLAINTEXT",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(
                f"{voter.id}@{voter.addresses['CONTROLLER']}" for voter in self.nodes
            ),
            "num.partitions": 4,
            "default.replication.factor": replicas,
            "min.insync.replicas": in_sync,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": in_sync,
            "group.initial.rebalance.delay.ms": 0,
            # A killed node cannot register again until its old session has run out.
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "num.network.threads": 1,
            "num.io.threads": 2,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            **self._settings,
        }


def _reserve_port(held: ExitStack) -> int:
    """A free port. On Linux it stays reserved for Kafka, even while its node is down."""
    reservation = held.enter_context(socket.socket())
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind((_HOST, 0))
    port: int = reservation.getsockname()[1]
    # Only Linux lets a server bind beside a socket that is bound but not listening.
    if sys.platform != "linux":
        reservation.close()
    return port

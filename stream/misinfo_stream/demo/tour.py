"""The demo's steps, in order."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median

from rich.text import Text

from misinfo_model.example import EXAMPLE_FILE
from misinfo_model.records import Columns
from misinfo_model.terminal import SOME_UNREADABLE, results
from misinfo_stream.brokers.workspace import Workspace
from misinfo_stream.demo.commands import Service, start
from misinfo_stream.demo.display import milliseconds, watch
from misinfo_stream.demo.material import Post, divide
from misinfo_stream.demo.traffic import OUTPUTS, TASK, TOPIC, Round, Traffic
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.read import retained_offsets
from misinfo_stream.kafka.topics import ensure_topics

_STEADY_SHARE = 0.6


@dataclass(frozen=True, kw_only=True)
class Tour:
    """`seconds` is how long it publishes, in all."""

    data: Path
    columns: Columns
    positive: list[str]
    backbone: str
    seconds: float

    @property
    def is_example(self) -> bool:
        return self.data.samefile(EXAMPLE_FILE)

    def run(self) -> int:
        """Returns the exit status. A command that fails has given its own reason."""
        with Workspace("demo") as workspace:
            material = divide(self.data, self.columns, workspace.folder)
            model = workspace.folder / "model"

            _heading("1. Fine-tune a fused-adapter model")
            options: list[str | Path] = [
                "--backbone",
                self.backbone,
                "--task",
                TASK,
                "--out",
                model,
            ]
            options += [part for label in self.positive for part in ("--positive", label)]
            training = start(workspace, "misinfo-train", "finetune", *material.arguments, *options)
            if training.wait() not in (0, SOME_UNREADABLE):
                return max(training.returncode, 1)

            _heading("2. Start a broker and a worker")
            broker = Service(workspace, "broker")
            connection = Connection(broker.first_line())
            results.print(connection.brokers)
            ensure_topics(connection, [TOPIC])
            options = ["--brokers", connection.brokers, "--model", model, "--metrics-port", "0"]
            options += ["--scored-topic", str(OUTPUTS.scored)]
            # The posts come round again, and a cache would answer in the model's place.
            options += ["--repeat-cache", "0"]
            options += ["--allow-example"] if self.is_example else []
            worker = Service(workspace, "run", *options)
            results.print("\n".join(worker.wait_for("ready")))

            steady, flood = self._publish(connection, material.posts, worker)
            worker.stop()
            broker.stop()
        self._summarise(steady, flood)
        return SOME_UNREADABLE if material.some_unreadable else 0

    def _publish(
        self, connection: Connection, posts: list[Post], worker: Service
    ) -> tuple[Round, Round]:
        # The embedded broker holds every empty fetch for the whole wait, which adds to latency.
        with (
            clients.producer(connection, linger_ms=0) as producer,
            clients.consumer(connection, fetch_max_wait_ms=10) as consumer,
        ):
            topics = (OUTPUTS.flagged, str(OUTPUTS.scored))
            consumer.assign(
                [place for name in topics for place in retained_offsets(consumer, name)]
            )
            traffic = Traffic(producer, consumer, posts, worker.check_alive)
            _heading(f"3. Publish {len(posts)} posts that the model did not train on")
            steady = watch(traffic.steady(self.seconds * _STEADY_SHARE), show_flags=True)
            _heading("4. Publish them over and over, as fast as the worker scores")
            return steady, watch(
                traffic.flood(self.seconds * (1 - _STEADY_SHARE)), show_flags=False
            )

    def _summarise(self, steady: Round, flood: Round) -> None:
        _heading("Summary")
        judged, published = steady.judged + flood.judged, steady.published + flood.published
        skipped = f", {steady.skipped} skipped as foreign" if steady.skipped else ""
        lines = {
            "Verdicts": f"{judged:,} for {published:,} posts published",
            "Flagged": f"{len(steady.flags)} of the {steady.judged} different posts{skipped}",
            "Agreement": f"{steady.agreed} of {steady.judged} got the label that the file gives",
            "Latency": f"median {milliseconds(median(steady.latencies))} from post to verdict, "
            f"slowest {milliseconds(max(steady.latencies))} (step 3)",
            "Throughput": f"{flood.rate:,.0f} posts/s (step 4)",
        }
        for name, value in lines.items():
            results.print(Text.assemble((f"{name:12}", "bold"), value))
        caveat = "A score says how much a post resembles the labelled examples. It checks no facts."
        if self.is_example:
            caveat += (
                " The example's posts are invented and model-labelled, so these figures are no "
                "measure of accuracy. Try your own with `misinfo-stream demo --data FILE`."
            )
        results.print(f"\n{caveat}", soft_wrap=not results.is_terminal)
        results.print("The broker and the worker have stopped, and the model is deleted.")


def _heading(title: str) -> None:
    results.print(f"\n{title}", style="bold magenta")

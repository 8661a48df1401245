"""Finding Java, and Apache Kafka's classes for it to run."""

import hashlib
import os
import shutil
from pathlib import Path

from filelock import FileLock

from misinfo_model.cache import cache_folder
from misinfo_model.errors import MisinfoError
from misinfo_model.terminal import notes
from misinfo_stream.brokers.workspace import Workspace

_POM = Path(__file__).with_name("pom.xml")

# A quick start and a small heap matter more here than peak speed.
_JVM_OPTIONS = (
    "-Xms128m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dlog4j2.level=INFO",
)


class KafkaNotInstalled(MisinfoError):
    """This machine lacks a program that running Apache Kafka needs."""


def java_command() -> list[str]:
    """The command that runs one of Kafka's classes, up to the class's name."""
    java = shutil.which("java")
    if java is None:
        raise KafkaNotInstalled(
            "Apache Kafka needs Java, and `java` is not on the PATH. Install Java 17 or later."
        )
    return [java, *_JVM_OPTIONS, "-cp", _class_path()]


def _class_path() -> str:
    if home := os.environ.get("KAFKA_HOME"):
        libraries = Path(home).resolve() / "libs"
        if not any(libraries.glob("kafka_*.jar")):
            raise MisinfoError(
                f"KAFKA_HOME is {home}, which has no libs/kafka_*.jar. "
                "Point it at an unpacked Kafka release, or unset it to use Maven."
            )
        return str(libraries / "*")
    saved = cache_folder("kafka") / f"{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}.path"
    with FileLock(saved.with_suffix(".lock")):
        if not (saved.exists() and all(map(os.path.isfile, saved.read_text().split(os.pathsep)))):
            _resolve_with_maven(saved)
        return saved.read_text()


def _resolve_with_maven(saved: Path) -> None:
    maven = shutil.which("mvn")
    if maven is None:
        raise KafkaNotInstalled(
            "Apache Kafka was not found. Set KAFKA_HOME to an unpacked Kafka release, "
            "or install Maven (`mvn`), which downloads it."
        )
    log = saved.with_suffix(".log")
    goal = ["dependency:build-classpath", f"-Dmdep.outputFile={saved.resolve()}"]
    with (
        notes.status("Downloading Apache Kafka with Maven"),
        Workspace("maven") as workspace,
        log.open("wb") as output,
    ):
        command: list[str | Path] = [maven, "--batch-mode", "--file", _POM, *goal]
        failed = workspace.spawn(command, cwd=workspace.folder, stdout=output, stderr=output).wait()
    if failed:
        raise MisinfoError(
            f"Maven could not download Apache Kafka. Its log is {log}. "
            "Check the network, or set KAFKA_HOME to an unpacked Kafka release."
        )

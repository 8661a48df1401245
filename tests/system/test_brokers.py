import os
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from misinfo_model.errors import MisinfoError
from misinfo_stream.brokers.java import java_command
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.publish import publish
from misinfo_stream.kafka.reach import reach
from misinfo_stream.kafka.read import read_topic
from misinfo_stream.kafka.topics import ensure_topics
from tests.system.commands import STREAM, assert_nothing_left, stream


@pytest.mark.parametrize(
    ("kind", "ending", "status"),
    [
        ("embedded", signal.SIGINT, 0),
        ("apache", signal.SIGTERM, 0),
        ("apache", signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_the_broker_command_serves_and_leaves_nothing(request, tmp_path, kind, ending, status):
    if kind == "apache":
        request.getfixturevalue("new_apache")
    command = [STREAM, "broker", *(["--apache"] if kind == "apache" else [])]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"127\.0\.0\.1:\d+", address)
            assert publish(Connection(address), "posts", [(b"key", b"value")]) == 1
            for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children()]:
                assert {socket.laddr.ip for socket in each.net_connections()} <= {"127.0.0.1"}
        finally:
            process.send_signal(ending)
    assert process.returncode == status
    assert_nothing_left(tmp_path)


def test_records_survive_a_restart_on_the_same_address(new_apache):
    with new_apache() as kafka:
        connection = Connection(kafka.address)
        ensure_topics(connection, ["posts"])
        publish(connection, "posts", [(None, b"kept")])
        kafka.stop()
        with pytest.raises(MisinfoError, match="refused"):
            reach(connection)
        kafka.start()
        assert [record.value for record in read_topic(connection, "posts")] == [b"kept"]


@pytest.mark.soak
def test_a_cluster_of_three_serves_with_a_node_killed(new_apache):
    with new_apache(nodes=3) as kafka:
        connection = Connection(kafka.address)
        ensure_topics(connection, ["posts"])
        records = [(b"%d" % number, b"post") for number in range(100)]
        publish(connection, "posts", records)
        kafka.nodes[0].kill()
        publish(connection, "posts", records)
        kafka.start()
        assert len(list(read_topic(connection, "posts"))) == 200


def test_a_broker_that_cannot_start_gives_its_reason(new_apache):
    with (
        pytest.raises(MisinfoError, match=r"num\.partitions"),
        new_apache(settings={"num.partitions": "x"}),
    ):
        pass


def test_kafka_home_is_used_in_place_of_maven(new_apache, tmp_path, monkeypatch):
    (tmp_path / "libs").mkdir()
    for folder in java_command()[-1].split(os.pathsep):
        for jar in Path(folder).parent.glob(Path(folder).name):
            (tmp_path / "libs" / jar.name).symlink_to(jar)
    monkeypatch.setenv("KAFKA_HOME", str(tmp_path))
    assert str(tmp_path) in java_command()[-1]
    with new_apache() as kafka:
        assert reach(Connection(kafka.address)).has_admin_api


def test_without_java_the_command_says_what_to_install(tmp_path):
    result = stream("broker", "--apache", PATH=tmp_path, TMPDIR=tmp_path)
    assert result.returncode == 1
    assert re.fullmatch(r"error: .*Install Java 17 or later\.\n", result.stderr)
    assert_nothing_left(tmp_path)

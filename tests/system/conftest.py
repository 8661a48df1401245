import os
import re
import socket
import uuid

import pytest

from misinfo_stream.brokers.apache import ApacheKafka
from misinfo_stream.brokers.embedded import EmbeddedBroker
from misinfo_stream.brokers.java import KafkaNotInstalled, java_command
from tests.system.secured import secured_kafka

# Topics appear only when asked for, and timeouts and compaction may be short enough to test.
SETTINGS = {
    "auto.create.topics.enable": "false",
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.backoff.ms": 200,
}


@pytest.fixture(scope="session")
def new_apache():
    """Makes clusters of a test's own: `with new_apache(nodes=3) as kafka`."""
    try:
        java_command()
    except KafkaNotInstalled as missing:
        if os.environ.get("CI") == "true":
            pytest.fail(f"The Apache Kafka tests must run under CI=true. {missing}", pytrace=False)
        pytest.skip(str(missing))

    def new(nodes=1, settings=None, listeners=None):
        return ApacheKafka(nodes, SETTINGS | (settings or {}), listeners)

    return new


@pytest.fixture(scope="session")
def apache(new_apache):
    """Shared by the whole session, so no test may stop it."""
    with new_apache() as kafka:
        yield kafka


@pytest.fixture(scope="session")
def embedded():
    with EmbeddedBroker() as broker:
        yield broker


@pytest.fixture(params=["embedded", "apache"])
def broker(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def topic(request):
    """A name that no other test uses. Add to it for more: f"{topic}.flagged"."""
    test = re.sub(r"[^a-zA-Z0-9]+", "-", request.node.name.removeprefix("test_"))
    return f"{test[:40]}-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="session")
def closed_address():
    """A loopback port that the tests hold, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="session")
def secured(new_apache, tmp_path_factory, closed_address):
    with secured_kafka(new_apache, tmp_path_factory.mktemp("secured"), closed_address) as secured:
        yield secured

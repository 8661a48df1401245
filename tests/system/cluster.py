"""What an operator does to a cluster while workers run."""

from kafka import OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource
from kafka.protocol.admin import ElectionType

from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from tests.system.workers import wait_for

DEFAULT_MESSAGE_LIMIT = 1_048_588


def admin(address):
    return clients.admin(Connection(address))


def configure(address, topic, configs):
    with admin(address) as client:
        answer = client.alter_configs([ConfigResource("TOPIC", topic, configs)])
    assert answer == {"topic": {topic: "OK"}}


def limit_messages(address, topic, size):
    configure(address, topic, {"max.message.bytes": str(size)})


def add_partitions(address, topic, total):
    with admin(address) as client:
        client.create_partitions({topic: total})


def commit(address, group, topic, offset):
    with admin(address) as client:
        client.alter_group_offsets(
            group, {TopicPartition(topic, 0): OffsetAndMetadata(offset, "", -1)}
        )


def restore_leaders(address):
    """Gives restarted nodes their partitions back, as Kafka itself does every five minutes."""
    with admin(address) as client:
        client.elect_leaders(ElectionType.PREFERRED)


def wait_in_sync(address):
    """Until every replica has caught up, the loss of one more node may stop writes."""

    def in_sync():
        with admin(address) as client:
            partitions = [p for topic in client.describe_topics() for p in topic["partitions"]]
        return all(len(p["isr_nodes"]) == len(p["replica_nodes"]) for p in partitions)

    wait_for(in_sync, "the replicas to catch up")

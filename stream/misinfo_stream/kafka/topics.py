"""Finding out about topics, and creating the missing ones."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource

from misinfo_model.errors import InputError, MisinfoError
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.reach import reach
from misinfo_stream.pipeline.routing import Topics

_READY_MS = 30_000


class Presence(Enum):
    PRESENT = auto()
    MISSING = auto()
    HIDDEN = auto()
    """This user may not describe it, so the broker does not say whether it exists."""


@dataclass(frozen=True)
class TopicState:
    """`operations` are those that this user may perform, or None if the broker does not say."""

    presence: Presence
    partitions: int
    leaderless: int
    operations: frozenset[str] | None


def describe_topics(admin: KafkaAdminClient, names: Iterable[str]) -> dict[str, TopicState]:
    """Creates nothing, whatever the broker's settings."""
    states = {}
    for topic in admin.describe_topics(list(dict.fromkeys(names))):
        error = errors.for_code(topic["error_code"])
        if error is errors.InvalidTopicError:
            raise InputError(
                f"{topic['name']!r} is not a valid topic name. "
                "Use up to 249 letters, digits, dots, dashes and underscores."
            )
        presence = {
            errors.UnknownTopicOrPartitionError: Presence.MISSING,
            errors.TopicAuthorizationFailedError: Presence.HIDDEN,
        }.get(error, Presence.PRESENT)
        operations = topic.get("authorized_operations")
        states[topic["name"]] = TopicState(
            presence,
            partitions=len(topic["partitions"]),
            leaderless=sum(partition["leader_id"] < 0 for partition in topic["partitions"]),
            operations=None if operations is None else frozenset(operations),
        )
    return states


def ensure_topics(
    connection: Connection,
    names: Iterable[str],
    partitions: int | None = None,
    configs: Mapping[str, str] | None = None,
) -> list[str]:
    """Create those that are missing, by default as the broker would, and return their names."""
    with clients.admin(connection) as admin:
        states = describe_topics(admin, names)
        for name, state in states.items():
            if state.presence is Presence.HIDDEN:
                raise MisinfoError(
                    f"This user may not use the topic {name}. Grant it Write on that topic."
                )
        missing = [name for name, state in states.items() if state.presence is Presence.MISSING]
        if not missing:
            return []
        if reach(connection).has_admin_api:
            shape = {"num_partitions": partitions or -1, "configs": configs or {}}
            for name, why in creation_refusals(admin, dict.fromkeys(missing, shape)).items():
                raise MisinfoError(
                    f"The topic {name} does not exist, and the broker would not create it ({why}). "
                    "Create it, or grant this user Create on it."
                )
        else:
            # The embedded broker makes a topic when a producer first asks about it.
            with clients.producer(connection) as producer:
                for name in missing:
                    producer.partitions_for(name)
        admin.wait_for_topics(missing, _READY_MS)
        return missing


def ensure_outputs(connection: Connection, outputs: Topics) -> list[str]:
    """As `ensure_topics`, but it refuses a dead topic that would lose letters."""
    created = ensure_topics(connection, outputs.names)
    if why := why_letters_are_unsafe(connection, outputs.dead):
        raise MisinfoError(f"The topic {outputs.dead} cannot hold dead letters: {why}")
    return created


def why_letters_are_unsafe(connection: Connection, topic: str) -> str | None:
    """None too if the topic is missing, or this user may not read its settings."""
    if not reach(connection).has_admin_api:
        return None
    with clients.admin(connection) as admin:
        answer = admin.describe_configs([ConfigResource("TOPIC", topic)], config_filter="all")
    if "compact" not in answer["topic"][topic].get("cleanup.policy", {}).get("value", ""):
        return None
    return (
        "it is compacted, which refuses letters with no key and deletes those that share one. "
        "Set cleanup.policy=delete on it."
    )


def creation_refusals(
    admin: KafkaAdminClient, shapes: Mapping[str, object], validate_only: bool = False
) -> dict[str, str]:
    """Ask for topics. Return the broker's reason for each that it will not create."""
    answer = admin.create_topics(shapes, raise_errors=False, validate_only=validate_only)
    outcomes = {topic["name"]: errors.for_code(topic["error_code"]) for topic in answer["topics"]}
    # Workers that start together race to create the same topics.
    accepted = (errors.NoError, errors.TopicAlreadyExistsError)
    return {name: error.message for name, error in outcomes.items() if error not in accepted}

"""The connection, the topics, and this user's permissions on them."""

import time
from collections.abc import Iterator
from typing import Any

from kafka import KafkaAdminClient, errors

from misinfo_stream.doctor.finding import Finding
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.reach import Cluster
from misinfo_stream.kafka.topics import (
    Presence,
    TopicState,
    creation_refusals,
    describe_topics,
    why_letters_are_unsafe,
)
from misinfo_stream.pipeline.routing import Topics

_COORDINATOR_SECONDS = 15
# To a newer request, a broker withholds the permissions on a group that does not exist yet.
_TELLS_GROUP_PERMISSIONS = (2, 8)


def check_connection(connection: Connection, cluster: Cluster) -> Iterator[Finding]:
    answering = len(cluster.brokers) - len(cluster.unreachable)
    how = "over TLS, verified" if connection.tls else "without TLS"
    yield Finding(
        "ok", "connection", f"{answering} of {len(cluster.brokers)} brokers answer, {how}"
    )
    for address, why in cluster.unreachable.items():
        yield Finding("fail", "connection", f"the broker at {address}: {why}")
    if sasl := connection.sasl:
        who = f"{sasl.mechanism} accepted {sasl.username or 'the token'}"
        if connection.tls:
            yield Finding("ok", "credentials", who)
        else:
            yield Finding("warn", "credentials", f"{who}, but unencrypted. Use a TLS listener.")
    elif connection.tls and connection.tls.certificate:
        yield Finding("ok", "credentials", "the broker did not refuse the client certificate")
    else:
        yield Finding("ok", "credentials", "none given, and none asked for")


def check_topics(
    connection: Connection, cluster: Cluster, topic: str, outputs: Topics
) -> Iterator[Finding]:
    with clients.admin(connection) as admin:
        states = describe_topics(admin, [topic, *outputs.names])
        yield _topic(topic, states[topic], "Read")
        for name in outputs.names:
            state = states[name]
            if state.presence is Presence.MISSING and cluster.has_admin_api:
                yield _missing_output(admin, name, state)
            elif state.presence is Presence.MISSING:
                yield Finding("ok", f"topic {name}", "the worker will create it")
            elif name == outputs.dead and (why := why_letters_are_unsafe(connection, name)):
                yield Finding("fail", f"topic {name}", why)
            else:
                yield _topic(name, state, "Write")


def _lacks(state: TopicState, operation: str) -> bool:
    if state.presence is Presence.HIDDEN:
        return True
    return state.operations is not None and operation.upper() not in state.operations


def _topic(name: str, state: TopicState, operation: str) -> Finding:
    subject = f"topic {name}"
    if _lacks(state, operation):
        return Finding("fail", subject, f"not permitted. Grant this user {operation} on it.")
    if state.presence is Presence.MISSING:
        return Finding("fail", subject, "it does not exist. Create it, or correct --topic.")
    if state.leaderless:
        text = f"partitions without a leader: {state.leaderless}. Bring their brokers back."
        return Finding("fail", subject, text)
    permission = "" if state.operations is None else f", {operation} permitted"
    plural = "s" * (state.partitions != 1)
    return Finding("ok", subject, f"{state.partitions} partition{plural}{permission}")


def _missing_output(admin: KafkaAdminClient, name: str, state: TopicState) -> Finding:
    if _lacks(state, "Write"):
        return _topic(name, state, "Write")
    if why := creation_refusals(admin, {name: {}}, validate_only=True).get(name):
        text = f"missing, and the broker would not create it ({why}). Create it, or grant Create."
        return Finding("fail", f"topic {name}", text)
    return Finding("ok", f"topic {name}", "the worker will create it")


def check_group(connection: Connection, cluster: Cluster, group: str) -> Iterator[Finding]:
    subject = f"group {group}"
    if not cluster.has_admin_api:
        yield Finding("skip", subject, "this broker does not describe groups")
        return
    with clients.admin(connection, api_version=_TELLS_GROUP_PERMISSIONS) as admin:
        description = _describe_group(admin, group)
    operations = description.get("authorized_operations")
    if operations is None:
        yield Finding("skip", subject, "the broker does not say what this user may do with it")
    elif "READ" not in operations:
        yield Finding("fail", subject, "not permitted. Grant this user Read on it.")
    else:
        yield Finding("ok", subject, f"Read permitted, members now: {len(description['members'])}")


def _describe_group(admin: KafkaAdminClient, group: str) -> dict[str, Any]:
    deadline = time.monotonic() + _COORDINATOR_SECONDS
    while True:
        try:
            description: dict[str, Any] = admin.describe_groups([group])[group]
            if not description["error"] or time.monotonic() > deadline:
                return description
        except errors.GroupAuthorizationFailedError:
            return {"authorized_operations": []}
        except errors.CoordinatorNotAvailableError:
            if time.monotonic() > deadline:
                raise
        # A new cluster sets up its coordinator when it is first asked for one.
        time.sleep(0.2)

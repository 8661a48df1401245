"""One quick attempt to sign in to a cluster, and what to change when it fails.

The client libraries retry until a timeout and then drop the cause, so this uses bare connections.
"""

import asyncio
import logging
import os
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, get_ip_port_afi
from aiokafka.protocol.admin import ApiVersionRequest, CreateTopicsRequest
from aiokafka.protocol.metadata import MetadataRequest

from misinfo_model.errors import MisinfoError
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.security import Mechanism

_TIMEOUT_SECONDS = 8
_SASL_AUTHENTICATION_FAILED = 58

# Without a handler, a tool that sets up no logging would print aiokafka's warnings and tracebacks.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Cluster:
    """`brokers` are the advertised addresses. `unreachable` says why some of them failed."""

    brokers: tuple[str, ...]
    unreachable: dict[str, str]
    has_admin_api: bool


class _NotSignedIn(Exception):
    """The broker hung up after its greeting, as it does when it wants SASL or refuses a token."""


def reach(connection: Connection) -> Cluster:
    """Raise `MisinfoError` unless a broker accepts us. Call it outside any running event loop."""
    return asyncio.run(_reach(connection))


async def _reach(connection: Connection) -> Cluster:
    settings = connection.aiokafka_settings()
    given = settings.pop("bootstrap_servers")

    async def greet_all(addresses: Sequence[str]) -> tuple[Cluster | None, dict[str, str]]:
        greetings = (_greet(address, settings) for address in addresses)
        answers = await asyncio.gather(*greetings, return_exceptions=True)
        failures = {
            address: _explain(answer, connection)
            for address, answer in zip(addresses, answers, strict=True)
            if isinstance(answer, BaseException)
        }
        return next((answer for answer in answers if isinstance(answer, Cluster)), None), failures

    cluster, failures = await greet_all(given)
    if cluster is None:
        raise MisinfoError(f"Cannot connect to Kafka at {given[0]}: {failures[given[0]]}")
    failures |= (await greet_all([other for other in cluster.brokers if other not in given]))[1]
    unreachable = {address: failures[address] for address in cluster.brokers if address in failures}
    if unreachable and len(unreachable) == len(cluster.brokers):
        address, why = next(iter(unreachable.items()))
        raise MisinfoError(
            f"Kafka at {connection.brokers} answers, but its advertised.listeners send clients "
            f"on to {address}, where {why}"
        )
    return Cluster(cluster.brokers, unreachable, cluster.has_admin_api)


async def _greet(address: str, settings: dict[str, Any]) -> Cluster:
    host, port, _ = get_ip_port_afi(address)
    link = AIOKafkaConnection(host, port, client_id="misinfo", **settings)
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await link.connect()
            try:
                metadata = await link.send(MetadataRequest([]))
                versions = await link.send(ApiVersionRequest())
            except errors.KafkaError as error:
                raise _NotSignedIn from error
    finally:
        link.close()
    return Cluster(
        brokers=tuple(
            f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            for _, host, port, *_ in metadata.brokers
        ),
        unreachable={},
        has_admin_api=any(key == CreateTopicsRequest.API_KEY for key, *_ in versions.api_versions),
    )


def _explain(error: BaseException, connection: Connection) -> str:
    """The cause and its remedy. A broker's own words are left out: they may quote a secret."""
    sasl = connection.sasl
    if isinstance(error, errors.KafkaConnectionError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"its certificate was not accepted ({error.verify_message.rstrip('.')}). Give its "
            "authority's certificate as --tls-ca, and use a host name that it was issued for."
        )
    if isinstance(error, ssl.SSLError) and "ALERT" in (error.reason or ""):
        return (
            f"it broke off the TLS handshake ({error.reason}). "
            "If it wants a client certificate, give one that it trusts as --tls-cert and --tls-key."
        )
    if isinstance(error, socket.gaierror | UnicodeError):
        return "the host name is not known. Check --brokers."
    if isinstance(error, TimeoutError):
        return (
            f"nothing answered in {_TIMEOUT_SECONDS} s. Check that this is a Kafka listener, "
            "and that no firewall is in the way."
        )
    if isinstance(error, errors.UnsupportedSaslMechanismError):
        return "it does not offer that SASL mechanism. Set --sasl to one that it has enabled."
    if isinstance(error, errors.IllegalSaslStateError):
        return "this listener does not use SASL. Leave out --sasl, or use the SASL listener's port."
    if isinstance(error, _NotSignedIn) or getattr(error, "errno", 0) == _SASL_AUTHENTICATION_FAILED:
        if sasl is None:
            return "this listener needs SASL. Set --sasl and its credentials."
        if sasl.mechanism is Mechanism.OAUTHBEARER:
            return "it refused the token. Check that the token is meant for it and has not expired."
        return "it refused the user name or password. Check --sasl-username and the password."
    if isinstance(error, ConnectionRefusedError):
        return "the connection was refused. Check the address, and that the broker is running."
    if isinstance(error, ConnectionError | EOFError | ssl.SSLError | errors.KafkaError):
        if connection.tls is None:
            return "it hung up. If this listener needs TLS, add --tls."
        return (
            "it hung up during the TLS handshake. Check whether this listener has no TLS "
            "(--no-tls), or needs a client certificate that it trusts (--tls-cert)."
        )
    if isinstance(error, OSError):
        cause = os.strerror(error.errno) if error.errno else "no address of it takes a connection"
        return f"{cause.lower()}. Check the address, and that the broker is running."
    return (
        f"its answer made no sense ({type(error).__name__}). Check that this is a Kafka listener."
    )

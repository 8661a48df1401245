"""One Apache Kafka broker with an authorizer and a listener for each kind of security."""

import base64
import json
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from misinfo_stream.brokers.apache import ApacheKafka
from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection

MARKER = "planted-secret"
PASSWORD = f"{MARKER}-password"
KEY_PASSWORD = f"{MARKER}-key"
USER = "trusted"
MODES = ["tls", "mutual-tls", "plain", "scram-sha-256", "scram-sha-512", "oauthbearer", "no-tls"]

_LISTENERS = {
    "TLS": "SSL",
    "MUTUAL": "SSL",
    "MISNAMED": "SSL",
    "SASL": "SASL_SSL",
    "CLEAR": "SASL_PLAINTEXT",
    "MISDIRECTED": "PLAINTEXT",
}
_SECURITY = "org.apache.kafka.common.security"
_SCRAM = f"{_SECURITY}.scram.ScramLoginModule required;"


def token(seconds=3600.0):
    """An unsigned JWT, which Kafka's built-in validator accepts until it expires."""
    claims = {"sub": USER, "note": MARKER, "exp": time.time() + seconds}
    parts = [json.dumps(part).encode() for part in ({"alg": "none"}, claims)]
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


def secrets_in(text):
    """The planted secrets, and the start of every token, that appear in a text."""
    return [secret for secret in (MARKER, token().split(".")[0]) if secret in text]


@dataclass
class Secured:
    kafka: ApacheKafka
    folder: Path

    @property
    def owner(self):
        """May do anything."""
        return Connection(self.kafka.address)

    def variables(self, mode, **changes):
        """The environment that connects in one of MODES. A change to None removes a variable."""
        listener = {"tls": "TLS", "mutual-tls": "MUTUAL", "no-tls": "CLEAR"}.get(mode, "SASL")
        values = {"brokers": self.kafka.address_of(listener), "tls_ca": self.folder / "ca.pem"}
        if mode == "mutual-tls":
            values |= {
                "tls_cert": self.folder / "client.pem",
                "tls_key": self.folder / "client.key",
            }
            values |= {"tls_key_password": KEY_PASSWORD}
        elif mode == "oauthbearer":
            values |= {"sasl": mode, "sasl_token": token()}
        elif mode != "tls":
            values |= {"sasl": mode, "sasl_username": USER, "sasl_password": PASSWORD}
        if mode == "no-tls":
            values |= {"sasl": "scram-sha-256", "tls": "false", "tls_ca": None}
        values |= changes
        return {f"MISINFO_{k.upper()}": str(v) for k, v in values.items() if v is not None}

    def user_with(self, *permissions):
        """The environment of a new user with these permissions, such as "topic posts read"."""
        name = f"user-{uuid.uuid4().hex[:8]}"
        with clients.admin(self.owner) as admin:
            if permissions:
                assert not admin.create_acls([_allow(name, each) for each in permissions])["failed"]
            _add_scram_user(admin, name, ScramMechanism.SCRAM_SHA_256)
        return self.variables("scram-sha-256", sasl_username=name)


def _allow(user, permission):
    kind, name, operation = permission.split()
    resource = ResourcePattern(ResourceType[kind.upper()], name)
    return ACL(
        f"User:{user}", "*", ACLOperation[operation.upper()], ACLPermissionType.ALLOW, resource
    )


def _add_scram_user(admin, name, mechanism):
    upsertion = UserScramCredentialUpsertion(name, mechanism, PASSWORD, iterations=4096)
    assert admin.alter_user_scram_credentials([upsertion]) == {name: None}
    # The broker learns of it, and of all before it, from the controller's log a moment later.
    while mechanism not in [
        credential["mechanism"]
        for credential in admin.describe_user_scram_credentials([name])[name]["credential_infos"]
    ]:
        time.sleep(0.02)


def _key(certificate, password=None):
    """In PKCS #8, the only form that Kafka reads."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    encryption = serialization.NoEncryption()
    if password:
        encryption = serialization.BestAvailableEncryption(password.encode())
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )


def _write_certificates(folder):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for file, issuer, name in [
        ("broker.pem", authority, "127.0.0.1"),
        ("misnamed.pem", authority, "other.invalid"),
        ("stranger.pem", trustme.CA(), "stranger.invalid"),
    ]:
        certificate = issuer.issue_cert(name)
        (folder / file).write_bytes(_key(certificate) + certificate.cert_chain_pems[0].bytes())
    client = authority.issue_cert("client.invalid", common_name=USER)
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    (folder / "client.key").write_bytes(_key(client, KEY_PASSWORD))


@contextmanager
def secured_kafka(new_apache, folder, dead_end):
    _write_certificates(folder)
    # Port 0 stands for the port that the listener has bound.
    advertised = dict.fromkeys(["PLAINTEXT", *_LISTENERS], "127.0.0.1:0") | {
        "MISDIRECTED": dead_end
    }
    settings = {
        "advertised.listeners": ",".join(map("://".join, advertised.items())),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": f"User:ANONYMOUS;User:{USER}",
        "ssl.principal.mapping.rules": "RULE:^.*CN=([a-z]+).*$/$1/,DEFAULT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "connection.failed.authentication.delay.ms": 0,
        "connections.max.reauth.ms": 3_600_000,
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.misnamed.ssl.keystore.location": folder / "misnamed.pem",
        "listener.name.clear.sasl.enabled.mechanisms": "SCRAM-SHA-256",
        "listener.name.clear.scram-sha-256.sasl.jaas.config": _SCRAM,
        "listener.name.sasl.scram-sha-256.sasl.jaas.config": _SCRAM,
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": _SCRAM,
        "listener.name.sasl.plain.sasl.jaas.config": (
            f'{_SECURITY}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        ),
        "listener.name.sasl.oauthbearer.sasl.jaas.config": (
            f"{_SECURITY}.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker";'
        ),
    }
    with new_apache(settings=settings, listeners=_LISTENERS) as kafka:
        secured = Secured(kafka, folder)
        with clients.admin(secured.owner) as admin:
            _add_scram_user(admin, USER, ScramMechanism.SCRAM_SHA_256)
            _add_scram_user(admin, USER, ScramMechanism.SCRAM_SHA_512)
        yield secured

"""Where a cluster is and how to sign in, as the settings that each client library takes."""

from dataclasses import dataclass
from typing import Any

from aiokafka.abc import AbstractTokenProvider as AsyncTokenProvider
from kafka.net.sasl.oauth import AbstractTokenProvider

from misinfo_stream.kafka.security import Mechanism, Sasl, Secret, Tls


# Both libraries ask for the token each time they sign in, so a renewed one is picked up.
@dataclass
class _Token(AbstractTokenProvider):  # type: ignore[misc]
    secret: Secret

    def token(self) -> str:
        return self.secret.reveal()


@dataclass
class _AsyncToken(AsyncTokenProvider):  # type: ignore[misc]
    secret: Secret

    async def token(self) -> str:
        return self.secret.reveal()


@dataclass(frozen=True)
class Connection:
    """`brokers` is HOST:PORT, or several with commas between.

    The settings hold the password, and both libraries log it at the DEBUG level.
    """

    brokers: str
    tls: Tls | None = None
    sasl: Sasl | None = None

    @property
    def protocol(self) -> str:
        return ("SASL_" if self.sasl else "") + ("SSL" if self.tls else "PLAINTEXT")

    def aiokafka_settings(self) -> dict[str, Any]:
        return self._settings(_AsyncToken)

    def kafka_python_settings(self) -> dict[str, Any]:
        return self._settings(_Token)

    def _settings(self, token_provider: type[_Token | _AsyncToken]) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "bootstrap_servers": self.brokers.split(","),
            "security_protocol": self.protocol,
        }
        if self.tls:
            settings["ssl_context"] = self.tls.context()
        if self.sasl:
            settings["sasl_mechanism"] = self.sasl.mechanism.value
            if self.sasl.mechanism is Mechanism.OAUTHBEARER:
                settings["sasl_oauth_token_provider"] = token_provider(self.sasl.secret)
            else:
                settings["sasl_plain_username"] = self.sasl.username
                settings["sasl_plain_password"] = self.sasl.secret.reveal()
        return settings

"""How a client proves the broker's identity (TLS) and its own (a certificate or SASL)."""

import ssl
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from misinfo_model.errors import InputError


class Mechanism(StrEnum):
    PLAIN = "PLAIN"
    SCRAM_SHA_256 = "SCRAM-SHA-256"
    SCRAM_SHA_512 = "SCRAM-SHA-512"
    OAUTHBEARER = "OAUTHBEARER"


class Secret:
    """A password or token, which no repr shows. One that lives in a file follows that file."""

    def __init__(self, value: str, file: Path | None = None) -> None:
        self._value = value
        self._file = file

    @classmethod
    def from_file(cls, file: Path) -> Secret:
        return cls(file.read_text("utf-8").rstrip("\r\n"), file)

    def reveal(self) -> str:
        if self._file is not None:
            # While it is being replaced, the file may be missing or empty for a moment.
            with suppress(OSError, UnicodeDecodeError):
                self._value = Secret.from_file(self._file)._value or self._value
        return self._value


@dataclass(frozen=True)
class Sasl:
    """`secret` is the password, or for OAUTHBEARER, which has no user name, the token."""

    mechanism: Mechanism
    secret: Secret
    username: str | None = None


@dataclass(frozen=True)
class Tls:
    """Without `ca` the system's authorities are trusted. `key` may be part of `certificate`."""

    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    key_password: Secret | None = None

    def context(self) -> ssl.SSLContext:
        """Always verifies the broker's certificate and its host name."""
        try:
            context = ssl.create_default_context(cafile=self.ca)
        except OSError as error:
            raise InputError(
                f"Cannot load --tls-ca {self.ca}: {error.strerror}. "
                "Give the authority's certificate as a PEM file."
            ) from None
        if self.certificate is not None:
            # Given no password at all, OpenSSL would wait for one on the terminal.
            password = self.key_password.reveal() if self.key_password else ""
            try:
                context.load_cert_chain(self.certificate, self.key, password)
            except OSError as error:
                raise InputError(
                    f"Cannot load --tls-cert {self.certificate} with its key: {error.strerror}. "
                    "Give matching PEM files as --tls-cert and --tls-key, and an encrypted key's "
                    "password in MISINFO_TLS_KEY_PASSWORD."
                ) from None
        return context

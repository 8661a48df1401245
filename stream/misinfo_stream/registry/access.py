"""Where a schema registry is and how to sign in, as the settings that Confluent's client takes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from misinfo_model.errors import InputError, MisinfoError
from misinfo_stream.kafka.security import Secret

TIMEOUT_SECONDS = 5
_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?(/[\w.:%~/-]*)?", re.ASCII)


class RegistryOutage(MisinfoError):
    """The registry gave no answer about a schema. That says nothing of the record."""


@dataclass(frozen=True, kw_only=True)
class Access:
    """`urls` is one, or several with commas between. `key` may be part of `certificate`."""

    urls: str
    username: str | None = None
    password: Secret | None = None
    token: Secret | None = None
    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        if not all(_URL.fullmatch(url.strip()) for url in self.urls.split(",")):
            # The value is not repeated, since it may hold a password.
            raise InputError(
                "--schema-registry takes a URL such as https://HOST:8081, with no credentials in "
                "it; give those with --schema-registry-username and its password file."
            )
        if bool(self.username) != bool(self.password) or (self.password and self.token):
            raise InputError(
                "The schema registry takes either --schema-registry-username with a password, or a "
                "token. Give one of the two, whole."
            )
        if self.key and not self.certificate:
            raise InputError("--schema-registry-key needs --schema-registry-cert. Add it.")

    def client_settings(self) -> dict[str, Any]:
        """They hold the secrets as they are now. The client does not retry: our callers do."""
        settings: dict[str, Any] = {"url": self.urls, "timeout": TIMEOUT_SECONDS, "max.retries": 0}
        files = {"ca": self.ca, "certificate": self.certificate, "key": self.key}
        settings |= {f"ssl.{name}.location": str(path) for name, path in files.items() if path}
        if self.certificate:
            # Given no password at all, OpenSSL would wait for one on the terminal.
            settings["ssl.key.password"] = ""
        if self.password:
            settings["basic.auth.user.info"] = f"{self.username}:{self.password.reveal()}"
        if self.token:
            settings["bearer.auth.credentials.source"] = "STATIC_TOKEN"
            settings["bearer.auth.token"] = self.token.reveal()
            settings["bearer.auth.logical.cluster"] = ""
        return settings

"""The options that say how to reach Kafka, declared once for every command that does."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from misinfo_model.errors import InputError
from misinfo_model.option_groups import with_options
from misinfo_stream.cli.scoring import option
from misinfo_stream.kafka.security import Mechanism, Sasl, Secret, Tls

if TYPE_CHECKING:
    from misinfo_stream.kafka.connection import Connection

_PANEL = "Connection"
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})")


def _option(name: str, summary: str, metavar: str = "FILE", **more: Any) -> Any:
    return option(name, _PANEL, summary, metavar, **more)


_Tls = Annotated[
    bool | None,
    typer.Option(
        envvar="MISINFO_TLS",
        help="On by default with any TLS or SASL option.",
        rich_help_panel=_PANEL,
    ),
]


def connection_from(
    brokers: Annotated[str, _option("brokers", "One or more, with commas between.", "HOST:PORT")],
    tls: _Tls = None,
    tls_ca: Annotated[
        Path | None, _option("tls-ca", "Authority to trust (PEM), in place of the system's.")
    ] = None,
    tls_cert: Annotated[Path | None, _option("tls-cert", "Client certificate (PEM).")] = None,
    tls_key: Annotated[Path | None, _option("tls-key", "Its key, if in a file of its own.")] = None,
    tls_key_password_file: Annotated[
        Path | None, _option("tls-key-password-file", "Or set MISINFO_TLS_KEY_PASSWORD.")
    ] = None,
    sasl: Annotated[
        Mechanism | None,
        _option("sasl", f"One of {', '.join(Mechanism)}.", "MECHANISM", case_sensitive=False),
    ] = None,
    sasl_username: Annotated[
        str | None, _option("sasl-username", "For PLAIN and SCRAM.", "NAME")
    ] = None,
    sasl_password_file: Annotated[
        Path | None, _option("sasl-password-file", "Or set MISINFO_SASL_PASSWORD.")
    ] = None,
    sasl_token_file: Annotated[
        Path | None,
        _option("sasl-token-file", "Read at every sign-in. Or set MISINFO_SASL_TOKEN."),
    ] = None,
) -> "Connection":
    from misinfo_stream.kafka.connection import Connection

    addresses = [address.strip() for address in brokers.split(",")]
    matches = map(_ADDRESS.fullmatch, addresses)
    if not all(match and 0 < int(match[1]) < 1 << 16 for match in matches):
        # The value is not repeated, since a pasted URL may hold a password.
        raise InputError("--brokers takes HOST:PORT, or several with commas between, and no URL.")
    if tls is False and (tls_ca or tls_cert):
        raise InputError(
            "--no-tls contradicts --tls-ca and --tls-cert. Leave out one or the other."
        )
    if tls_key and not tls_cert:
        raise InputError("--tls-key needs its certificate. Add --tls-cert.")
    encryption = None
    if tls or (tls is None and (tls_ca or tls_cert or sasl)):
        key_password = secret("tls-key-password", tls_key_password_file)
        encryption = Tls(tls_ca, tls_cert, tls_key, key_password)
    login = _sasl(sasl, sasl_username, sasl_password_file, sasl_token_file)
    return Connection(",".join(addresses), encryption, login)


def _sasl(
    mechanism: Mechanism | None,
    username: str | None,
    password_file: Path | None,
    token_file: Path | None,
) -> Sasl | None:
    password, token = secret("sasl-password", password_file), secret("sasl-token", token_file)
    if mechanism is None:
        if username or password or token:
            raise InputError(f"Credentials are set, but not --sasl. Add {' or '.join(Mechanism)}.")
        return None
    if mechanism is Mechanism.OAUTHBEARER:
        if token is None:
            raise InputError(
                "OAUTHBEARER needs a token. Set --sasl-token-file or MISINFO_SASL_TOKEN."
            )
        return Sasl(mechanism, token)
    if not username or password is None:
        raise InputError(
            f"{mechanism} needs --sasl-username, and a password in --sasl-password-file "
            "or MISINFO_SASL_PASSWORD."
        )
    return Sasl(mechanism, password, username)


def secret(name: str, file: Path | None) -> Secret | None:
    """No option takes a secret itself, because other users can read a command line."""
    if file is None:
        value = os.environ.get("MISINFO_" + name.upper().replace("-", "_"))
        return Secret(value) if value else None
    # The path is not repeated, in case the secret itself was given in its place.
    try:
        kept = Secret.from_file(file)
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(
            f"Cannot read --{name}-file: {cause}. Give the path of a file that holds the secret."
        ) from None
    if not kept.reveal():
        raise InputError(f"--{name}-file is empty. Put the secret in it.")
    return kept


with_connection = with_options("connection", connection_from)

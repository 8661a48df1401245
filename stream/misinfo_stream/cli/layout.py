"""The options that say how to read a record, declared once for every command that does."""

from pathlib import Path
from typing import Annotated, Any

from misinfo_model.option_groups import with_options
from misinfo_model.records import Layout, LayoutName
from misinfo_stream.cli import scoring
from misinfo_stream.cli.connection import secret
from misinfo_stream.registry.access import Access


def _option(suffix: str, help: str, metavar: str = "FILE") -> Any:
    return scoring.option(f"schema-registry{suffix}", "Schema registry", help, metavar)


def _layout(
    layout: scoring.LayoutOption = LayoutName.PLAIN,
    text_field: scoring.TextField = None,
    id_field: scoring.IdField = None,
    keep_fields: scoring.KeepFields = None,
    registry: Annotated[
        str | None, _option("", "Read Avro and JSON Schema records through it.", "URL")
    ] = None,
    registry_username: Annotated[
        str | None, _option("-username", "A user's name, or an API key.", "NAME")
    ] = None,
    registry_password_file: Annotated[
        Path | None, _option("-password-file", "Or set MISINFO_SCHEMA_REGISTRY_PASSWORD.")
    ] = None,
    registry_token_file: Annotated[
        Path | None, _option("-token-file", "Or set MISINFO_SCHEMA_REGISTRY_TOKEN.")
    ] = None,
    registry_ca: Annotated[Path | None, _option("-ca", "Authority to trust (PEM).")] = None,
    registry_cert: Annotated[Path | None, _option("-cert", "Client certificate (PEM).")] = None,
    registry_key: Annotated[
        Path | None, _option("-key", "Its key, if in a file of its own.")
    ] = None,
) -> Layout:
    plain = Layout(layout, text_field, id_field, keep_fields or ())
    if registry is None:
        return plain
    access = Access(
        urls=registry,
        username=registry_username,
        password=secret("schema-registry-password", registry_password_file),
        token=secret("schema-registry-token", registry_token_file),
        ca=registry_ca,
        certificate=registry_cert,
        key=registry_key,
    )

    from misinfo_stream.registry.schemas import Schemas
    from misinfo_stream.registry.wire import RegistryLayout

    return RegistryLayout(plain, Schemas(access))


with_layout = with_options("layout", _layout)

import re
import socket
import time

import pytest
import typer
from typer.testing import CliRunner

from misinfo_model.errors import InputError, MisinfoError
from misinfo_stream.cli.connection import with_connection
from misinfo_stream.kafka import reach as reaching
from misinfo_stream.kafka.publish import publish
from misinfo_stream.kafka.reach import reach
from misinfo_stream.kafka.read import read_topic
from misinfo_stream.kafka.topics import ensure_topics
from tests.system.secured import MARKER, MODES, PASSWORD, secrets_in, token


def connect(variables, *options):
    """The Connection that a command gets from this environment and these options."""
    given = []
    app = typer.Typer()
    app.command()(with_connection(lambda connection: given.append(connection)))
    result = CliRunner().invoke(app, list(map(str, options)), env=variables, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return given[0]


def refusal(variables, *options, kind=MisinfoError):
    with pytest.raises(kind) as raised:
        reach(connect(variables, *options))
    message = str(raised.value)
    assert "\n" not in message
    assert not secrets_in(message)
    return message


@pytest.mark.parametrize("mode", MODES)
def test_the_tools_work_under_every_kind_of_security(secured, topic, mode):
    connection = connect(secured.variables(mode))
    ensure_topics(connection, [topic], partitions=1)
    publish(connection, topic, [(b"key", b"x" * 300_000)])
    assert [record.value for record in read_topic(connection, topic)] == [b"x" * 300_000]
    assert not secrets_in(repr(connection))


@pytest.mark.parametrize(
    ("mode", "listener", "changes", "advice"),
    [
        ("tls", "TLS", {"tls_ca": None, "tls": "true"}, "certificate was not accepted.*--tls-ca"),
        ("tls", "MISNAMED", {}, "certificate was not accepted .*mismatch"),
        ("tls", "MUTUAL", {}, "client certificate.*--tls-cert"),
        ("tls", "SASL", {}, "needs SASL"),
        ("tls", "PLAINTEXT", {}, "has no TLS"),
        ("tls", "TLS", {"tls_ca": None}, "needs TLS"),
        ("tls", "MISDIRECTED", {"tls_ca": None}, "advertised.listeners .* refused"),
        ("plain", "TLS", {}, "does not use SASL"),
        ("plain", "CLEAR", {"tls_ca": None}, "has no TLS"),
        ("no-tls", "CLEAR", {"sasl": "plain"}, "does not offer that SASL mechanism"),
        ("plain", "SASL", {"sasl_password": f"{MARKER}-wrong"}, "user name or password"),
        ("scram-sha-512", "SASL", {"sasl_password": f"{MARKER}-wrong"}, "user name or password"),
        ("oauthbearer", "SASL", {"sasl_token": token(-60)}, "refused the token"),
        ("oauthbearer", "SASL", {"sasl_token": f"{MARKER} malformed"}, "refused the token"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_sign_in_says_what_to_change(secured, mode, listener, changes, advice):
    variables = secured.variables(mode, brokers=secured.kafka.address_of(listener), **changes)
    assert re.search(advice, refusal(variables))


def test_a_client_certificate_from_another_authority_is_refused(secured):
    stranger = secured.folder / "stranger.pem"
    assert "--tls-cert" in refusal(secured.variables("mutual-tls", tls_cert=stranger, tls_key=None))


@pytest.mark.parametrize("password", [None, f"{MARKER}-wrong"])
def test_an_encrypted_key_without_its_password_is_bad_input(secured, password):
    variables = secured.variables("mutual-tls", tls_key_password=password)
    assert "MISINFO_TLS_KEY_PASSWORD" in refusal(variables, kind=InputError)


def test_a_password_can_come_from_a_file_that_ends_in_a_newline(secured, tmp_path):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    variables = secured.variables("plain", sasl_password=None)
    assert reach(connect(variables, "--sasl-password-file", tmp_path / "password")).brokers


def test_a_tool_outlives_its_tokens(secured, topic, tmp_path):
    file = tmp_path / "token"
    file.write_text(token(3))
    connection = connect(secured.variables("oauthbearer", sasl_token=None, sasl_token_file=file))

    def slowly():
        for _ in range(40):
            file.write_text(token(3))
            yield None, b"post"
            time.sleep(0.1)

    ensure_topics(secured.owner, [topic])
    publish(connection, topic, slowly())
    assert len(list(read_topic(secured.owner, topic))) == 40


def test_a_token_file_is_followed_and_survives_being_replaced(closed_address, tmp_path):
    file = tmp_path / "token"
    file.write_text("first")
    connection = connect(
        {}, f"--brokers={closed_address}", "--sasl=oauthbearer", f"--sasl-token-file={file}"
    )
    provider = connection.kafka_python_settings()["sasl_oauth_token_provider"]
    seen = []
    for change in (lambda: file.write_text("second"), file.unlink, file.touch):
        change()
        seen.append(provider.token())
    assert seen == ["second"] * 3


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (f"--brokers kafka://user:{MARKER}@127.0.0.1:1", "HOST:PORT"),
        ("--brokers 127.0.0.1", "HOST:PORT"),
        ("--brokers 127.0.0.1:99999", "HOST:PORT"),
        ("--sasl plain", "needs --sasl-username"),
        ("--sasl oauthbearer", "needs a token"),
        ("--sasl-username name", "not --sasl"),
        (f"--sasl plain --sasl-password-file {MARKER}", "Cannot read --sasl-password-file"),
        ("--sasl plain --sasl-password-file /dev/null", "is empty"),
        ("--no-tls --tls-ca ca.pem", "contradicts"),
        ("--tls-key key.pem", "Add --tls-cert"),
        ("--tls-ca missing.pem", "Cannot load --tls-ca missing.pem: No such file"),
        (f"--tls-ca {__file__}", "as a PEM file"),
    ],
)
def test_bad_connection_options_get_one_line(closed_address, options, advice):
    assert advice in refusal({"MISINFO_BROKERS": closed_address}, *options.split(), kind=InputError)


def test_a_listener_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(reaching, "_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert "nothing answered" in refusal({"MISINFO_BROKERS": address})


def test_a_topic_that_may_not_be_created_is_named(secured, topic):
    connection = connect(secured.user_with(f"topic {topic} write"))
    with pytest.raises(MisinfoError, match=f"{topic} does not exist.*AUTHORIZATION.*Create"):
        ensure_topics(connection, [topic])
    with pytest.raises(MisinfoError, match=f"may not use the topic {topic}.other"):
        ensure_topics(connection, [f"{topic}.other"])

import base64
import json
import time
from datetime import UTC, datetime

import pytest
import trustme
from confluent_kafka.schema_registry import Schema, SchemaReference
from hypothesis import given, settings
from hypothesis import strategies as st

from misinfo_model.errors import InputError
from misinfo_model.records import Fault, Layout, LayoutName, Post, UnreadableRecord
from misinfo_stream.kafka.security import Secret
from misinfo_stream.registry.access import Access, RegistryOutage
from misinfo_stream.registry.schemas import REFUSAL_SECONDS, Schemas
from misinfo_stream.registry.wire import RegistryLayout
from tests.system.registry import POST, Registry


@pytest.fixture
def registry():
    with Registry() as registry:
        yield registry


def reader(url, layout=None, clock=time.monotonic, **access):
    return RegistryLayout(layout or Layout(), Schemas(Access(urls=url, **access), clock)).decode


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def refusal(decode, value):
    with pytest.raises(UnreadableRecord) as refused:
        decode(value)
    return refused.value


def test_avro_json_schema_and_plain_json_give_the_same_post(registry):
    post = {"id": "p-1", "text": "Café ☔"}
    values = [registry.avro()(**post), registry.json()(**post), json.dumps(post).encode()]
    decode = reader(registry.url)
    registry.requests.clear()

    assert [decode(value) for value in values * 50] == [[Post("p-1", "Café ☔")]] * 150
    assert len(registry.requests) == 2


def test_layouts_and_field_options_apply_inside_avro(registry):
    stamp = {"type": "long", "logicalType": "timestamp-millis"}
    write = registry.avro(record("Comment", id="string", body="string", at=stamp, raw="bytes"))
    value = write(id="k1", body="&gt; Rain", at=datetime(2027, 1, 2, tzinfo=UTC), raw=b"\xff")
    decode = reader(registry.url, Layout(LayoutName.REDDIT, keep_fields=["at", "raw"]))

    assert decode(value) == [Post("t1_k1", "> Rain", {"at": "2027-01-02T00:00:00Z", "raw": "/w=="})]


def test_a_schema_may_refer_to_another(registry):
    registry.add("body", schema=json.dumps(record("Body", text="string") | {"namespace": "org"}))
    outer = json.dumps(record("Event", body="org.Body"))
    write = registry.avro(Schema(outer, "AVRO", [SchemaReference("org.Body", "body", 1)]))

    decode = reader(registry.url, Layout(text_field="body.text"))
    assert decode(write(body={"text": "Rain"})) == [Post(None, "Rain")]


def test_an_unknown_id_is_a_bad_record_that_costs_one_request_a_minute(registry):
    now = [0]
    decode, value = reader(registry.url, clock=lambda: now[0]), b"\0\0\0\0\1\0\2a"

    assert {refusal(decode, value).kind for _ in range(100)} == {Fault.UNKNOWN_SCHEMA}
    assert len(registry.requests) == 1
    registry.add("late", schema=json.dumps(POST))
    now[0] += REFUSAL_SECONDS
    assert decode(value) == [Post(None, "a")]


def test_no_bad_record_is_taken_for_an_outage(registry):
    good = registry.avro()(id="a", text="secret")
    chain = registry.add("chain", schema=json.dumps(record("Chain", next=["null", "Chain"])))
    nulls = record("Nulls", items={"type": "array", "items": record("Nothing", a="null")})
    orphan = [{"name": "Gone", "subject": "gone", "version": 1}]
    cases = {
        b"\0\0": Fault.UNKNOWN_SCHEMA,
        b"\0\xff\xff\xff\xff": Fault.UNKNOWN_SCHEMA,
        registry.add("p", schema="message P {}", schemaType="PROTOBUF"): Fault.UNKNOWN_SCHEMA,
        registry.add("broken", schema="{"): Fault.UNKNOWN_SCHEMA,
        registry.add("orphan", schema='"Gone"', references=orphan): Fault.UNKNOWN_SCHEMA,
        registry.add("n", schema=json.dumps(nulls)) + b"\xfe\xff\xff\x07\0": Fault.UNKNOWN_SCHEMA,
        good[:-1]: Fault.NOT_AVRO,
        good + b"!": Fault.NOT_AVRO,
        good[:5] + b"\x08": Fault.NOT_AVRO,
        good[:-1] + b"\xff": Fault.NOT_UTF8,
        chain + b"\2" * 200 + b"\0": Fault.TOO_DEEP,
        chain + b"\2" * 1_000_000: Fault.TOO_DEEP,
    }
    decode = reader(registry.url)

    refusals = [refusal(decode, value) for value in cases]
    assert [each.kind for each in refusals] == list(cases.values())
    assert not any("secre" in each.reason for each in refusals)


def test_any_payload_is_read_or_refused(registry):
    tags = {"type": "map", "values": {"type": "array", "items": ["null", "double"]}}
    schema = record("P", text="string", day={"type": "int", "logicalType": "date"}, tags=tags)
    prefix, decode = registry.add("p", schema=json.dumps(schema)), reader(registry.url)

    @settings(derandomize=True, max_examples=200, deadline=None)
    @given(st.binary(max_size=30))
    def check(payload):
        try:
            assert decode(prefix + b"\2a" + payload) == [Post(None, "a")]
        except UnreadableRecord as error:
            assert error.reason.isascii()

    check()


@pytest.mark.parametrize(
    "trouble",
    [
        (500, {"error_code": 50001, "message": "store"}),
        (429, {"error_code": 429, "message": "slow down"}),
        (404, {"error_code": 404, "message": "no such page"}),
        (403, {"error_code": 40301, "message": "denied"}),
        (200, b"<html>Sign in</html>"),
        (200, {"status": "ok"}),
        (200, b""),
    ],
)
def test_trouble_is_an_outage_and_is_not_remembered(registry, trouble):
    value, decode = registry.avro()(id="a", text="Rain"), reader(registry.url)
    registry.trouble = trouble
    with pytest.raises(RegistryOutage, match=registry.url):
        decode(value)

    registry.trouble = None
    assert decode(value) == [Post("a", "Rain")]
    registry.trouble = trouble
    assert decode(value) == [Post("a", "Rain")]


def test_a_closed_port_is_an_outage_unless_another_url_answers(registry, closed_address):
    value = registry.avro()(id="a", text="Rain")
    with pytest.raises(RegistryOutage, match="cannot be reached"):
        reader(f"http://{closed_address}")(value)
    assert reader(f"http://{closed_address},{registry.url}")(value) == [Post("a", "Rain")]


@pytest.mark.parametrize("kind", ["password", "token"])
def test_a_secret_that_is_renewed_in_its_file_ends_the_outage(registry, tmp_path, kind):
    value, file = registry.avro()(id="a", text="Rain"), tmp_path / "secret"
    basic = "Basic " + base64.b64encode(b"me:ne:w").decode()
    registry.authorization = basic if kind == "password" else "Bearer ne:w"
    file.write_text("stale\n")
    username = "me" if kind == "password" else None
    decode = reader(registry.url, username=username, **{kind: Secret.from_file(file)})
    with pytest.raises(RegistryOutage, match="refused our credentials") as outage:
        decode(value)

    file.write_text("ne:w\n")
    assert "stale" not in str(outage.value)
    assert decode(value) == [Post("a", "Rain")]


def test_its_certificate_is_verified(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Registry(authority.issue_cert("127.0.0.1")) as registry:
        value = registry.add("p", schema=json.dumps(POST)) + b"\0\2a"
        with pytest.raises(RegistryOutage, match="--schema-registry-ca"):
            reader(registry.url)(value)
        assert reader(registry.url, ca=tmp_path / "ca.pem")(value) == [Post(None, "a")]
        with pytest.raises(InputError, match="TLS files"):
            reader(registry.url, ca=tmp_path / "missing.pem")


def test_credentials_in_the_url_are_refused_and_not_repeated(closed_address):
    with pytest.raises(InputError, match="no credentials") as error:
        Access(urls=f"https://me:hunter2@{closed_address}")
    assert "hunter2" not in str(error.value)


def test_without_a_registry_the_reason_names_the_option(registry):
    assert "--schema-registry" in refusal(Layout().decode, registry.avro()(id="a", text="b")).reason

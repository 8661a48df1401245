import json
import re
import shutil

import pytest

from misinfo_stream.kafka import clients
from misinfo_stream.kafka.connection import Connection
from misinfo_stream.kafka.publish import publish
from misinfo_stream.kafka.topics import ensure_topics
from tests.system.commands import on_stand_in, stream, topic_options
from tests.system.secured import MARKER as SECRET
from tests.system.secured import secrets_in
from tests.system.workers import MARKER, Worker


def fill(connection, topic, field="text", text=f"This is a post about the weather, {MARKER}."):
    ensure_topics(connection, [topic])
    publish(connection, topic, [(None, json.dumps({field: text}).encode())] * 30)


def findings(result):
    """(status, text) by subject. The exit status must agree with them."""
    said = result.stdout + result.stderr
    assert MARKER not in said and "Traceback" not in said and not secrets_in(said)
    lines = [re.fullmatch(r"(\w+) +(.+?): (.+)", line) for line in result.stdout.splitlines()]
    assert lines, result.stderr
    assert result.returncode == any(line[1] == "fail" for line in lines)
    return {line[2]: (line[1], line[3]) for line in lines}


def failures(result):
    return {
        subject: text for subject, (status, text) in findings(result).items() if status == "fail"
    }


def doctor(topic, *options, **variables):
    return stream("doctor", *topic_options(topic), *options, **variables)


def test_a_sound_setup_passes_and_is_left_untouched(apache, topic, tiny_model):
    connection = Connection(apache.address)
    fill(connection, topic)
    found = findings(doctor(topic, "--brokers", apache.address, "--model", tiny_model))
    assert found.pop("device")[0] in ("ok", "warn")
    assert {status for status, _ in found.values()} == {"ok"}
    assert found["records"][1] == "30 of the latest 30 hold a post"
    assert found["scores"][1].startswith("of 30 posts")
    assert "golden scores match" in found["model misinformation"][1]
    with clients.admin(connection) as admin:
        assert [name for name in admin.list_topics() if topic in name] == [topic]
        assert topic not in str(admin.list_groups())


def test_a_wrong_layout_fails_with_the_fields_found_and_the_option_to_use(broker, topic):
    fill(Connection(broker.address), topic, field="message")
    failed = failures(doctor(topic, "--brokers", broker.address))
    assert list(failed) == ["records"]
    assert "message" in failed["records"] and "--text-field" in failed["records"]
    assert not failures(doctor(topic, "--brokers", broker.address, "--text-field", "message"))


def test_posts_that_would_all_be_skipped_get_a_warning(embedded, topic, tmp_path):
    fill(Connection(embedded.address), topic, text="")
    result = on_stand_in(tmp_path, "doctor", "--brokers", embedded.address, *topic_options(topic))
    assert findings(result)["scores"][0] == "warn"


def test_a_missing_posts_topic_is_named(apache, topic):
    assert list(failures(doctor(topic, "--brokers", apache.address))) == [f"topic {topic}"]


def test_a_compacted_dead_topic_fails_but_compacted_verdicts_do_not(apache, topic):
    connection, compacted = Connection(apache.address), {"cleanup.policy": "compact"}
    fill(connection, topic)
    ensure_topics(connection, [f"{topic}.dead", f"{topic}.scored"], configs=compacted)
    failed = failures(doctor(topic, "--brokers", apache.address))
    assert list(failed) == [f"topic {topic}.dead"]
    assert "cleanup.policy=delete" in failed[f"topic {topic}.dead"]


def test_a_damaged_model_is_found_even_with_no_broker(closed_address, topic, tiny_model, tmp_path):
    damaged = shutil.copytree(tiny_model, tmp_path / "model")
    with next(damaged.glob("*.safetensors")).open("ab") as weights:
        weights.write(b"!")
    failed = failures(doctor(topic, "--brokers", closed_address, "--model", damaged))
    assert list(failed) == ["connection", "model"]
    assert "refused" in failed["connection"]


def test_a_wrong_password_is_named_and_not_shown(secured, topic):
    variables = secured.variables("scram-sha-256", sasl_password=f"{SECRET}-wrong")
    assert "user name or password" in failures(doctor(topic, **variables))["connection"]


@pytest.mark.parametrize("granted", [None, "describe"])
def test_each_missing_permission_is_named(secured, topic, granted):
    fill(secured.owner, topic)
    ensure_topics(secured.owner, [f"{topic}.flagged"])
    needs = {
        f"topic {topic}": "Read",
        f"topic {topic}.flagged": "Write",
        f"topic {topic}.dead": "Write",
        f"group misinfo-{topic}.flagged": "Read",
    }
    grants = [f"{resource} {granted}" for resource in needs if granted]
    failed = failures(doctor(topic, **secured.user_with(*grants, f"topic {topic}.scored write")))
    assert "grant Create" in failed.pop(f"topic {topic}.scored")
    assert failed == {
        resource: f"not permitted. Grant this user {operation} on it."
        for resource, operation in needs.items()
    }


def test_the_permissions_that_satisfy_the_doctor_satisfy_the_worker(secured, topic):
    fill(secured.owner, topic)
    ensure_topics(secured.owner, [f"{topic}.flagged", f"{topic}.scored"])
    variables = secured.user_with(
        f"topic {topic} read",
        f"group misinfo-{topic}.flagged read",
        f"topic {topic}.dead create",
        *(f"topic {topic}.{output} write" for output in ("flagged", "scored", "dead")),
    )
    assert not failures(doctor(topic, **variables))
    with Worker(variables["MISINFO_BROKERS"], topic, env=variables) as worker:
        worker.wait_records(30)
        assert findings(doctor(topic, **variables))[f"group misinfo-{topic}.flagged"] == (
            "ok",
            "Read permitted, members now: 1",
        )
        assert worker.stop() == 0

import time

import pytest

from tests.system.audit import Audit
from tests.system.secured import MARKER, MODES, secrets_in, token
from tests.system.workers import Worker


def worker_with(variables, topic):
    return Worker(variables["MISINFO_BROKERS"], topic, env=variables)


def assert_no_secret_shown(worker, audit):
    outputs = [m for name in ("scored", "flagged", "dead") for m in audit.messages(name)]
    written = [(message.key(), message.value(), message.headers()) for message in outputs]
    assert not secrets_in(worker.log + worker.get("/metrics")[1] + repr(written))


@pytest.mark.parametrize("mode", MODES)
def test_the_worker_serves_under_every_kind_of_security(secured, topic, mode):
    with (
        Audit(secured.kafka.address, topic) as audit,
        worker_with(secured.variables(mode), topic) as worker,
    ):
        audit.publish(200)
        worker.wait_records(200)
        audit.finish(worker)
        assert_no_secret_shown(worker, audit)
        assert worker.stop() == 0


def test_a_refused_password_ends_the_worker_with_one_line(secured, topic):
    with worker_with(secured.variables("plain", sasl_password=f"{MARKER}-wrong"), topic) as worker:
        assert worker.wait_exit() == 1
        (line,) = worker.log.splitlines()
        assert "user name or password" in line and not secrets_in(line)


def test_tokens_that_expire_in_mid_stream_are_read_again(secured, topic, tmp_path):
    file = tmp_path / "token"

    def renew(seconds):
        (tmp_path / "new").write_text(token(seconds))
        (tmp_path / "new").replace(file)

    def renewing(condition):
        """No token lasts over two seconds, and the broker ends each session with its token."""
        return lambda: renew(2) or condition()

    renew(2)
    variables = secured.variables("oauthbearer", sasl_token=None, sasl_token_file=file)
    with Audit(secured.kafka.address, topic) as audit, worker_with(variables, topic) as worker:
        worker.wait_for(renewing(lambda: worker.events("ready")), "readiness")
        until = time.monotonic() + 5
        worker.wait_for(renewing(lambda: audit.publish(50) or time.monotonic() > until), "time")
        judged = renewing(lambda: worker.metric("misinfo_records_total") >= audit.published)
        worker.wait_for(judged, "every record, through several tokens")

        # Now the renewal comes late. The worker must wait for it, visibly.
        time.sleep(2)
        audit.publish(100)
        worker.wait_not_ready("refused our token")
        assert worker.metric("misinfo_records_total") < audit.published + audit.repeats
        renew(3600)
        audit.finish(worker)
        assert_no_secret_shown(worker, audit)
        assert worker.stop() == 0

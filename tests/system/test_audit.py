"""The audit fails a worker whose outputs are all there, but wrong."""

import pytest

from tests.system.audit import Audit
from tests.system.workers import Worker


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("gives every verdict one id", "99 outputs do not match their records"),
        ("gives no scores", "a verdict has no scores"),
        ("flags every post", "89 outputs do not match their records"),
        ("writes every verdict as a flag", "a flag is not flagged"),
        ("drops the keys of letters", "1 outputs do not match their records"),
        ("empties letters", "1 outputs do not match their records"),
    ],
)
def test_the_audit_catches_wrong_outputs(apache, topic, fault, complaint):
    careless = {"module": "tests.system.careless", "env": {"FAULT": fault}}
    with Audit(apache.address, topic) as audit, Worker(apache.address, topic, **careless) as worker:
        audit.publish(100)
        with pytest.raises(AssertionError, match=f"^{complaint}"):
            audit.finish(worker)
